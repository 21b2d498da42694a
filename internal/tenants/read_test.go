package tenants

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReadFilesAsPeopleSaveThem(t *testing.T) {
	want := []Tenant{{ID: "acme", Bytes: 12 * gb}, {ID: "9007199254740993", Bytes: 3 * gb / 2}}
	for _, text := range []string{
		"tenant,size\nacme,12 GB\nBIG,\"1,5 GiB\"\n",
		"acme,12gb\nBIG,1610612736",
		"sep=;\r\nTenant sizes; March\r\n\r\nTenant ID;Name;Size (GB);\r\nacme;Acme;12;\r\n;;;\r\nBIG;Big;1,5;\r\nTotal;;13,5;\r\n",
		"name,id,Size (GB)\nAcme,acme,12\nBig,BIG,1.5\nTotal,,13.5\n",
		"name,id,Size (GB)\nGrand Total,2,13.5\nAcme,acme,12\nSubtotal,,12\nBig,BIG,1.5\n",
		"id,Size (GB)\nacme,12\nBIG,1.5\n,13.5\n",
		"Kunde\tGröße GB\nacme\t12\nBIG\t1.5\n",
		"id;sizeInBytes\racme;12.884.901.888\rBIG;1.610.612.736\r",
		"tenant;size\nacme;12,0 GB\nBIG;1,500 GB\n",
		"tenant,size\nacme,12 GB\nBIG,1.500 GB\n",
		" tenant_id | pg_size_pretty\n-----------+------\n acme      | 12 GB\n BIG | 1536 MB\n(2 rows)\n",
		`[{"tenant":"acme","size":"12 GB"},{"bytes":1610612736,"id":BIG},] // exported`,
		`{"took":3,"tenants":[{"id":"acme","size_gb":12},{"id":"BIG","size_gb":1.500}]}`,
		`{"acme":"12 GB","BIG":"1,5 GiB"}`,
		`{"tenants":{"acme":{"size":"12 GB","name":"Acme"},"BIG":{"size":1.610612736e9}}}`,
		"{\"id\":\"acme\",\"size\":\"12 GB\"}\n{\"id\":BIG,\"size\":\"1.5g\"}\n",
	} {
		got, err := Read([]byte(strings.ReplaceAll(text, "BIG", want[1].ID)), Hints{})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "found no columns",
		"tenant,size\n":                       "no tenants",
		"tenant,size\na,1,5 GiB\n":            "line 2: 3 cells where 2 are expected",
		"tenant,size\na,\"1,500 GB\"\n":       `line 2: "1,500 GB" could have a decimal mark`,
		"tenant;size\na;1.500 GB\n":           "--decimal",
		"tenant,size\na,12.5\n":               "not a whole number of bytes",
		"tenant,size\na,1\nb,\n":              `line 3: tenant "b" has no size`,
		"tenant,size\na,1\na,2\n":             `line 3: tenant "a" is already in line 2`,
		"tenant,size\n1.2E+15,1\n":            "rounded the id",
		"tenant,size\na,1\nb,2\n,9\n":         "line 4: the tenant's id is missing",
		"tenant,size\na,-1\n":                 "not a size",
		"a,12 GX\nb,1 GB\n":                   `line 1: "12 GX" is not a size`,
		"tenant,size\n\"a,1\nb,2\n":           "quote",
		"tenant,docs\na,1\n":                  "no sizes",
		"tenant,size,pri.store.size\na,1,2\n": "--size-column",
		`[{"id":"a","size":1},{"id":"b"}]`:    "entry 2",
		`[{"id":"a","size":1}`:                "malformed JSON at line 1",
		strings.Repeat("[", 100_000):          "malformed JSON",
	} {
		if _, err := Read([]byte(text), Hints{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestIDsCanHoldOtherSeparators(t *testing.T) {
	for _, header := range []string{"tenant,size\n", ""} {
		for _, id := range []string{"a|b", "a;b", "a\tb", "tenant|size"} {
			got, err := Read([]byte(header+id+",30 GB\n\"x\ny\",1 GB\n"), Hints{})
			if diff := cmp.Diff([]Tenant{{ID: id, Bytes: 30 * gb}, {ID: "x\ny", Bytes: gb}}, got); err != nil || diff != "" {
				t.Errorf("%q under %q: %v\n%s", id, header, err, diff)
			}
		}
	}
}

func TestIDsSavedAsFloats(t *testing.T) {
	got, err := Read([]byte("id,bytes\n7.0,1.0\n80.0,2.0\n"), Hints{})
	if diff := cmp.Diff([]Tenant{{ID: "7", Bytes: 1}, {ID: "80", Bytes: 2}}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}
