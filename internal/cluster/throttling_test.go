package cluster

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestAmazonsThrottlingIsWaitedOutButARefusalIsNot(t *testing.T) {
	for reply, passes := range map[string]bool{
		"403 Request throttled due to too many requests /shop/_refresh":                                 true,
		`{"message":"403 Request throttled due to too many requests"}`:                                  true,
		`{"Message":"User: anonymous is not authorized to perform: es:ESHttpPost"}`:                     false,
		`{"error":{"type":"security_exception","reason":"Request throttled due to too many requests"}}`: false,
	} {
		var tries atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/":
				_, _ = w.Write([]byte(`{"version":{"number":"2.19.1","distribution":"opensearch"}}`))
			case tries.Add(1) <= 2:
				http.Error(w, reply, http.StatusForbidden)
			default:
				_, _ = w.Write([]byte(`{"_shards":{"total":1,"successful":1}}`))
			}
		}))
		defer server.Close()
		client := mustConnect(t, Config{}, server.URL)
		if err := client.WithRetry(Retry{}).Refresh(t.Context(), "shop"); err == nil || IsOverloaded(err) != passes {
			t.Errorf("%s: one try gave %v", reply, err)
		}
		if err := client.WithRetry(Retry{Patience: time.Minute}).Refresh(t.Context(), "shop"); (err == nil) != passes {
			t.Errorf("%s: patience gave %v", reply, err)
		}
	}
}
