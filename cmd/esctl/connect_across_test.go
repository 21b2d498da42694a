package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"esctl/internal/dev/testserver"
)

// forwardAsUser is forwardTo for a secured server, whose own credentials replace the request's.
func forwardAsUser(t *testing.T, server testserver.Server) http.HandlerFunc {
	transport, err := server.Transport()
	if err != nil {
		t.Fatal(err)
	}
	forward := forwardOver(transport, server)
	return func(w http.ResponseWriter, r *http.Request) {
		r.SetBasicAuth(server.User, server.Password)
		forward(w, r)
	}
}

// Each gateway trusts only its own CA and demands its own credentials, so one that got the other's would refuse.
func TestConnectEachClusterWithItsOwnSecrets(t *testing.T) {
	source, index := oneDocument(t)
	target, w := testserver.Secured(t), newWorkstation(t)
	t.Cleanup(func() { target.Remove(index) })
	source.Must(t, "PUT", "/"+index+"/_doc/long?refresh", `{"text": "`+strings.Repeat("worth compressing ", 200)+`"}`)

	var packed atomic.Bool
	forward := forwardAsUser(t, target)
	signed := demandSignature("AKID", "s3cret-aws", "", "eu-west-1", func(w http.ResponseWriter, r *http.Request) {
		packed.CompareAndSwap(false, r.Header.Get("Content-Encoding") == "gzip")
		forward(w, r)
	})
	mutual := func(side string, handler http.Handler) (address string, flags []string) {
		ca := issue(t, nil, "")
		own := issue(t, &ca, side)
		address = tlsGateway(t, issue(t, &ca, "127.0.0.1"), &ca, handler)
		return address, []string{"--ca-file", w.save(side+"-ca.pem", certificatePEM(ca)), "--client-cert", w.save(side+".pem", append(certificatePEM(own), keyPEM(own)...))}
	}
	near, nearFlags := mutual("old", demandAuthorization("Basic "+base64Of("ops:s3cret-old"), forwardTo(source)))
	far, farFlags := mutual("new", signed)
	w = w.with("ESCTL_URL="+strings.Replace(near, "//", "//ops:s3cret-old@", 1), "ESCTL_CA_FILE="+nearFlags[1], "ESCTL_CLIENT_CERT="+nearFlags[3],
		"AWS_SHARED_CREDENTIALS_FILE="+w.save("aws", []byte("[new]\naws_access_key_id=AKID\naws_secret_access_key=s3cret-aws\n")))
	w.exits(0, append([]string{"context", "add", "new", "--url", far, "--aws-region", "eu-west-1", "--aws-profile", "new"}, farFlags...)...)

	w = w.with("ESCTL_TO_CONTEXT=new")
	w.exits(0, "migrate", "plan", index, "--to", index, "--no-nest", "--replicas", "0", "--accept", "roles:other-cluster")
	w.exits(0, "migrate", "run", "plan.yaml", "--verbose")
	told := w.exits(0, "migrate", "cutover", "plan.yaml", "--yes", "--max-block", "10m", "--after-swap", `echo "$ESCTL_MIGRATION_SOURCE_URL $ESCTL_MIGRATION_TARGET_URL"`)
	if !strings.Contains(told, near+" "+far) || !packed.Load() {
		t.Errorf("want both addresses, and a signed request that is compressed (%t):\n%s", packed.Load(), told)
	}
	written, err := os.ReadFile(filepath.Join(w.home, "plan.yaml"))
	if err != nil || strings.Contains(string(written), "s3cret") || strings.Contains(string(written), "127.0.0.1") {
		t.Errorf("want a plan without secrets or addresses: %v\n%s", err, written)
	}
	w.exits(0, "migrate", "cleanup", "plan.yaml", "--yes")
}
