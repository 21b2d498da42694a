// Package cluster is the only package that speaks HTTP. It hides the connection, retries and the
// differences between Elasticsearch and OpenSearch behind typed calls.
package cluster

import (
	"cmp"
	"context"
	"strings"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// Client makes typed calls to one cluster. It is safe for concurrent use.
type Client struct {
	Info stored.Info

	config      Config
	credentials credentials
	pool        *pool
	address     string
	timeout     time.Duration
	retry       Retry
	where       *jsontree.Node
	compressed  bool
}

// Connect reaches the cluster and finds out which engine it runs.
func Connect(ctx context.Context, config Config) (*Client, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	urls, _ := config.URLs() // checked above
	if user := urls[0].User; user != nil && config.Username == "" {
		config.Username = user.Username()
		if password, ok := user.Password(); ok {
			config.Password = password
		}
	}
	credentials, err := newCredentials(ctx, config)
	if err != nil {
		return nil, err
	}
	nodes, err := newNodes(config, urls)
	if err != nil {
		return nil, err
	}
	c := &Client{
		config:      config,
		credentials: credentials,
		pool:        &pool{nodes: nodes},
		address:     nodes[0].address,
		timeout:     cmp.Or(config.Timeout, DefaultTimeout),
		retry:       Retry{Patience: time.Second},
	}
	if err := c.Persist(ctx, func() (err error) {
		c.Info, err = c.greetAll(ctx, nodes, config.Expect)
		return err
	}); err != nil {
		return nil, err
	}
	if c.Info.Engine == disguised {
		c.unmask(ctx)
	}
	if config.Sniff {
		if err := c.sniff(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Address is the cluster's first URL, without credentials.
func (c *Client) Address() string { return c.address }

// WithoutAddresses rewords a message about any of the cluster's nodes so that it can be shared.
func (c *Client) WithoutAddresses(message string) string {
	for _, n := range c.pool.all() {
		message = strings.ReplaceAll(message, n.address, "the cluster")
	}
	return message
}

// Config lets another process connect as this client has, without asking anyone for a secret. It
// lists the nodes that were discovered, since those that were given may be gone by then.
func (c *Client) Config() Config {
	var addresses []string
	for _, n := range c.pool.all() {
		addresses = append(addresses, n.address)
	}
	config := c.config
	config.URL, config.CloudID, config.Sniff, config.Expect = strings.Join(addresses, ","), "", false, c.Info
	if signer, ok := c.credentials.(*awsSigner); ok {
		config.AWS = signer.current()
	}
	return config
}

func (c *Client) note(format string, args ...any) {
	if c.config.Note != nil {
		c.config.Note(format, args...)
	}
}
