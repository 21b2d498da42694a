package reshape

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"esctl/internal/dev/testserver"
)

// The index refuses what it would have to coerce, and its columns show what it made of the rest.
func TestTheServerIndexesConvertedNumbersAsTheyAre(t *testing.T) {
	server := testserver.Shared(t)
	tolerances := map[string]float64{"byte": 0, "short": 0, "integer": 0, "long": 0, "half_float": 1e-3, "float": 1e-6, "double": 1e-15}
	for typeName, tolerance := range tolerances {
		index := server.Prefix(t) + typeName
		server.Must(t, "PUT", "/"+index, `{"mappings": {"properties": {"a.v": {"type": "`+typeName+`", "coerce": false}}}}`)
		var bulk strings.Builder
		sent := map[string]bool{}
		for seed := range 400 {
			spelled := numbers().Example(seed)
			if converted := outcome(retyping(t, typeName), `{"a.v":"`+spelled+`"}`); !strings.HasPrefix(converted, "! ") {
				fmt.Fprintf(&bulk, "{\"index\":{\"_id\":%q}}\n%s\n", spelled, converted)
				sent[spelled] = true
			}
		}
		server.Must(t, "POST", "/"+index+"/_bulk?refresh", bulk.String())
		hits := server.Must(t, "GET", "/"+index+"/_search?size=400&docvalue_fields=a.v", "").Get("hits.hits").Array()
		if len(hits) != len(sent) || len(hits) < 20 {
			t.Errorf("%s holds %d of %d values", typeName, len(hits), len(sent))
		}
		for _, hit := range hits {
			want, _ := new(big.Rat).SetString(hit.Get("_id").Str)
			got, _ := new(big.Rat).SetString(hit.Get(`fields.a\.v.0`).Raw)
			allowed := new(big.Rat).Mul(new(big.Rat).Abs(want), new(big.Rat).SetFloat64(tolerance))
			if got.Sub(got, want); got.Abs(got).Cmp(allowed) > 0 {
				t.Errorf("%s as %s is indexed as %s", hit.Get("_id").Str, typeName, hit.Get("fields").Raw)
			}
		}
	}
}
