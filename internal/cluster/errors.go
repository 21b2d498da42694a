package cluster

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"esctl/internal/stored"
)

// Error is a reply with a failing status.
type Error struct {
	Status  int
	Type    string // the engine's exception, such as index_not_found_exception
	Message string
}

func (e *Error) Error() string { return e.Message }

// HasStatus reports whether err is a reply with one of the statuses.
func HasStatus(err error, statuses ...int) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(statuses, reply.Status)
}

// IsRefused reports whether the cluster has understood a change and will not make it. Some versions say that with a 500.
func IsRefused(err error) bool {
	return HasStatus(err, http.StatusBadRequest, http.StatusInternalServerError) && !IsTransient(err)
}

// Reason is the engine's own words in a failure, without the call that failed.
func Reason(err error) string {
	if _, reason, found := strings.Cut(err.Error(), "): "); found {
		return reason
	}
	return err.Error()
}

// IsNotFound reports whether what a call named does not exist.
func IsNotFound(err error) bool { return HasStatus(err, http.StatusNotFound) && !IsTransient(err) }

// IsUnauthorized reports whether the cluster wants other credentials.
func IsUnauthorized(err error) bool { return HasStatus(err, http.StatusUnauthorized) }

// IsOverloaded reports whether the cluster refused work because it has too much.
func IsOverloaded(err error) bool { return HasStatus(err, http.StatusTooManyRequests) }

// IsTimeout reports whether a request got no reply in time.
func IsTimeout(err error) bool {
	passing, ok := errors.AsType[*transientError](err)
	return ok && passing.timeout
}

// IsTransient reports whether the same call may succeed later.
func IsTransient(err error) bool {
	if reply, ok := errors.AsType[*Error](err); ok {
		return transientStatus(reply.Status, reply.Type)
	}
	_, ok := errors.AsType[*transientError](err)
	return ok
}

func transientStatus(status int, exception string) bool {
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	case http.StatusNotFound: // a search's context expired, or its shard moved, between its phases
		return exception == "search_phase_execution_exception" || exception == "search_context_missing_exception"
	case http.StatusInternalServerError: // what a node that is leaving the cluster causes
		return strings.HasPrefix(exception, "node_") || exception == "search_phase_execution_exception" ||
			strings.HasSuffix(exception, "transport_exception")
	}
	return false
}

type transientError struct {
	message string
	timeout bool
}

func (e *transientError) Error() string { return e.message }

func transient(format string, args ...any) error {
	return &transientError{message: fmt.Sprintf(format, args...)}
}

func (c *Client) connectionError(n *node, err error) error {
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown && c.config.CAFingerprint == "" {
			return fmt.Errorf("cannot trust %s: %w; name its CA with --ca-file or --ca-fingerprint", n.address, certificate.Err)
		}
		return fmt.Errorf("cannot trust %s: %w", n.address, certificate.Err)
	}
	if status, ok := errors.AsType[tunnelError](err); ok {
		if status >= http.StatusInternalServerError {
			return transient("the proxy cannot reach %s: %v", n.address, status)
		}
		return fmt.Errorf("the proxy refuses to connect to %s: %w", n.address, status)
	}
	operation, _ := errors.AsType[*net.OpError](err)
	during := func(step string) bool { return operation != nil && operation.Op == step }
	network, _ := errors.AsType[net.Error](err)
	_, plainText := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case during("proxyconnect"):
		return transient("cannot reach the proxy for %s: %v", n.address, operation.Err)
	case plainText:
		return fmt.Errorf("%s does not speak TLS; try http:// instead of https://", n.address)
	case during("remote error") && (strings.Contains(err.Error(), "certificate") || c.Info == stored.Info{}):
		return fmt.Errorf("%s refuses the connection (%w); if it wants a client certificate, check --client-cert and --client-key", n.address, operation.Err)
	case network != nil && network.Timeout():
		return &transientError{fmt.Sprintf("%s did not answer in time; check the URL, or raise --timeout (now %s)", n.address, c.timeout), true}
	case during("dial"):
		return transient("cannot reach %s: %v; check the URL and that the cluster is up", n.address, operation.Err)
	case c.Info == stored.Info{} && n.url.Scheme == "http":
		return transient("%s closed the connection without an answer; if it uses TLS, try https://", n.address)
	}
	return transient("lost the connection to %s: %s", n.address, c.redact(err.Error()))
}

// amazonThrottling is how Amazon's domains say 429, with the status 403, when their heap is nearly full.
const amazonThrottling = "Request throttled due to too many requests"

func (c *Client) responseError(n *node, request *http.Request, response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // the status alone still says enough
	var reply struct {
		Error stored.Cause `json:"error"`
	}
	var reason string
	if decode(body, &reply) == nil {
		reason = reply.Error.String()
	}
	if reason == "" && !strings.HasPrefix(strings.TrimSpace(string(body)), "<") {
		reason = string(body)
	}
	reason = fmt.Sprintf("%.600s", strings.Join(strings.Fields(c.redact(reason)), " "))
	reason = cmp.Or(reason, http.StatusText(response.StatusCode))

	e := &Error{Status: response.StatusCode, Type: reply.Error.Type}
	call := fmt.Sprintf("%s %.80s", request.Method, request.URL.Path)
	switch {
	case e.Status == http.StatusUnauthorized:
		e.Message = fmt.Sprintf("%s refuses %s (401)", n.address, c.credentials)
	case e.Type == "" && strings.Contains(reason, amazonThrottling):
		e.Message, e.Status = fmt.Sprintf("%s was throttled (%d): %s", call, e.Status, reason), http.StatusTooManyRequests
	case e.Status == http.StatusProxyAuthRequired:
		e.Message = "the proxy wants credentials (407); put them in its URL"
	case e.Status == http.StatusForbidden:
		e.Message = fmt.Sprintf("%s is forbidden (403): %s", call, reason)
	case e.Status < http.StatusBadRequest:
		e.Message = fmt.Sprintf("%s redirects (%d); give the cluster's own URL", n.address, e.Status)
	case e.Type == "index_not_found_exception" && reply.Error.Index != "":
		e.Message = fmt.Sprintf("no index, alias or data stream is named %q", reply.Error.Index)
	case strings.Contains(string(body), "HTTPS") && e.Status == http.StatusBadRequest && e.Type == "":
		e.Message = n.address + " expects TLS; try https:// instead of http://"
	default:
		e.Message = fmt.Sprintf("%s failed (%d): %s", call, e.Status, reason)
	}
	return e
}

// partial is the error for a reply that some shards are missing from.
func partial(s stored.ShardSummary) error {
	if len(s.Failures) == 0 {
		return transient("only %d of %d shards answered", s.Successful, s.Total)
	}
	first := s.Failures[0]
	return transient("only %d of %d shards answered; shard %d of %s: %s", s.Successful, s.Total, first.Shard, first.Index, first.Reason)
}
