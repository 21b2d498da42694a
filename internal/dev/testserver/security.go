package testserver

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/crypto/bcrypt"
)

const adminUser = "admin"

// security is what every node of a secured cluster is configured with.
type security struct {
	admin    Server // without a URL
	settings Settings
	files    files
}

func newSecurity(release Release, dir string) (security, error) {
	s := security{admin: Server{CAFile: filepath.Join(dir, "ca.pem"), User: adminUser, Password: rand.Text()}}
	hash, err := bcrypt.GenerateFromPassword([]byte(s.admin.Password), bcrypt.MinCost)
	if err != nil {
		return s, err
	}
	if s.files, err = certificates(); err != nil {
		return s, err
	}
	if err := os.WriteFile(s.admin.CAFile, s.files["ca.pem"], 0o644); err != nil {
		return s, err
	}
	if release.Engine == Elasticsearch {
		s.forElasticsearch(hash)
	} else {
		s.forOpenSearch(hash)
	}
	return s, nil
}

func (s *security) forElasticsearch(hash []byte) {
	s.settings = Settings{
		"xpack.security.enabled":                          true,
		"xpack.security.authc.password_hashing.algorithm": "bcrypt4",
	}
	for _, layer := range []string{"xpack.security.http.ssl.", "xpack.security.transport.ssl."} {
		s.settings[layer+"enabled"] = true
		s.settings[layer+"certificate"] = "node.pem"
		s.settings[layer+"key"] = "node.key"
		s.settings[layer+"certificate_authorities"] = "ca.pem"
	}
	s.files["users"] = fmt.Appendf(nil, "%s:%s\n", adminUser, hash)
	s.files["users_roles"] = fmt.Appendf(nil, "superuser:%s\n", adminUser)
}

func (s *security) forOpenSearch(hash []byte) {
	s.settings = Settings{
		"plugins.security.ssl.http.enabled":                 true,
		"plugins.security.nodes_dn":                         []string{"CN=" + nodeCommonName},
		"plugins.security.allow_default_init_securityindex": true,
		"plugins.security.restapi.roles_enabled":            []string{"all_access"},
		"plugins.security.password.hashing.bcrypt.rounds":   bcrypt.MinCost,
	}
	for _, layer := range []string{"plugins.security.ssl.http.", "plugins.security.ssl.transport."} {
		s.settings[layer+"pemcert_filepath"] = "node.pem"
		s.settings[layer+"pemkey_filepath"] = "node.key"
		s.settings[layer+"pemtrustedcas_filepath"] = "ca.pem"
	}
	// The stock files have demo users, and map everyone to own_index, which would hide a missing bulk or scroll privilege.
	s.files["opensearch-security/internal_users.yml"] = fmt.Appendf(nil, "_meta: {type: internalusers, config_version: 2}\n%s: {hash: %q}\n", adminUser, hash)
	s.files["opensearch-security/roles_mapping.yml"] = fmt.Appendf(nil, "_meta: {type: rolesmapping, config_version: 2}\nall_access: {users: [%s]}\n", adminUser)
}
