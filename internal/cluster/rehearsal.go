package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"esctl/internal/stored"
)

// Rehearse writes to a new, empty index named scratch, then flushes and blocks it under the roles that
// cover the name alias, and deletes it again. OpenSearch checks a second right when such a request
// reaches a shard, which no trial gets to. A block that fails at that point stays, and no setting lifts it.
func (s *Security) Rehearse(ctx context.Context, scratch, alias string) (lacks []Lack, err error) {
	if s.guard != otherGuard || s.bare || s.allPowerful() {
		return nil, nil
	}
	defer func() { err = errors.Join(err, s.client.DeleteIndex(context.WithoutCancel(ctx), scratch)) }()
	const definition = `{"mappings": {"enabled": false}, "settings": {"index": {
		"hidden": true, "number_of_shards": 1, "auto_expand_replicas": "0-5", "default_pipeline": "_none", "final_pipeline": "_none"}}}`
	if err := s.client.change(ctx, plainRequest{http.MethodPut, "/" + scratch, definition}); err != nil && !alreadyExists(err) {
		return nil, fmt.Errorf("cannot make the empty index on which the write block is rehearsed: %w", err)
	}
	step := func(right Right, name string, request plainRequest) error {
		v, err := s.verdictOn(ctx, request)
		if v.forbidden {
			lacks = append(lacks, Lack{right, name, s.grantFor(right, v.text)})
		} else if !v.succeeded && err == nil {
			return fmt.Errorf("cannot tell whether the user may %s: %s", right, v.text)
		}
		return err
	}
	if err := step(IndexDocs, scratch, plainRequest{http.MethodPut, "/" + scratch + "/_doc/1", "{}"}); err != nil {
		return nil, err
	}
	if err := s.client.ChangeAliases(ctx, stored.AliasChange{Add: []stored.AliasLink{stored.HelperLink(scratch, alias, false)}}); err != nil {
		return nil, err
	}
	path := "/" + escape(alias)[0]
	err = errors.Join(
		step(FlushIndex, alias, plainRequest{method: http.MethodPost, path: path + "/_flush"}),
		step(BlockIndex, alias, plainRequest{method: http.MethodPut, path: path + "/_block/write"}),
	)
	return lacks, err
}
