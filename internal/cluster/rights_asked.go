package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// privileges says, for each name, which privileges or actions the user holds.
type privileges map[string]map[string]bool

func (s *Security) hasPrivileges(ctx context.Context, names, asked []string) (privileges, error) {
	reply, err := call[struct {
		Index privileges `json:"index"`
	}](ctx, s.client, esapi.SecurityHasPrivilegesRequest{Body: jsonBody(object{"index": []object{{"names": names, "privileges": asked}}})})
	if err != nil {
		return nil, fmt.Errorf("cannot tell which rights the user has: %w", err)
	}
	return reply.Index, nil
}

// askRights asks Elasticsearch for all the rights at once. A role may grant each as a privilege or
// as a bare action, and neither answer implies the other.
func (s *Security) askRights(ctx context.Context, wanted map[Right][]string) (lacks []Lack, err error) {
	var names, asked []string
	for right, on := range wanted {
		names, asked = append(names, on...), append(asked, rights[right].privilege, rights[right].action)
	}
	if len(names) == 0 {
		return nil, nil
	}
	held, err := s.hasPrivileges(ctx, distinct(names), distinct(asked))
	if err != nil {
		return nil, err
	}
	for right, on := range wanted {
		for _, name := range on {
			if terms := rights[right]; !held[name][terms.privilege] && !held[name][terms.action] {
				lacks = append(lacks, Lack{right, name, terms.privilege})
			}
		}
	}
	return lacks, nil
}

// Excess is a privilege that the user holds on an alias or clone, but not on its index.
type Excess struct{ Index, Derived, Privilege string }

// Excesses compares the rights on each index with those on its future aliases and clones, as
// Elasticsearch lets no user gain a right by making one.
func (s *Security) Excesses(ctx context.Context, derived map[string][]string) (excesses []Excess, err error) {
	if s.guard != elasticGuard || len(derived) == 0 {
		return nil, nil
	}
	widestFirst := []string{"all", "manage", "write", "read", "index", "delete", "create", "create_doc", "read_cross_cluster", "view_index_metadata", "monitor"}
	var names []string
	for index, others := range derived {
		names = append(append(names, index), others...)
	}
	held, err := s.hasPrivileges(ctx, distinct(names), widestFirst)
	for index, others := range derived {
		for _, other := range others {
			if i := slices.IndexFunc(widestFirst, func(p string) bool { return held[other][p] && !held[index][p] }); i >= 0 {
				excesses = append(excesses, Excess{index, other, widestFirst[i]})
			}
		}
	}
	return excesses, err
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
