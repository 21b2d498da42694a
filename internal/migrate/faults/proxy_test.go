//go:build unix

package faults

import (
	"compress/gzip"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"esctl/internal/dev/testserver"
)

// trigger picks the moment of one request.
type trigger struct {
	request string // a pattern for "METHOD /path"
	body    string // text that it holds
	skip    int    // matching requests to let by first
	acted   bool   // after the server has acted, rather than before
}

func (at trigger) matches(r request) bool {
	return regexp.MustCompile(at.request).MatchString(r.String()) && strings.Contains(r.body, at.body)
}

// heldRequest waits in the proxy until the test has decided what becomes of it.
type heldRequest struct {
	request
	at       trigger
	verdict  chan fault
	answered chan reply // closed without a value if the server never saw it
}

type lateRequest struct {
	request
	overtakers int // how many requests are still to pass it
}

// proxy stands between the server and one esctl process with its guard.
type proxy struct {
	listener    *httptest.Server
	server      testserver.Server
	far         testserver.Server // of the target, if that is on another
	farListener *httptest.Server
	history     *history
	held        chan *heldRequest

	mu       sync.Mutex
	weather  weather
	triggers []trigger // the first to be reached holds its request, and ends the others
	late     []lateRequest
	requests int
	edit     func(r request, answer string) string // optional
	stalled  chan struct{}                         // closed when requests may flow again
}

// newProxy stands before far too, if the target is on another server.
func newProxy(server, far testserver.Server, history *history, weather weather, triggers []trigger) *proxy {
	p := &proxy{server: server, far: far, history: history, weather: weather, triggers: triggers, held: make(chan *heldRequest, 1)}
	p.listener = listenFor(server, func(w http.ResponseWriter, in *http.Request) { p.handle(w, in, false) })
	if far.URL != "" {
		p.farListener = listenFor(far, func(w http.ResponseWriter, in *http.Request) { p.handle(w, in, true) })
	}
	return p
}

func listenFor(server testserver.Server, handler http.HandlerFunc) *httptest.Server {
	listener := httptest.NewUnstartedServer(handler)
	listener.Config.ErrorLog = log.New(io.Discard, "", 0) // a kill cuts handshakes short
	if server.CAFile == "" {
		listener.Start()
	} else {
		listener.StartTLS()
	}
	return listener
}

// env sends esctl through the proxy. To a secured server, esctl must bring TLS and credentials itself.
func (p *proxy) env(t *testing.T) []string {
	env := behind(t, p.listener, p.server).Env()
	if p.farListener != nil {
		env = append(env, behind(t, p.farListener, p.far).TargetEnv()...)
	}
	return env
}

func behind(t *testing.T, listener *httptest.Server, front testserver.Server) testserver.Server {
	if front.URL = listener.URL; front.CAFile != "" {
		front.CAFile = filepath.Join(t.TempDir(), "ca.pem")
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw})
		if err := os.WriteFile(front.CAFile, certificate, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return front
}

// close returns once the server has answered all that was sent, so that nothing lands afterwards.
func (p *proxy) close() {
	p.listener.Close()
	if p.farListener != nil {
		p.farListener.Close()
	}
	p.deliverLate(func(*lateRequest) bool { return true })
}

func (p *proxy) setWeather(weather weather) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.weather = weather
}

// setEditor changes the server's answers, for a state that one healthy node is never in.
func (p *proxy) setEditor(edit func(r request, answer string) string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.edit = edit
}

// cutOff makes every further request fail at once, as if its sender were gone.
func (p *proxy) cutOff() { p.setWeather(func(request) fault { return forbid }) }

// stall keeps every further request waiting, as a frozen machine or a broken network would.
func (p *proxy) stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled = make(chan struct{})
}

// resume delivers all that waited, even what its sender has given up on.
func (p *proxy) resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stalled != nil {
		close(p.stalled)
		p.stalled = nil
	}
}

func (p *proxy) waitOutStall() {
	p.mu.Lock()
	stalled := p.stalled
	p.mu.Unlock()
	if stalled != nil {
		<-stalled
	}
}

func (p *proxy) handle(w http.ResponseWriter, in *http.Request, far bool) {
	var err error
	if in.Header.Get("Content-Encoding") == "gzip" {
		if in.Body, err = gzip.NewReader(in.Body); err != nil {
			return
		}
	}
	body, err := io.ReadAll(in.Body)
	if err != nil {
		return // the sender died
	}
	user, password, _ := in.BasicAuth()
	answer, arrives := p.serve(request{in.Method, in.URL.Path, in.URL.RequestURI(), string(body), user, password, p.far.URL != "", far})
	if !arrives {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.body)
}

func (p *proxy) serve(r request) (answer reply, arrives bool) {
	p.waitOutStall()
	p.deliverLate(func(late *lateRequest) bool { late.overtakers--; return late.overtakers < 0 })
	if held := p.hold(r, false); held != nil {
		defer close(held.answered)
		if <-held.verdict != pass {
			return reply{}, false
		}
		answer = p.forward(r)
		held.answered <- answer
		return answer, true
	}

	chosen := p.draw(r)
	p.history.countFault(chosen)
	if canned, found := cannedReplies[chosen]; found {
		return canned, true
	}
	switch chosen {
	case dropBefore, arriveLate:
		return reply{}, false
	case rejectItems:
		return rejectSomeItems(r, p.forward), true
	}
	answer = p.forward(r)
	if held := p.hold(r, true); held != nil {
		held.answered <- answer
		chosen = <-held.verdict
	}
	return answer, chosen == pass
}

func (p *proxy) forward(r request) reply {
	server := p.server
	if r.far {
		server = p.far
	}
	if r.across && (r.user != server.User || r.password != server.Password) {
		p.history.count(foreignCredentials)
	}
	asSender := testserver.Server{URL: server.URL, CAFile: server.CAFile, User: r.user, Password: r.password}
	status, body, err := asSender.Try(r.method, r.uri, r.body)
	if err != nil {
		return reply{status: http.StatusBadGateway}
	}
	p.history.noteServed(r, status)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.edit != nil {
		body = p.edit(r, body)
	}
	return reply{status, body}
}

// hold hands the request to the test, if a trigger picks it.
func (p *proxy) hold(r request, acted bool) *heldRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, at := range p.triggers {
		if at.acted != acted || !at.matches(r) {
			continue
		}
		if p.triggers[i].skip--; at.skip == 0 {
			held := &heldRequest{request: r, at: at, verdict: make(chan fault, 1), answered: make(chan reply, 1)}
			p.triggers = nil
			p.held <- held
			return held
		}
	}
	return nil
}

func (p *proxy) draw(r request) fault {
	const mostOvertakers = 24
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	chosen := p.weather(r)
	if chosen == arriveLate {
		p.late = append(p.late, lateRequest{r, 1 + p.requests%mostOvertakers})
	}
	return chosen
}

func (p *proxy) deliverLate(isDue func(*lateRequest) bool) {
	var due, waiting []lateRequest
	p.mu.Lock()
	for _, late := range p.late {
		if isDue(&late) {
			due = append(due, late)
		} else {
			waiting = append(waiting, late)
		}
	}
	p.late = waiting
	p.mu.Unlock()
	for _, late := range due {
		p.history.noteLate(late.request)
		p.forward(late.request)
	}
}
