package journal

import (
	"context"
	"strings"
	"testing"

	"esctl/internal/stored"
)

// firstOfVersion2 has every key that version 2 began with. Never edit it.
const firstOfVersion2 = `{"version":2,"phase":"cut-over","source":"shop","alias":"shop","target":"new","plan_digest":"d","signature":"s",
"target_uuid":"u","adopted":true,"made_alias":true,"sources":{"shop-1":{"uuid":"o","shards":[{"copied":7,"history":"h"}]}},"copied":5,"total":6,
"losses":{"rejected":1,"first_rejected":[{"index":"shop-1","id":"x","reason":"r"}],"losses_token":"1-ab"},"cache":"c","carried":"AAAAAAAAAAE=",
"lease":{"token":"t","command":"rollback","process":"p","folder":"f","following":true,"brief":true,"seconds":15,"renewed":"2026-01-02T03:04:05Z"},
"unrevoked":["t"],"undo":[{"indices":["new"],"setting":"index.blocks.write","value":""}],"swap":{"id":"b","next":"rolled-back"},
"last_swap":{"id":"a","next":"cut-over","backup":"shop.backup","removed":[{"index":"shop-1","alias":"shop"}],"added":[{"index":"new","alias":"shop","is_write_index":true}],
"others":["other"],"reopen":[{"indices":["shop-1"],"setting":"index.blocks.write","value":""}],"after":[{"indices":["new"],"setting":"index.hidden","value":""}],
"old":{"shop-1":{"uuid":"o","shards":[{"copied":7,"history":"h"}]}},"lost":["x"],"target_writes":9}}`

// savedRecord is a cluster whose one journal has only a record.
type savedRecord struct {
	Cluster
	text string
}

func (savedRecord) Aliases(context.Context, ...string) (stored.Aliases, error) {
	return stored.Aliases{indexPrefix + "x": nil}, nil
}

func (s savedRecord) GetDoc(_ context.Context, _, id string) (stored.Doc, error) {
	if id != recordID {
		return stored.Doc{}, nil
	}
	return stored.Doc{Source: s.text, PrimaryTerm: 1}, nil
}

func TestTheFirstRecordOfVersion2OpensWhole(t *testing.T) {
	saved := strings.ReplaceAll(firstOfVersion2, "\n", "")
	j, err := Open(t.Context(), savedRecord{text: saved}, Key{Target: "new"})
	if err != nil {
		t.Fatal(err)
	}
	if again := encoded(j.Record()); again != saved {
		t.Errorf("it is written back as\n%s\nnot\n%s", again, saved)
	}
	if pause, err := j.Switch().Read(t.Context()); pause != nil || err != nil {
		t.Errorf("it is paused: %v, %v", pause, err)
	}
}
