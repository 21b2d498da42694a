package moves

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

// writer changes documents through the alias, on whichever cluster takes them, and keeps its own list.
type writer struct {
	move
	vectorField string // "" for none
	stored      map[string]string
}

// during keeps writing from before work begins until after it has ended.
func (w *writer) during(work func()) {
	stop, stopped, begun := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		random := rand.New(rand.NewPCG(1, uint64(len(w.stored))))
		w.change(random)
		close(begun)
		for {
			select {
			case <-stop:
				w.change(random)
				return
			case <-time.After(30 * time.Millisecond): // which only leaves the machine some room
				w.change(random)
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	<-begun
	work()
}

func (w *writer) change(random *rand.Rand) {
	id, method, body := fmt.Sprint("w", random.IntN(20)), "DELETE", ""
	path := "/" + w.alias + "/_doc/" + id
	if random.IntN(4) > 0 {
		method, path, body = "PUT", path+"?require_alias=true", fmt.Sprintf(`{"stamp":%d}`, random.Int32())
		if w.vectorField != "" {
			body = fmt.Sprintf(`{%q:%s,%s`, w.vectorField, direction(60+random.IntN(30)), body[1:])
		}
	}
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline) && !w.Failed(); time.Sleep(10 * time.Millisecond) {
		for _, server := range []testserver.Server{w.from, w.to} {
			status, reply, err := server.Try(method, path, body)
			switch {
			case gjson.Get(reply, "result").Exists():
				w.stored[id] = body
				return
			case err != nil || status != 403 && status != 404 && !strings.Contains(reply, "no write index"): // the ways of not serving
				w.Errorf("%s %s: %d %s %v", method, path, status, reply, err)
				return
			}
		}
	}
	if !w.Failed() {
		w.Errorf("neither cluster takes %s %s", method, path)
	}
}

// check compares what a cluster serves with what the writer was told.
func (w *writer) check(server testserver.Server) {
	w.Helper()
	w.send(server, "POST", "/$P/_refresh", "")
	held, want := map[string]string{}, maps.Clone(w.stored)
	for _, hit := range w.send(server, "POST", "/$P/_search", `{"size": 100, "query": {"exists": {"field": "stamp"}}}`).Get("hits.hits").Array() {
		held[hit.Get("_id").Str] = hit.Get("_source").Raw
	}
	if maps.DeleteFunc(want, func(_, body string) bool { return body == "" }); !maps.Equal(held, want) {
		w.Errorf("%s serves %v, but the writer stored %v", server.Release(w.T), held, want)
	}
}
