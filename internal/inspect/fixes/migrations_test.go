package fixes

import (
	"fmt"
	"strings"
	"testing"

	"esctl/analyzers"
	"esctl/internal/dev/testserver"
	"esctl/internal/stored"
)

// copied is a stage on which $P-old, behind the alias $P, has been copied to $P-new.
func copied(t *testing.T) *stage {
	s := newStage(t, testserver.Shared(t))
	s.index("$P-old", `"number_of_shards": 6`, "")
	s.fill("$P-old", 20, numbered)
	s.do("PUT", "/$P-old/_alias/$P", "")
	s.mustShell("esctl migrate plan $P --no-nest --reindex --to $P-new --out plan.yaml\nesctl migrate run plan.yaml")
	return s
}

func (s *stage) blockFinding(want, says string) analyzers.Finding {
	s.Helper()
	all := s.findings("inspect '$P*'")
	blocks := find(all, "write-block")
	if blocks == nil || fmt.Sprint(blocks.Severity, " ", blocks.Subject) != s.expand(want) || !strings.Contains(blocks.Fix, s.expand(says)) || strings.Contains(blocks.Fix, "PUT") {
		s.Fatalf("wanted write-block %s saying %q, got %+v", want, says, all)
	}
	for _, other := range all {
		if other.Rule != "write-block" && other.Subject == blocks.Subject && blocks.Severity == analyzers.Info {
			s.Errorf("an index that is out of service gets advice: %+v", other)
		}
	}
	return *blocks
}

func TestAReplacedIndexIsNeverUnblocked(t *testing.T) {
	t.Parallel()
	s := copied(t)
	s.mustShell("esctl migrate cutover plan.yaml --yes")
	s.blockFinding("info $P-old", "migrate cleanup")

	s.mustShell("esctl migrate rollback plan.yaml --yes")
	s.apply(strings.Replace(s.blockFinding("info $P-new", "migrate abort").Fix, "PLAN", "plan.yaml --yes", 1))
	if all := s.findings("inspect '$P*'"); find(all, "write-block") != nil {
		t.Errorf("after the abort: %+v", all)
	}
}

// The journal is put as a cut-over leaves it when it dies, with its guard, under the block.
func TestABlockThatACutOverLeftIsLifted(t *testing.T) {
	t.Parallel()
	s := copied(t)
	journal := ""
	for _, index := range s.do("GET", "/"+stored.HelperPrefix+"journal.*/_alias?expand_wildcards=all", "").Get("@keys").Array() {
		if record, _ := s.server.Do("GET", "/"+index.Str+"/_doc/record", ""); record.Get("_source.target").Str == s.expand("$P-new") {
			journal = index.Str
		}
	}
	s.do("POST", "/"+journal+"/_update/record", `{"doc": {"swap": {"id": "killed", "next": "cut-over"},
		"undo": [{"indices": ["$P-old"], "setting": "index.blocks.write", "value": ""}],
		"lease": {"token": "killed", "command": "cutover", "seconds": 10, "renewed": "2025-01-01T00:00:00Z"}}}`)
	s.do("PUT", "/$P-old/_block/write", "")

	s.apply(s.blockFinding("error $P-old", "esctl migrate unblock $P-new").Fix)
	takesWrites("$P")(s)
	if all := s.findings("inspect '$P*'"); find(all, "write-block") != nil {
		t.Errorf("after the fix: %+v", all)
	}
}
