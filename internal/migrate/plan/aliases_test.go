package plan

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"esctl/internal/stored"
)

func TestAnAliasKeepsAPropertyThatIsUnknown(t *testing.T) {
	var index stored.Index
	if err := json.Unmarshal([]byte(`{"aliases": {"shop": {"index_routing": "a", "next_years": {"on": true}}}}`), &index); err != nil {
		t.Fatal(err)
	}
	p := Plan{Alias: "shop", Target: Target{Index: "new"}}
	change, err := p.AliasChange(map[string]stored.Index{"old": index})
	if added, _ := json.Marshal(change.Add); err != nil || !strings.Contains(string(added), `"index_routing":"a","next_years":{"on":true}`) {
		t.Errorf("added %s: %v", added, err)
	}
}
