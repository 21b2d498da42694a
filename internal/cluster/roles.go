package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

// Roles are a cluster's roles and API keys, as its security API spells them.
type Roles struct {
	// Plugin says that they are those of OpenSearch's security plugin, not Elasticsearch's own.
	Plugin bool
	Path   string         // where a role is put, less its name
	ByName *jsontree.Node // nil on a cluster without roles
	Keys   []APIKey       // that are in force
	// Unread is the cluster's refusal to list the roles or the keys. What it did list is still here.
	Unread error
}

// APIKey has the rights that both its own roles, if any, and its owner's give. Elasticsearch shows those from 8.5.
type APIKey struct {
	ID          string           `json:"id"`
	Name        string           `json:"name"`
	Owner       string           `json:"username"`
	Type        string           `json:"type"`
	Invalidated bool             `json:"invalidated"`
	Expiration  int64            `json:"expiration"`
	Own         *jsontree.Node   `json:"role_descriptors"`
	OwnersRoles []*jsontree.Node `json:"limited_by"` // as they were when the key was made or last updated
}

// Roles lists the roles and API keys. A refusal is not an error, but is in Unread.
func (s *Security) Roles(ctx context.Context) (Roles, error) {
	if s.guard == unguarded || s.bare {
		return Roles{}, nil
	}
	roles := Roles{Path: "/_security/role/"}
	switch {
	case s.client.Info.Engine.Name == engine.OpenSearch:
		roles = Roles{Plugin: true, Path: "/_plugins/_security/api/roles/"}
	case s.guard == otherGuard && s.User != "":
		roles = Roles{Plugin: true, Path: "/_opendistro/_security/api/roles/"}
	}
	listed, err := s.client.fetch(ctx, plainRequest{method: http.MethodGet, path: roles.Path})
	if err == nil {
		if roles.ByName, err = jsontree.Parse(listed); err == nil && !roles.ByName.Is(jsontree.Object) {
			err = malformed(errors.New("it is not a list of roles"))
		}
	}
	if err == nil && !roles.Plugin && s.client.Info.Engine.Since(engine.Elasticsearch, 8, 5) {
		roles.Keys, err = s.apiKeys(ctx)
	}
	switch {
	case err == nil, s.User == "" && HasStatus(err, http.StatusInternalServerError) && meansNoSecurity(err):
		return roles, nil
	case isRefusal(err):
		roles.Unread = err
		return roles, nil
	}
	return roles, fmt.Errorf("cannot read the roles: %w", err)
}

func (s *Security) apiKeys(ctx context.Context) (keys []APIKey, err error) {
	path := "/_security/api_key?with_limited_by=true"
	if s.client.Info.Engine.Since(engine.Elasticsearch, 8, 10) {
		path += "&active_only=true"
	}
	reply, err := call[struct {
		Keys []APIKey `json:"api_keys"`
	}](ctx, s.client, plainRequest{method: http.MethodGet, path: path})
	for _, key := range reply.Keys {
		if !key.Invalidated && (key.Expiration == 0 || time.UnixMilli(key.Expiration).After(time.Now())) {
			keys = append(keys, key)
		}
	}
	return keys, err
}
