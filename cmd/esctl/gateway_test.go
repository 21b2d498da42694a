package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"esctl/internal/dev/testserver"
)

// The test servers have no security plugin, so these gateways stand in front of them and check
// what a secured cluster would.

// workstation runs esctl with a home and an environment of its own.
type workstation struct {
	*testing.T
	home string
	env  []string
}

func newWorkstation(t *testing.T, env ...string) workstation {
	home := t.TempDir()
	return workstation{t, home, append(env, "PATH="+os.Getenv("PATH"), "HOME="+home, "ESCTL_CONFIG_DIR="+home, "AWS_EC2_METADATA_DISABLED=true")}
}

func (w workstation) with(env ...string) workstation {
	w.env = append(env, w.env...)
	return w
}

func (w workstation) save(name string, content []byte) string {
	path := filepath.Join(w.home, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		w.Fatal(err)
	}
	return path
}

func (w workstation) command(args ...string) *exec.Cmd {
	command := exec.Command("esctl", args...)
	command.Dir, command.Env = w.home, append([]string{"GORACE=" + os.Getenv("GORACE")}, w.env...)
	return command
}

// exits returns all that was printed. Every secret in these tests holds "s3cret", which must never be.
func (w workstation) exits(code int, args ...string) string {
	w.Helper()
	command := w.command(args...)
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code || bytes.Contains(output, []byte("s3cret")) {
		w.Fatalf("esctl %v: %v, want exit %d and no secret:\n%s", args, err, code, output)
	}
	return string(output)
}

// fails expects exit 2 and one line.
func (w workstation) fails(pattern string, args ...string) {
	w.Helper()
	if output := w.exits(2, args...); strings.Count(output, "\n") != 1 || !regexp.MustCompile(pattern).MatchString(output) {
		w.Errorf("esctl %v: want one line with %q, got:\n%s", args, pattern, output)
	}
}

// exports expects the document that oneDocument made.
func (w workstation) exports(index string, flags ...string) string {
	w.Helper()
	output := w.exits(0, append([]string{"export", index}, flags...)...)
	if !strings.Contains(output, `"color":"red"`) {
		w.Fatalf("the document is missing:\n%s", output)
	}
	return output
}

func oneDocument(t *testing.T) (server testserver.Server, index string) {
	server = testserver.Shared(t)
	index = server.Prefix(t) + "-goods"
	server.Must(t, "PUT", "/"+index, `{"settings": {"number_of_replicas": 0}}`)
	server.Must(t, "PUT", "/"+index+"/_doc/1?refresh", `{"attrs": {"color":"red"}}`)
	return server, index
}

// issue makes a certificate for a host, or a CA for "". Without a parent it signs itself.
func issue(t *testing.T, parent *tls.Certificate, host string) tls.Certificate {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: host == "", BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else if host != "" {
		template.DNSNames = []string{host}
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: append([][]byte{der}, parent.Certificate...), PrivateKey: key, Leaf: leaf}
}

func certificatePEM(c tls.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw})
}

func keyPEM(c tls.Certificate) []byte {
	der, _ := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

func fingerprintOf(c tls.Certificate) string { return fmt.Sprintf("%x", sha256.Sum256(c.Leaf.Raw)) }

// tlsGateway demands a client certificate if it is given a CA for them.
func tlsGateway(t *testing.T, own tls.Certificate, clientCA *tls.Certificate, handler http.Handler) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{own}}
	if clientCA != nil {
		server.TLS.ClientAuth, server.TLS.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		server.TLS.ClientCAs.AddCert(clientCA.Leaf)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func plainGateway(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func forwardTo(server testserver.Server) http.HandlerFunc {
	return forwardOver(http.DefaultTransport, server)
}

func forwardOver(transport http.RoundTripper, server testserver.Server) http.HandlerFunc {
	target, _ := url.Parse(server.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // before the reply starts, which would close it
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}
}

func demandAuthorization(want string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != want {
			http.Error(w, "not "+got, http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

// tunnelTo is a proxy that takes requests for one host to the gateway, so that name is never looked up.
func tunnelTo(t *testing.T, host, gateway, authorization string) string {
	return plainGateway(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != authorization {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if r.Method != http.MethodConnect || r.Host != host || r.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		far, err := net.Dial("tcp", strings.TrimPrefix(gateway, "https://"))
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	})
}

// demandSignature works Signature Version 4 out from the request as it arrived, without the SDK.
// Like Amazon, it quotes the request when it refuses one.
func demandSignature(keyID, secret, token, region string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		_, signed, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
		signed, _, _ = strings.Cut(signed, ",")
		header := r.Header.Clone()
		header.Set("Host", r.Host)
		escape := func(s string) string { return strings.ReplaceAll(s, "+", "%20") }
		lines := []string{r.Method, strings.ReplaceAll(escape(url.QueryEscape(r.URL.EscapedPath())), "%2F", "/"), escape(r.URL.Query().Encode())}
		for name := range strings.SplitSeq(signed, ";") {
			lines = append(lines, name+":"+header.Get(name))
		}
		canonical := strings.Join(append(lines, "", signed, fmt.Sprintf("%x", sha256.Sum256(body))), "\n")

		date := header.Get("X-Amz-Date")
		scope := fmt.Sprintf("%.8s/%s/es/aws4_request", date, region)
		key := []byte("AWS4" + secret)
		for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, scope, sha256.Sum256([]byte(canonical)))) {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(part))
			key = mac.Sum(nil)
		}
		want := fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x", keyID, scope, signed, key)
		if header.Get("Authorization") != want || header.Get("X-Amz-Security-Token") != token {
			http.Error(w, "the signature does not match "+canonical, http.StatusForbidden)
			return
		}
		next(w, r)
	}
}
