package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestConnectWithCredentials(t *testing.T) {
	server, index := oneDocument(t)
	ca := issue(t, nil, "")
	basic := "Basic " + base64Of("ops:s3cret, or:so")
	for name, c := range map[string]struct {
		want       string
		env, flags []string
	}{
		"basic auth":        {basic, []string{"ESCTL_USERNAME=ops", "ESCTL_PASSWORD=s3cret, or:so"}, nil},
		"an encoded key":    {"ApiKey s3cret==", []string{"ESCTL_API_KEY=s3cret=="}, nil},
		"an id and a key":   {"ApiKey " + base64Of("id:s3cret"), []string{"ESCTL_API_KEY=id:s3cret"}, nil},
		"a token":           {"Bearer s3cret", []string{"ESCTL_TOKEN=s3cret"}, nil},
		"a file of Notepad": {"Bearer s3cret", nil, []string{"--token-from", "file:~/token"}},
		"a command":         {"Bearer s3cret", nil, []string{"--token-from", "command:echo S3CRET | tr A-Z a-z"}},
		"flags first":       {basic, []string{"ESCTL_API_KEY=other", "ESCTL_USERNAME=other", "ESCTL_PASSWORD=s3cret, or:so"}, []string{"--username", "ops"}},
	} {
		t.Run(name, func(t *testing.T) {
			gateway := tlsGateway(t, issue(t, &ca, "127.0.0.1"), nil, demandAuthorization(c.want, forwardTo(server)))
			w := newWorkstation(t, "ESCTL_URL="+gateway, "ESCTL_CA_FILE=ca.pem")
			w.save("ca.pem", certificatePEM(ca))
			w.save("token", []byte("\ufeffs3cret\r\n"))
			w.fails(`refuses a request without credentials \(401\); check ESCTL_USERNAME`, "export", index)

			log := w.with(c.env...).exports(index, append(c.flags, "--verbose")...)
			if _, value, _ := strings.Cut(c.want, " "); !strings.Contains(log, "GET "+gateway+"/ (") || strings.Contains(log, value) {
				t.Errorf("want requests and no credentials in the log:\n%s", log)
			}
		})
	}
	t.Run("in the URL", func(t *testing.T) {
		gateway := plainGateway(t, demandAuthorization(basic, forwardTo(server)))
		w := newWorkstation(t)
		w.exports(index, "--verbose", "--url", strings.Replace(gateway, "//", "//ops:s3cret,%20or:so@", 1))
		w.fails(`refuses the user name and password \(401\)`, "export", index, "--url", strings.Replace(gateway, "//", "//ops:s3cret@", 1))
	})
}

func TestConnectWithCertificates(t *testing.T) {
	server, index := oneDocument(t)
	w, ca, stranger := newWorkstation(t), issue(t, nil, ""), issue(t, nil, "")
	caFile, pin := w.save("ca.pem", certificatePEM(ca)), fingerprintOf(ca)
	intermediate := issue(t, &ca, "")
	good := tlsGateway(t, issue(t, &intermediate, "127.0.0.1"), nil, forwardTo(server))

	w.exports(index, "--url", good, "--ca-file", caFile)
	w.exports(index, "--url", good, "--ca-fingerprint", pin)
	w.exports(index, "--url", good, "--ca-fingerprint", "sha256 Fingerprint="+strings.ToUpper(regexp.MustCompile(`..\B`).ReplaceAllString(pin, "$0:")))
	w.fails(`cannot trust .*--ca-file`, "export", index, "--url", good)
	w.fails(`cannot trust`, "export", index, "--url", good, "--ca-file", w.save("other.pem", certificatePEM(stranger)))
	w.fails(`none of the certificates`, "export", index, "--url", good, "--ca-fingerprint", fingerprintOf(stranger))
	w.fails(`none of the certificates`, "export", index, "--url", good, "--ca-file", caFile, "--ca-fingerprint", fingerprintOf(stranger))
	w.fails(`holds no PEM`, "export", index, "--url", good, "--ca-file", w.save("empty.pem", nil))

	unreached := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request went to a host that is not trusted") })
	unsigned := issue(t, &stranger, "127.0.0.1")
	unsigned.Certificate = append(unsigned.Certificate, ca.Leaf.Raw) // it shows the pinned CA, which did not sign it
	w.fails(`unknown authority`, "export", index, "--ca-fingerprint", pin, "--url", tlsGateway(t, unsigned, nil, unreached))
	w.fails(`cannot trust .*127.0.0.1`, "export", index, "--ca-fingerprint", pin, "--url", tlsGateway(t, issue(t, &ca, "other.test"), nil, unreached))

	mutual := w.with("ESCTL_CA_FILE="+caFile, "ESCTL_URL="+tlsGateway(t, issue(t, &ca, "127.0.0.1"), &ca, forwardTo(server)))
	own := issue(t, &ca, "ops")
	mutual.exports(index, "--client-cert", w.save("own.pem", certificatePEM(own)), "--client-key", w.save("own.key", keyPEM(own)))
	mutual.exports(index, "--client-cert", w.save("both.pem", append(certificatePEM(own), keyPEM(own)...)))
	mutual.fails(`client certificate`, "export", index)
	mutual.fails(`cannot use the client certificate`, "export", index, "--client-cert", "own.pem")
}

func TestConnectThroughProxiesAndPrefixes(t *testing.T) {
	server, index := oneDocument(t)
	w, ca := newWorkstation(t), issue(t, nil, "")
	prefixed := plainGateway(t, http.StripPrefix("/team/es", forwardTo(server)).ServeHTTP)
	w.exports(index, "--url", prefixed+"/team/es/")
	w.fails(`not as Elasticsearch or OpenSearch; .*path`, "export", index, "--url", prefixed)
	w.fails(`named "`+index+`-\d{4}"`, "export", "<"+index+"-{now/d{yyyy}}>", "--url", prefixed+"/team/es") // the slash stays escaped

	gateway := tlsGateway(t, issue(t, &ca, "abc.cloud.test"), nil, demandAuthorization("ApiKey s3cret", forwardTo(server)))
	proxy := tunnelTo(t, "abc.cloud.test:9243", gateway, "Basic "+base64Of("me:s3cret"))
	admitted := strings.Replace(proxy, "//", "//me:s3cret@", 1)
	cloud := w.with("ESCTL_API_KEY=s3cret", "ESCTL_CA_FINGERPRINT="+fingerprintOf(ca), "ESCTL_CLOUD_ID=shop:"+base64Of("cloud.test:9243$abc$kibana"))
	cloud.exports(index, "--verbose", "--proxy", admitted)
	cloud.with("HTTPS_PROXY=" + admitted).exports(index)
	cloud.fails(`the proxy refuses .*407`, "export", index, "--proxy", proxy)
	cloud.fails(`cannot reach the proxy`, "export", index, "--proxy", closedPort())
}

func TestConnectWithAWSSignatures(t *testing.T) {
	server, index := oneDocument(t)
	ca := issue(t, nil, "")
	gateway := tlsGateway(t, issue(t, &ca, "127.0.0.1"), nil, demandSignature("AKID", "s3cret", "s3cret-session", "eu-west-1", forwardTo(server)))
	w := newWorkstation(t, "ESCTL_URL="+gateway, "ESCTL_CA_FINGERPRINT="+fingerprintOf(ca))
	keys := w.with("AWS_ACCESS_KEY_ID=AKID", "AWS_SECRET_ACCESS_KEY=s3cret", "AWS_SESSION_TOKEN=s3cret-session")
	keys.exports(index+"*,"+index, "--aws-region", "eu-west-1", "--verbose")
	keys.fails(`403.*x-amz-security-token:\[redacted\]`, "export", index, "--aws-region", "us-east-1")

	w.fails(`cannot get AWS credentials`, "export", index, "--aws-region", "eu-west-1")
	profiles := w.save("aws", []byte("[shop]\naws_access_key_id=AKID\naws_secret_access_key=s3cret\naws_session_token=s3cret-session\n"))
	w.with("AWS_SHARED_CREDENTIALS_FILE="+profiles).exports(index, "--aws-region", "eu-west-1", "--aws-profile", "shop")
}

func closedPort() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func TestConnectFailuresTakeOneLine(t *testing.T) {
	server, index := oneDocument(t)
	replies := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	afterGreeting := func(handler http.HandlerFunc) string {
		mux := http.NewServeMux()
		mux.Handle("/{$}", forwardTo(server))
		mux.Handle("/", handler)
		return plainGateway(t, mux.ServeHTTP)
	}
	elsewhere := plainGateway(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	secure := tlsGateway(t, issue(t, nil, "127.0.0.1"), nil, forwardTo(server))
	cuts := plainGateway(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })

	for name, c := range map[string]struct{ url, want string }{
		"unreachable":     {closedPort(), `cannot reach http://127.* refused`},
		"all unreachable": {closedPort() + "," + closedPort(), `none of the 2 URLs works`},
		"silent":          {plainGateway(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), `did not answer in time.*--timeout \(now 2s\)`},
		"401":             {plainGateway(t, replies(401, "s3cret is wrong")), `refuses the bearer token \(401\)`},
		"403":             {afterGreeting(replies(403, `{"error": {"reason": "s3cret has\nno permissions"}}`)), `forbidden \(403\): \[redacted\] has no permissions`},
		"https to http":   {strings.Replace(afterGreeting(replies(200, "")), "http:", "https:", 1), `try http:// instead`},
		"http to https":   {strings.Replace(secure, "https:", "http:", 1), `try https:// instead`},
		"hangs up":        {cuts, `if it uses TLS, try https://`},
		"no scheme":       {"localhost:9200", `must start with http`},
		"unknown index":   {server.URL, `no index, alias or data stream is named "` + index + `-not"`},
		"malformed root":  {plainGateway(t, replies(200, `{"version": {`)), `malformed JSON`},
		"malformed reply": {afterGreeting(replies(200, `{"shards": [[`)), `malformed JSON`},
		"a web page":      {plainGateway(t, replies(200, "<html>Kibana</html>")), `not as Elasticsearch or OpenSearch`},
		"an old engine":   {plainGateway(t, replies(200, `{"version": {"number": "6.8.23"}}`)), `Elasticsearch 6.8.23 is not supported`},
		"redirects":       {afterGreeting(http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP), `redirects \(307\)`},
		"another cluster": {server.URL + "," + plainGateway(t, replies(200, `{"cluster_uuid": "x", "version": {"number": "8.19.0"}}`)), `must all lead to one cluster`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newWorkstation(t, "ESCTL_TOKEN=s3cret").fails(c.want, "export", index+"-not", "--url", c.url, "--timeout", "2s")
		})
	}
}

func TestConnectKeepsCredentialsWithTheirContext(t *testing.T) {
	server, index := oneDocument(t)
	prod := plainGateway(t, demandAuthorization("Bearer s3cret-prod", forwardTo(server)))
	open := plainGateway(t, demandAuthorization("", forwardTo(server)))
	w := newWorkstation(t, "PROD=s3cret-prod")
	w.exits(0, "context", "add", "prod", "--url", prod, "--token-from", "env:PROD")
	w.exits(0, "context", "add", "open", "--url", open)
	goesTo := func(w workstation, url string, flags ...string) {
		t.Helper()
		if log := w.exports(index, append(flags, "--verbose")...); !strings.Contains(log, url+"/") {
			t.Errorf("%v did not go to %s:\n%s", flags, url, log)
		}
	}
	goesTo(w, prod)
	goesTo(w, open, "--url", open)
	goesTo(w, open, "--context", "open")
	goesTo(w.with("ESCTL_URL="+open), open)
	goesTo(w.with("ESCTL_CONTEXT=open", "ESCTL_TOKEN=s3cret"), open)
	goesTo(w.with("ESCTL_CONTEXT=prod"), open, "--url", open)
	goesTo(w.with("ESCTL_URL="+open, "ESCTL_API_KEY=s3cret"), prod, "--context", "prod")
	w.fails(`keep one`, "export", index, "--context", "prod", "--url", open)
	w.fails(`--proxy does not apply to the context "prod"`, "export", index, "--proxy", open)
	w.with("ESCTL_CONTEXT=prod", "ESCTL_URL="+open).fails(`unset one`, "export", index)
}

func TestConnectHandsTheGuardItsCredentials(t *testing.T) {
	server, index := oneDocument(t)
	alias := strings.TrimSuffix(index, "-goods")
	server.Must(t, "PUT", "/"+index+"/_alias/"+alias, "")
	w, ca := newWorkstation(t), issue(t, nil, "")
	own := issue(t, &ca, "ops")

	blocked, killed := make(chan struct{}), make(chan struct{})
	var once atomic.Bool
	forward := forwardTo(server)
	gateway := tlsGateway(t, issue(t, &ca, "127.0.0.1"), &ca, demandAuthorization("Bearer s3cret", func(w http.ResponseWriter, r *http.Request) {
		isTrial := strings.Contains(r.URL.Path, ".esctl.probe") // of the user's rights
		if !strings.HasSuffix(r.URL.Path, "/_block/write") || isTrial || once.Swap(true) {
			forward(w, r)
			return
		}
		forward(httptest.NewRecorder(), r)
		close(blocked)
		<-killed
	}))
	files := []string{w.save("ca.pem", certificatePEM(ca)), w.save("own.pem", append(certificatePEM(own), keyPEM(own)...)), w.save("token", []byte("s3cret"))}
	w.exits(0, "context", "add", "prod", "--url", gateway, "--ca-file", "ca.pem", "--client-cert", "own.pem", "--token-from", "command:cat token")
	w.exits(0, "migrate", "plan", alias, "--nest", "attrs", "--to", alias+"-new", "--out", "plan.yaml")
	w.exits(0, "migrate", "run", "plan.yaml")

	cutover := w.command("migrate", "cutover", "plan.yaml", "--yes")
	cutover.Stderr = t.Output()
	if err := cutover.Start(); err != nil {
		t.Fatal(err)
	}
	writable := func() bool {
		_, err := server.Do("PUT", "/"+index+"/_doc/2", "{}")
		return err == nil
	}
	select {
	case <-blocked:
	case <-time.After(time.Minute):
	}
	if writable() {
		t.Error("the cut-over did not block writes")
	}
	for _, path := range append(files, filepath.Join(w.home, "contexts.yaml")) { // the guard can look nothing up
		_ = os.Remove(path)
	}
	_ = cutover.Process.Kill()
	_ = cutover.Wait()
	close(killed)

	done := func() bool {
		return writable() && !strings.Contains(server.Must(t, "GET", "/_cat/indices/"+alias+"*?expand_wildcards=all&format=json", "").Raw, "fence")
	}
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the guard did not lift the block")
		}
	}
	w.exits(0, "migrate", "abort", "plan.yaml", "--yes", "--url", server.URL)
}

func TestConnectForCompletionGivesUpSilently(t *testing.T) {
	t.Parallel()
	silent := plainGateway(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	started := time.Now()
	output := newWorkstation(t, "ESCTL_URL="+silent).exits(0, "__complete", "inspect", "")
	if !strings.HasPrefix(output, ":4\nCompletion ended") || time.Since(started) > 15*time.Second {
		t.Errorf("after %s:\n%s", time.Since(started), output)
	}
}
