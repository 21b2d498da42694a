package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"esctl/internal/stored"
)

const (
	// recheckAfter is the pause between greetings to a node that is down.
	recheckAfter = 5 * time.Second
	// stragglerWait is how long a start waits for the other nodes once one has answered.
	stragglerWait = time.Second
)

// node is one address of the cluster. It is up from the time it answers a greeting as a member of
// the cluster until a request to it fails.
type node struct {
	url       url.URL
	address   string // the URL without credentials
	transport *http.Transport

	mu      sync.Mutex
	up      bool
	recheck time.Time
}

func newNodes(config Config, urls []*url.URL) (nodes []*node, err error) {
	for _, address := range urls {
		n := &node{url: *address}
		n.url.User = nil
		n.address = n.url.String()
		if n.transport, err = newTransport(config, address.Hostname()); err != nil {
			return nil, err
		}
		n.setUp(false)
		nodes = append(nodes, n)
	}
	return nodes, nil
}

func (n *node) setUp(up bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.up, n.recheck = up, time.Now().Add(recheckAfter)
}

// status says to only one caller that a node that is down is due for a greeting.
func (n *node) status() (up, due bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if due = !n.up && time.Now().After(n.recheck); due {
		n.recheck = time.Now().Add(recheckAfter)
	}
	return n.up, due
}

// pool is the nodes that requests go to in turn.
type pool struct {
	nodes   []*node
	standby []*node // used only while none of nodes is up

	mu   sync.Mutex
	turn int
}

func (p *pool) all() []*node { return slices.Concat(p.nodes, p.standby) }

func (p *pool) single() bool { return len(p.nodes)+len(p.standby) == 1 }

// inTurn orders the nodes for one request, and lists those that are due for a greeting.
func (p *pool) inTurn() (up, down, due []*node) {
	rotating := 0
	for i, n := range p.all() {
		isUp, isDue := n.status()
		if isDue {
			due = append(due, n)
		}
		if !isUp {
			down = append(down, n)
			continue
		}
		if up = append(up, n); i < len(p.nodes) {
			rotating++
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.turn++
	first := p.turn % max(rotating, 1)
	return slices.Concat(up[first:rotating], up[:first], up[rotating:]), down, due
}

// onSomeNode calls send with one node after another until one may have received the request. Going
// on is safe for any request, even one that must not be repeated, since no server has seen it yet.
// What happens after a later failure is for the retry policy to say.
func (c *Client) onSomeNode(ctx context.Context, send func(*node) (sent bool, err error)) (err error) {
	if c.pool.single() {
		_, err = send(c.pool.nodes[0])
		return err
	}
	up, down, due := c.pool.inTurn()
	for _, n := range due { // in the background, so that no request waits on a dead host
		greeter := *c // sniffing may replace the pool meanwhile
		go func() { _ = greeter.greet(context.WithoutCancel(ctx), n) }()
	}
	var transientErr error
	for i, n := range slices.Concat(up, down) {
		sent := false
		if err = nil; i >= len(up) {
			err = c.greet(ctx, n)
		}
		if err == nil {
			sent, err = send(n)
		}
		if sent || ctx.Err() != nil {
			return err
		}
		if IsTransient(err) {
			transientErr = err
		}
	}
	return cmp.Or(transientErr, err) // while one node may come back, there is a point in waiting
}

func otherCluster(n *node, found, expected stored.Info) error {
	return fmt.Errorf("%s is in the cluster %s (%s), not %s (%s)", n.address, found.Name, found.UUID, expected.Name, expected.UUID)
}

// greet asks a node who it is, and marks it up if it is in this cluster.
func (c *Client) greet(ctx context.Context, n *node) error {
	info, err := c.identify(ctx, n)
	if err == nil && info.UUID != c.Info.UUID {
		err = otherCluster(n, info, c.Info)
	}
	n.setUp(err == nil)
	return err
}

// greetAll greets nodes at once, and succeeds if any answers. With no cluster expected, they must
// agree on one: requests that went to two clusters in turn would corrupt both.
func (c *Client) greetAll(ctx context.Context, nodes []*node, expected stored.Info) (stored.Info, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	infos, errs := make([]stored.Info, len(nodes)), make([]error, len(nodes))
	var greetings sync.WaitGroup
	for i, n := range nodes {
		greetings.Go(func() {
			if infos[i], errs[i] = c.identify(ctx, n); errs[i] == nil {
				time.AfterFunc(stragglerWait, cancel)
			}
		})
	}
	greetings.Wait()

	found := expected
	for i, n := range nodes {
		if errs[i] == nil {
			if found = cmp.Or(found, infos[i]); infos[i].UUID != found.UUID {
				errs[i] = otherCluster(n, infos[i], found)
				if expected == (stored.Info{}) {
					return stored.Info{}, fmt.Errorf("the URLs must all lead to one cluster, but %w", errs[i])
				}
			}
		}
		n.setUp(errs[i] == nil)
	}
	if !slices.Contains(errs, nil) {
		if len(nodes) > 1 {
			return stored.Info{}, fmt.Errorf("none of the %d URLs works; the first: %w", len(nodes), errs[0])
		}
		return stored.Info{}, errs[0]
	}
	for i, err := range errs {
		if errors.Is(err, context.Canceled) {
			c.note("Leaving a node out for now: %s is slow to answer", nodes[i].address)
		} else if err != nil {
			c.note("Leaving a node out for now: %v", err)
		}
	}
	return found, nil
}
