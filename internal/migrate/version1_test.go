package migrate

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/stored"
)

func TestAVersion1StateOpensWhole(t *testing.T) {
	old, err := readVersion1(folder.Beside("testdata/version-1"))
	if err != nil {
		t.Fatal(err)
	}
	var got journal.Record
	old.fill(&got, &plan.Plan{Source: "shop", Alias: "shop"})
	sources := journal.Sources{"shop-1": {UUID: "Pd9_TbZzQZu8Ymo6x9YReQ", Shards: []journal.Position{{Copied: 3, History: "Se2q6pw0RASOL0_c2d1V7w"}}}}
	want := journal.Record{
		Version: journal.Version, Phase: journal.CutOver, Source: "shop", Alias: "shop", Target: "shop_nested",
		PlanDigest: "535d78c2ecde38522e4603ed5ea056b4a3e283feaabf8167899fc467ba0441dd", Signature: "3P52TNQIOMGB6JP6DBU2YXGMBM",
		TargetUUID: "IzpgwCsyR7upL8E3ysYFtw", Sources: sources, Copied: 3, Total: 3, Losses: got.Losses,
		LastSwap: &journal.Swap{
			Next: journal.CutOver, Old: sources, Lost: []string{"sofa"},
			Removed: []stored.AliasLink{{Index: "shop-1", Name: "shop"}}, Added: []stored.AliasLink{{Index: "shop_nested", Name: "shop"}},
			Reopen: []journal.Step{{Indices: []string{"shop-1"}, Setting: stored.WriteBlockSetting}},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" || got.Losses.Rejected != 1 || got.Losses.FirstRejected[0].ID != "sofa" {
		t.Errorf("losses %+v\n%s", got.Losses, diff)
	}
}

func TestADamagedVersion1StateIsRefused(t *testing.T) {
	for _, text := range []string{`{"version": 2, "phase": 7}`, `{"version": 1, "pha`, ``} {
		f := folder.At(t.TempDir())
		if err := os.WriteFile(f.Path(version1File), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readVersion1(f); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
