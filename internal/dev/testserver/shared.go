package testserver

import (
	"os"
	"strings"
	"testing"
)

// The variables through which withserver hands its servers to the tests.
const (
	urlVariable             = "ESCTL_TEST_URL"
	securedURLVariable      = "ESCTL_TEST_SECURED_URL"
	securedCAVariable       = "ESCTL_TEST_SECURED_CA"
	securedPasswordVariable = "ESCTL_TEST_SECURED_PASSWORD"
	ownServersVariable      = "ESCTL_TEST_OWN_SERVERS"
)

// Variables make Shared or Secured return this cluster, and let tests start more.
func (c *Cluster) Variables() []string {
	s := c.Server()
	variables := []string{ownServersVariable + "=1", "ESCTL_TEST_VERSION=" + c.Nodes[0].release.Version}
	if s.User == "" {
		return append(variables, urlVariable+"="+s.URL)
	}
	return append(variables, securedURLVariable+"="+s.URL, securedCAVariable+"="+s.CAFile, securedPasswordVariable+"="+s.Password)
}

// Shared is the server in ESCTL_TEST_URL. Without one the test is skipped, or fails in CI.
func Shared(t testing.TB) Server {
	t.Helper()
	address := os.Getenv(urlVariable)
	switch {
	case address == "" && os.Getenv("CI") != "":
		t.Fatal(urlVariable + " is not set; run the tests with make test")
	case address == "":
		t.Skip("needs a server; run make test, or set " + urlVariable)
	}
	return Server{URL: strings.TrimRight(address, "/")}
}

// Secured is the shared server with TLS and authentication, as its administrator.
// Without one the test is skipped, or fails in CI if one could have been started.
func Secured(t testing.TB) Server {
	t.Helper()
	address := os.Getenv(securedURLVariable)
	switch {
	case address != "":
	case os.Getenv(ownServersVariable) != "" && !Chosen().Securable():
		t.Skipf("there is no security plugin for %s", Chosen())
	case os.Getenv(ownServersVariable) != "" && os.Getenv("CI") != "":
		t.Fatal(securedURLVariable + " is not set; run the tests with make test")
	default:
		t.Skip("needs a secured server, which make test starts unless " + urlVariable + " is set")
	}
	return Server{URL: address, CAFile: os.Getenv(securedCAVariable), User: adminUser, Password: os.Getenv(securedPasswordVariable)}
}
