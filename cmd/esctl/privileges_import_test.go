package main

import "testing"

func TestTheRoleForImportingIsEnough(t *testing.T) {
	s := newSecuredShop(t)
	s.want(t, s.user(t, s.role(t, "esctl_export")), "export shop --out all.ndjson --mapping index.json", 0)
	user := s.user(t, s.role(t, "esctl_import"))
	s.want(t, user, "import shop_copy all.ndjson --mapping index.json", 0, "every document of the file: 40")
	s.want(t, user, "import shop_copy all.ndjson --merge", 0, "This run wrote 0")
}
