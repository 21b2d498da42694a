package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/engine"
)

// Security finds out what the connection's user may do and see. It needs no right to read roles,
// and changes nothing.
type Security struct {
	User string // "" if the cluster does not say

	client *Client
	guard  guard
	// bare says that the engine has no security of its own, so whatever stands before it hides no document.
	bare  bool
	roles []string // as OpenSearch's security plugin names them
}

// guard is what stands between the user and the cluster.
type guard int

const (
	unguarded guard = iota
	// Elasticsearch's own security answers questions about rights.
	elasticGuard
	// OpenSearch's security plugin, a proxy or a cloud's policy shows them only by refusing a request.
	otherGuard
)

// securityWorkers is how many questions are asked at once.
const securityWorkers = 8

// Security asks the cluster who the user is.
func (c *Client) Security(ctx context.Context) (*Security, error) {
	type identity struct {
		ElasticUser string   `json:"username"`
		PluginUser  string   `json:"user_name"`
		Roles       []string `json:"roles"`
	}
	paths := []string{"/_plugins/_security/authinfo"}
	if c.Info.Engine.Name == engine.Elasticsearch {
		paths = []string{"/_security/_authenticate", "/_opendistro/_security/authinfo"}
	}
	s := &Security{client: c, bare: true}
	if !c.anonymous() {
		s.guard = otherGuard
	}
	for _, path := range paths {
		who, err := call[identity](ctx, c, plainRequest{method: http.MethodGet, path: path})
		s.bare = s.bare && isUnknownAPI(err)
		switch {
		case who.ElasticUser != "":
			s.guard, s.User = elasticGuard, who.ElasticUser
			return s, nil
		case who.PluginUser != "":
			s.guard, s.User, s.roles = otherGuard, who.PluginUser, who.Roles
			return s, nil
		case HasStatus(err, http.StatusUnauthorized, http.StatusForbidden):
			s.guard = otherGuard
		case err != nil && !meansNoSecurity(err):
			return nil, fmt.Errorf("cannot tell who the user is: %w", err)
		}
	}
	return s, nil
}

// isUnknownAPI reports whether the engine itself says that it lacks an API. Elasticsearch 7 takes such a path for that of a document.
func isUnknownAPI(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && (reply.Type == "index_not_found_exception" ||
		strings.Contains(reply.Message, "no handler found") || strings.Contains(reply.Message, "Incorrect HTTP method for uri"))
}

// meansNoSecurity reports whether a security API is absent or, as Elasticsearch 7 has it, turned off.
func meansNoSecurity(err error) bool {
	return HasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed) && !IsTransient(err) ||
		HasStatus(err, http.StatusInternalServerError) && strings.Contains(err.Error(), "xpack.security.enabled")
}

// Enabled reports whether anything may be forbidden or hidden.
func (s *Security) Enabled() bool { return s.guard != unguarded }

// Lacks returns those of the wanted rights that the user does not hold. Each is wanted on a list of
// indices or aliases, which need not exist.
func (s *Security) Lacks(ctx context.Context, wanted map[Right][]string) ([]Lack, error) {
	if s.guard == unguarded || s.allPowerful() {
		return nil, nil
	}
	asked, tried := map[Right][]string{}, map[Right][]string{}
	for right, names := range wanted {
		if s.guard == elasticGuard && !right.OnCluster() {
			asked[right] = names
		} else {
			tried[right] = names
		}
	}
	told, err := s.askRights(ctx, asked)
	if err != nil {
		return nil, err
	}
	found, err := s.tryRights(ctx, tried)
	return append(told, found...), err
}

// allPowerful relies on all_access being a role that nobody can edit.
func (s *Security) allPowerful() bool { return slices.Contains(s.roles, "all_access") }

// IsForbidden reports whether the user lacks a right. A block on an index has the same status.
func IsForbidden(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && reply.Status == http.StatusForbidden && reply.Type != "cluster_block_exception" && !IsTransient(err)
}

// isRefusal reports whether err is the cluster's last word on a request.
func isRefusal(err error) bool {
	_, replied := errors.AsType[*Error](err)
	return replied && !IsTransient(err)
}

func (c *Client) anonymous() bool {
	fixed, ok := c.credentials.(authorization)
	return ok && fixed.scheme == "" && c.config.ClientCert == nil
}

// plainRequest is a request that esapi has no type for. Its path is escaped already, and may have a query.
type plainRequest struct{ method, path, body string }

func (r plainRequest) Do(ctx context.Context, transport esapi.Transport) (*esapi.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.method, r.path, strings.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	_, err = transport.Perform(request) //nolint:bodyclose // the client's performer reads and closes it
	return nil, err
}
