package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// Rehearse flushes and blocks an empty index under the roles that cover each of the helper aliases.
// OpenSearch checks a second right when such a request reaches a shard, which no trial gets to. A block
// that fails at that point stays, and no setting lifts it.
func (s *Security) Rehearse(ctx context.Context, aliases []string) (lacks []Lack, err error) {
	if s.guard != otherGuard || s.bare || s.allPowerful() {
		return nil, nil
	}
	// A pattern that matches their common start and then random letters matches them all, which saves the other rehearsals.
	if len(aliases) > 1 {
		family := stored.HelperName(commonStart(aliases)+randomWord(), "probe")
		if lacks, err := s.rehearseAs(ctx, family); err == nil && len(lacks) == 0 {
			return nil, nil
		}
	}
	for i := 0; i < len(aliases) && len(lacks) == 0 && err == nil; i++ {
		lacks, err = s.rehearseAs(ctx, aliases[i])
	}
	return lacks, err
}

func randomWord() string { return strings.ToLower(rand.Text()[:10]) }

func commonStart(names []string) string {
	first, last := slices.Min(names), slices.Max(names)
	for !strings.HasPrefix(last, first) {
		first = first[:len(first)-1]
	}
	return strings.ToValidUTF8(first, "")
}

func (s *Security) rehearseAs(ctx context.Context, name string) (lacks []Lack, err error) {
	scratch, standIn := stored.HelperName("", "probe."+randomWord()), name+"."+randomWord()
	remove := func(index string) { err = errors.Join(err, s.client.DeleteIndex(context.WithoutCancel(ctx), index)) }
	step := func(right Right, on string, request plainRequest) error {
		v, err := s.verdictOn(ctx, request)
		if v.forbidden {
			lacks = append(lacks, Lack{right, on, s.grantFor(right, v.text)})
		} else if !v.succeeded && err == nil {
			return fmt.Errorf("cannot tell whether the user may %s: %s", right, v.text)
		}
		return err
	}
	put := func(index, path, body string) plainRequest {
		return plainRequest{http.MethodPut, "/" + escape(index)[0] + path, body}
	}

	defer remove(scratch)
	const definition = `{"mappings": {"enabled": false}, "settings": {"index": {
		"hidden": true, "number_of_shards": 1, "auto_expand_replicas": "0-5", "default_pipeline": "_none", "final_pipeline": "_none"}}}`
	if err := s.client.change(ctx, put(scratch, "", definition)); err != nil && !alreadyExists(err) {
		return nil, fmt.Errorf("cannot create an empty index to test the write block on: %w", err)
	}
	if err := step(IndexDocs, scratch, put(scratch, "/_doc/1", "{}")); err != nil {
		return nil, err
	}

	// An index has the rights of all its names. If the user may block the scratch index under its own, an
	// alias of it proves nothing. A clone has only the one name, and no template applies to it.
	byOwnName, err := s.verdictOn(ctx, put(scratch, "/_block/write", ""))
	switch {
	case err != nil:
		return nil, err
	case byOwnName.succeeded:
		err := s.client.CloneIndex(ctx, scratch, standIn, stored.Settings{stored.WriteBlockSetting: jsontree.NewBool(false)})
		if IsForbidden(err) {
			return []Lack{{CloneIndex, scratch, s.grantFor(CloneIndex, err.Error())}}, nil
		}
		defer remove(standIn)
		if err != nil && !errors.Is(err, ErrUnplaced) { // rights are checked before shards are
			return nil, err
		}
	default:
		if err := s.client.ChangeAliases(ctx, stored.AliasChange{Add: []stored.AliasLink{stored.HelperLink(scratch, standIn, false)}}); err != nil {
			return nil, err
		}
	}
	err = errors.Join(
		step(FlushIndex, name, plainRequest{method: http.MethodPost, path: "/" + escape(standIn)[0] + "/_flush"}),
		step(BlockIndex, name, put(standIn, "/_block/write", "")),
	)
	return lacks, err
}
