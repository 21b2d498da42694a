//go:build unix

package faults

import "testing"

func TestCleanupDeletesTheOldDataAfterAsking(t *testing.T) {
	t.Parallel()
	for name, l := range map[string]layout{"alias": {sources: 2}, "plain index": {}} {
		t.Run(name, func(t *testing.T) {
			o := quiet(t, l)
			o.start("cleanup").expect(2, `cut.?over`)
			o.expectIndices(append(o.indices, o.target)...)
			o.must("cutover")
			old := o.oldIndices()
			o.esctl("migrate", "cleanup", o.plan).expect(2, `--yes`)
			o.expectIndices(append(old, o.target)...)

			o.elsewhere().must("cleanup")
			o.expectIndices(o.target)
			o.expectNoHelperAliases()
			o.start("rollback").expect(2, ``)
			o.start("abort").wait()
			o.expectServing(newSide)
			o.audit(newSide)
		})
	}
}

func TestCleanupKeepsAnOldIndexThatIsUsedAgain(t *testing.T) {
	t.Parallel()
	for name, use := range map[string]func(s *shop, index string){
		"behind an alias": func(s *shop, index string) { s.server.Must(s.t, "PUT", "/"+index+"/_alias/"+s.alias+"_archive", "") },
		"written to": func(s *shop, index string) {
			s.server.Must(s.t, "PUT", "/"+index+"/_settings", `{"blocks.write": false}`)
			s.put("only-here", product{index: index})
		},
		"made anew": func(s *shop, index string) {
			s.server.Must(s.t, "DELETE", "/"+index, "")
			s.put("only-here", product{index: index})
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := quiet(t, layout{sources: 2})
			o.must("cutover")
			use(o.shop, o.indices[0])
			expectUnchanged := o.unchanged(o.indices[0])
			o.start("cleanup").wait()
			expectUnchanged()
		})
	}
}
