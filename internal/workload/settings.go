package workload

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// SlowLogSwitch is the requests that turn the slow logs of some indices on and off, as console text.
type SlowLogSwitch struct {
	On  string `json:"turn_on"`
	Off string `json:"turn_off"`
}

// NewSlowLogSwitch logs whatever takes longer than threshold on a shard of target. It sets the info
// level's thresholds, so that it leaves alone the warn level's, which many clusters have.
func NewSlowLogSwitch(target string, threshold time.Duration) SlowLogSwitch {
	path := strings.NewReplacer("%2A", "*", "%2C", ",").Replace(url.PathEscape(cmp.Or(target, "INDEX")))
	request := func(threshold, source string) string {
		return fmt.Sprintf(`PUT /%s/_settings
{
  "index.search.slowlog.threshold.query.info": %[2]s,
  "index.search.slowlog.threshold.fetch.info": %[2]s,
  "index.indexing.slowlog.threshold.index.info": %[2]s,
  "index.indexing.slowlog.source": %[3]s
}`, path, threshold, source)
	}
	return SlowLogSwitch{On: request(fmt.Sprintf(`"%dms"`, threshold.Milliseconds()), `"false"`), Off: request("null", "null")}
}
