package cluster

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"esctl/internal/stored"
)

// DefaultTimeout bounds one request unless Config says otherwise.
const DefaultTimeout = 60 * time.Second

// Config says how to reach a cluster. It holds secrets and certificates themselves, not where to
// find them, so another process that is handed one needs nothing else.
type Config struct {
	URL     string // or a comma list of them, all of one cluster
	CloudID string // instead of URL
	Sniff   bool
	Proxy   string // "" leaves it to HTTPS_PROXY, HTTP_PROXY and NO_PROXY
	Timeout time.Duration
	Expect  stored.Info `json:",omitzero"` // if set, nodes of any other cluster are left out

	Username string
	Password string
	APIKey   string // encoded, or "id:key"
	Token    string
	AWS      AWS

	CA            []byte // PEM
	CAFingerprint string // SHA-256, in hex
	ClientCert    []byte // PEM
	ClientKey     []byte // PEM

	Note func(format string, args ...any) `json:"-"` // optional; told of nodes that are left out
	Log  func(format string, args ...any) `json:"-"` // optional; told of every request
}

// Check finds the mistakes that show without a connection or a secret.
func (config Config) Check() error {
	if _, err := config.URLs(); err != nil {
		return err
	}
	if _, err := parseFingerprint(config.CAFingerprint); err != nil {
		return err
	}
	if _, err := parseProxy(config.Proxy); err != nil {
		return err
	}
	if config.Sniff && (config.CloudID != "" || config.AWS.Region != "") {
		return errors.New("--sniff cannot work on Elastic Cloud or Amazon, whose nodes are behind a load balancer")
	}
	return nil
}

// nextURL is a comma that parts two URLs, unlike one in a password.
var nextURL = regexp.MustCompile(`(?i),\s*(https?://)`)

// URLs are the addresses that config names, with any credentials in them.
func (config Config) URLs() (urls []*url.URL, err error) {
	list := config.URL
	if config.CloudID != "" {
		if list != "" {
			return nil, errors.New("both a URL and a Cloud ID are given; keep one")
		}
		if list, err = decodeCloudID(config.CloudID); err != nil {
			return nil, err
		}
	}
	for raw := range strings.SplitSeq(nextURL.ReplaceAllString(list, "\x00$1"), "\x00") {
		address, err := parseURL(strings.TrimSpace(raw))
		if err != nil {
			return nil, err
		}
		if len(urls) > 0 && address.Scheme != urls[0].Scheme {
			return nil, errors.New("the cluster URLs mix http:// and https://; use one scheme")
		}
		if len(urls) > 0 && address.User != nil && address.User.String() != urls[0].User.String() {
			return nil, errors.New("the cluster URLs hold different credentials; set ESCTL_USERNAME and ESCTL_PASSWORD instead")
		}
		urls = append(urls, address)
	}
	return urls, nil
}

func parseURL(raw string) (*url.URL, error) {
	// The raw text may hold a password, so no message repeats it.
	if !strings.HasPrefix(strings.ToLower(raw), "http://") && !strings.HasPrefix(strings.ToLower(raw), "https://") {
		return nil, errors.New("the cluster URL must start with http:// or https://")
	}
	address, err := url.Parse(raw)
	if err != nil || address.Hostname() == "" || strings.ContainsAny(raw, "?#") || strings.ContainsAny(address.Host+address.Path, "@,") {
		return nil, errors.New("the cluster URL is malformed; write each as https://host:9200, and put a password in ESCTL_PASSWORD")
	}
	address.Path, address.RawPath = strings.TrimRight(address.Path, "/"), strings.TrimRight(address.RawPath, "/")
	return address, nil
}

var cloudDeployment = regexp.MustCompile(`^([\w.-]+)(:\d+)?\$([\w-]+)(:\d+)?(\$|$)`)

// decodeCloudID reads "label:base64(domain[:port]$elasticsearch[:port]$kibana)".
func decodeCloudID(id string) (string, error) {
	encoded := strings.TrimSpace(id[strings.LastIndex(id, ":")+1:])
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	parts := cloudDeployment.FindStringSubmatch(string(decoded))
	if err != nil || parts == nil {
		return "", errors.New("the Cloud ID is malformed; copy it whole from the deployment's page")
	}
	domain, port, name := parts[1], parts[2], parts[3]
	if parts[4] != "" {
		port = parts[4]
	}
	return fmt.Sprintf("https://%s.%s%s", name, domain, port), nil
}

// parseProxy returns nil for "".
func parseProxy(raw string) (*url.URL, error) {
	if raw == "" {
		return nil, nil
	}
	proxy, err := url.Parse(raw)
	if err == nil && proxy.Hostname() != "" && strings.Trim(proxy.Path+proxy.RawQuery+proxy.Fragment, "/") == "" {
		switch proxy.Scheme {
		case "http", "https", "socks5", "socks5h":
			return proxy, nil
		}
	}
	return nil, errors.New("the proxy URL is malformed; write it as http://host:3128 or socks5://host:1080")
}
