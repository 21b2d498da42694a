package cluster

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Rehearse writes to, flushes and blocks a new, empty index named scratch, and deletes it again.
// OpenSearch checks a second right when such a request reaches a shard, which no trial on a missing
// index gets to. A block that fails at that point stays, and no setting lifts it.
func (s *Security) Rehearse(ctx context.Context, scratch string) (lacks []Lack, err error) {
	if s.guard != otherGuard || s.allPowerful() {
		return nil, nil
	}
	defer func() { err = errors.Join(err, s.client.DeleteIndex(context.WithoutCancel(ctx), scratch)) }()
	const settings = `{"settings": {"index.hidden": true, "index.number_of_shards": 1, "index.auto_expand_replicas": "0-2"}}`
	if err := s.client.change(ctx, plainRequest{http.MethodPut, "/" + scratch, settings}); err != nil && !alreadyExists(err) {
		return nil, err
	}
	if lacks, err = s.tryRights(ctx, map[Right][]string{DeleteDocs: {scratch}, FlushIndex: {scratch}}, ""); err != nil {
		return nil, err
	}
	reply, err := s.client.fetch(ctx, esapi.IndicesAddBlockRequest{Index: []string{scratch}, Block: "write"})
	if strings.Contains(string(reply), "security_exception") {
		lacks = append(lacks, Lack{BlockIndex, scratch, s.grantFor(BlockIndex, string(reply))})
	}
	return lacks, err
}
