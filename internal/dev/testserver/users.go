package testserver

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// NewUser makes a user who has exactly these roles until the test ends, and returns the server as that user.
// A role is the JSON body of the engine's role API, or the name of a role that exists.
func (s Server) NewUser(t testing.TB, roles ...string) Server {
	t.Helper()
	rolePath, userPath, rolesKey := "/_security/role/", "/_security/user/", "roles"
	if s.Release(t).Engine == OpenSearch {
		rolePath, userPath, rolesKey = "/_plugins/_security/api/roles/", "/_plugins/_security/api/internalusers/", "opendistro_security_roles"
	}
	user := Server{URL: s.URL, CAFile: s.CAFile, User: uniqueName(), Password: rand.Text()}
	names := []string{}
	for i, role := range roles {
		name := role
		if strings.HasPrefix(strings.TrimSpace(role), "{") {
			name = fmt.Sprintf("%s-%d", user.User, i)
			s.Keep(t, rolePath+name, role)
		}
		names = append(names, name)
	}
	body, err := json.Marshal(map[string]any{"password": user.Password, rolesKey: names})
	if err != nil {
		t.Fatal(err)
	}
	s.Keep(t, userPath+user.User, string(body))
	return user
}

// Keep stores a user or role until the test ends.
func (s Server) Keep(t testing.TB, path, body string) {
	t.Helper()
	// OpenSearch keeps all users in one document, and all roles in another, so concurrent changes conflict.
	status, reply, err := s.Try("PUT", path, body)
	for tries := 1; status == 409 && tries < 50; tries++ {
		status, reply, err = s.Try("PUT", path, body)
	}
	if err != nil || status >= 300 {
		t.Fatalf("PUT %s: %d %s %v", path, status, reply, err)
	}
	t.Cleanup(func() { _, _, _ = s.Try("DELETE", path, "") })
}

// NewAPIKey makes an Elasticsearch API key that is limited to one role, and returns the server as that key.
func (s Server) NewAPIKey(t testing.TB, role string) Server {
	t.Helper()
	key := s.Must(t, "POST", "/_security/api_key", fmt.Sprintf(`{"name": %q, "role_descriptors": {"only": %s}}`, uniqueName(), role))
	id := key.Get("id").String()
	t.Cleanup(func() { _, _, _ = s.Try("DELETE", "/_security/api_key", fmt.Sprintf(`{"ids": [%q]}`, id)) })
	return Server{URL: s.URL, CAFile: s.CAFile, APIKey: base64.StdEncoding.EncodeToString([]byte(id + ":" + key.Get("api_key").String()))}
}
