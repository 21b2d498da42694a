package cluster

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"esctl/internal/dev/slowlink"
	"esctl/internal/dev/testserver"
	"esctl/internal/stored"
)

func TestDocumentsAreCompressedBothWaysAndArriveWhole(t *testing.T) {
	const docs = 200
	server := testserver.Shared(t)
	index, link := server.Prefix(t)+"packed", slowlink.Open(t, server.URL, 0)
	server.Must(t, "PUT", "/"+index, `{"settings": {"number_of_shards": 1, "number_of_replicas": 0}}`)
	client, source := mustConnect(t, Config{}, link.URL).Compressed(), `{"text":"`+strings.Repeat("a cluster far away ", 100)+`"}`
	var writes []stored.Write
	for n := range docs {
		writes = append(writes, stored.Write{Action: stored.Put, Doc: stored.Doc{ID: fmt.Sprint(n), Version: 1}, Body: []byte(source)})
	}
	if _, err := client.Bulk(t.Context(), stored.Handle{Index: index}, writes); err != nil {
		t.Fatal(err)
	}
	server.Must(t, "POST", "/"+index+"/_refresh", "")
	hits, err := client.DocsBySeqNo(t.Context(), stored.Shard{Index: index}, stored.Span{To: docs}, docs, true)
	if err != nil || len(hits.Docs) != docs || hits.Docs[docs-1].Source != source {
		t.Fatalf("read %d documents back: %v", len(hits.Docs), err)
	}
	if plain := int64(docs * len(source)); link.Sent.Load() > plain/10 || link.Received.Load() > plain/10 {
		t.Errorf("%d bytes of documents took %d bytes there and %d back", plain, link.Sent.Load(), link.Received.Load())
	}
	if _, err := client.CountDocs(t.Context(), index+"-absent"); !IsNotFound(err) || !strings.Contains(err.Error(), "absent") {
		t.Errorf("a compressed error reads: %v", err)
	}
}

func TestACompressedReplyThatIsCutShortMayBeAskedForAgain(t *testing.T) {
	node := newFakeNode(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write([]byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0, 0xab})
	})
	_, err := mustConnect(t, Config{}, node.URL).WithRetry(Retry{}).Compressed().CountDocs(t.Context(), "products")
	if !IsTransient(err) {
		t.Errorf("got %v", err)
	}
}
