package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/parallel"
)

// Restriction is why a user's view of an index is, or may be, less than what it holds.
type Restriction struct {
	Index string
	Kind  RestrictionKind
	// Remedy says how to let esctl find out, if the kind is Undetermined.
	Remedy string
}

// RestrictionKind says what is hidden.
type RestrictionKind string

// The kinds. OpenSearch does not tell hidden fields from masked ones.
const (
	HiddenDocuments RestrictionKind = "document-level security"
	HiddenFields    RestrictionKind = "field-level security"
	HiddenOrMasked  RestrictionKind = "field-level security or field masking"
	Undetermined    RestrictionKind = "undetermined"
)

// unrestrictedRoles come with OpenSearch, cannot be edited, and hide nothing.
var unrestrictedRoles = []string{"all_access", "readall", "readall_and_monitor", "kibana_user", "manage_snapshots", "logstash"}

// Restrictions lists those of the indices in which the user may not see every document and field as
// it is stored. The indices need not exist, but OpenSearch before 3.0 and an API key with roles of
// its own may then miss a restriction; ask again once they do.
func (s *Security) Restrictions(ctx context.Context, indices []string) ([]Restriction, error) {
	custom := func(role string) bool { return !slices.Contains(unrestrictedRoles, role) }
	if len(indices) == 0 || s.guard == unguarded || s.bare || len(s.roles) > 0 && !slices.ContainsFunc(s.roles, custom) {
		return nil, nil
	}
	examine := s.tryView
	if s.guard == elasticGuard {
		grants, err := s.grants(ctx)
		switch {
		case err == nil:
			return grants.restrictions(indices), nil
		case isRefusal(err):
			examine = s.tryKeyView
		default:
			return nil, err
		}
	}
	found := make([]Restriction, len(indices))
	err := parallel.For(ctx, len(indices), securityWorkers, func(ctx context.Context, i int) (err error) {
		if found[i], err = examine(ctx, indices[i]); err != nil {
			return fmt.Errorf("cannot tell whether the user sees all of %s: %w", indices[i], err)
		}
		found[i].Index = indices[i]
		return nil
	})
	return slices.DeleteFunc(found, func(r Restriction) bool { return r.Kind == "" }), err
}

// tryView relies on OpenSearch refusing to clone or update an index of which the user sees only a
// part. Both requests are bound to fail anyway.
func (s *Security) tryView(ctx context.Context, index string) (Restriction, error) {
	name := escape(index)[0]
	answer, err := s.viewTrial(ctx, cloneOntoItself(name))
	if answer == trialForbidden {
		answer, err = s.viewTrial(ctx, plainRequest{http.MethodPost, "/" + name + "/_update/esctl-probe?require_alias=true&" + neverMatches, `{"script": {"id": "esctl-probe"}}`})
	}
	// Elasticsearch, here behind a proxy that hides its security APIs, can restrict searches alone.
	if err != nil || answer == trialPassed && s.client.Info.Engine.Name == engine.OpenSearch {
		return Restriction{}, err
	}
	documents, err := s.viewTrial(ctx, profiledSearch(name))
	switch {
	case documents == trialRestricted:
		return Restriction{Kind: HiddenDocuments}, nil
	case answer == trialPassed:
		return Restriction{}, err
	case answer == trialRestricted:
		return Restriction{Kind: HiddenOrMasked}, err
	}
	return Restriction{Kind: Undetermined, Remedy: "checking that needs the permission " + rights[CloneIndex].action + " or indices:data/write/update"}, err
}

func cloneOntoItself(name string) plainRequest {
	return plainRequest{method: http.MethodPost, path: "/" + name + "/_clone/" + name}
}

// profiledSearch is refused by both engines under document-level security.
func profiledSearch(name string) plainRequest {
	return plainRequest{http.MethodPost, "/" + name + "/_search?filter_path=took&stats=" + ownGroup, profiledNothing}
}

type trialAnswer int

const (
	trialPassed trialAnswer = iota
	trialForbidden
	trialRestricted
)

func (s *Security) viewTrial(ctx context.Context, request plainRequest) (trialAnswer, error) {
	_, err := s.client.fetch(ctx, request)
	switch {
	case isViewRefusal(err):
		return trialRestricted, nil
	case IsForbidden(err):
		return trialForbidden, nil
	case failedAsMeant(err):
		return trialPassed, nil
	}
	return trialPassed, err
}

var viewRefusal = regexp.MustCompile(`\bdls (or fieldmasking )?is activated|document level security`)

// isViewRefusal reports whether a request was refused because the user sees only a part of an index.
func isViewRefusal(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && viewRefusal.MatchString(strings.ToLower(reply.Message))
}
