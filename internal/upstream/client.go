// Package upstream is all of the bridge's traffic with a site: guarded HTTP
// requests, and a manifest that is kept fresh.
package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	defaultTimeout = 30 * time.Second
	// Node's servers close an idle connection after 5 s. A write that crosses
	// with that closing has an unknown outcome, so this side closes first.
	idleTimeout = 4 * time.Second
)

// errResend stops the transport from sending a request a second time.
var errResend = errors.New("the connection closed before a reply came")

// Options are a site's settings for HTTP.
type Options struct {
	// Headers go with every request to an allowed origin.
	Headers map[string]string
	// APIOrigins are allowed beside the site's own.
	APIOrigins []string
	// Timeout bounds a request, with its redirects and its body. Zero is 30 s.
	Timeout time.Duration
	// CA, Cert and Key are paths of PEM files, or empty.
	CA, Cert, Key string
	UserAgent     string
}

// Client talks to one site.
type Client struct {
	transport  *http.Transport
	headers    http.Header
	userAgent  []string
	apiOrigins []string
	timeout    time.Duration
}

// NewClient checks the options and reads the files that they name.
func NewClient(opts Options) (*Client, error) {
	c := &Client{headers: http.Header{}, userAgent: []string{opts.UserAgent}, timeout: cmp.Or(opts.Timeout, defaultTimeout)}
	for name, value := range opts.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("headers: %q has a character that HTTP does not allow, in its name or its value", name)
		}
		c.headers.Set(name, value)
	}
	for _, typed := range opts.APIOrigins {
		u, err := ParseURL(typed)
		if err != nil {
			return nil, fmt.Errorf("api_origins: %w", err)
		}
		c.apiOrigins = append(c.apiOrigins, Origin(u))
	}
	config, err := tlsConfig(opts)
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	c.transport = &http.Transport{
		Proxy:                  proxyUnlessResent,
		DialContext:            (&net.Dialer{KeepAlive: 30 * time.Second, Timeout: c.timeout}).DialContext,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    c.timeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    256,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: 1 << 20,
	}
	return c, nil
}

func tlsConfig(opts Options) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if opts.CA != "" {
		pem, err := os.ReadFile(opts.CA)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", opts.CA)
		}
	}
	if opts.Cert != "" || opts.Key != "" {
		pair, err := tls.LoadX509KeyPair(opts.Cert, cmp.Or(opts.Key, opts.Cert))
		if err != nil {
			return nil, fmt.Errorf("cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Allows reports whether a request may go to u, for a site at base.
func (c *Client) Allows(base, u *url.URL) bool {
	return u.User == nil && (u.Scheme == base.Scheme && host(u) == host(base) || slices.Contains(c.apiOrigins, Origin(u)))
}

// sentKey holds, in a request's context, whether any of it has been written.
type sentKey struct{}

// proxyUnlessResent picks the proxy from the environment. When a reused
// connection dies, the transport sends a GET again by itself, and a write too
// if it has an Idempotency-Key. It offers no switch for that, but it asks for
// the proxy before each try, so this is where a second one is stopped.
func proxyUnlessResent(r *http.Request) (*url.URL, error) {
	if sent, ok := r.Context().Value(sentKey{}).(*atomic.Bool); ok && sent.Load() {
		return nil, errResend
	}
	return http.ProxyFromEnvironment(r)
}

// roundTrip sends a request at most once. sent is false only if the site cannot have seen it.
// HTTP/2 tries again on its other connections without asking for the proxy, and only abort stops that.
func (c *Client) roundTrip(r *http.Request, abort context.CancelCauseFunc) (response *http.Response, sent bool, err error) {
	wrote := new(atomic.Bool)
	trace := &httptrace.ClientTrace{
		WroteHeaders: func() { wrote.Store(true) },
		GetConn: func(string) {
			if wrote.Load() {
				abort(errResend)
			}
		},
	}
	response, err = c.transport.RoundTrip(r.WithContext(httptrace.WithClientTrace(context.WithValue(r.Context(), sentKey{}, wrote), trace)))
	return response, err == nil || wrote.Load(), err
}

// Error is a request that got no whole reply.
type Error struct {
	// Sent is false only if the site cannot have seen the request.
	Sent bool
	// Lost is set if the connection failed, so that another try might do better.
	Lost  bool
	Cause error
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

func (c *Client) fault(ctx context.Context, sent bool, err error) *Error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	record, _ := errors.AsType[tls.RecordHeaderError](err)
	notTLS := string(record.RecordHeader[:]) == "HTTP/" && !sent
	switch {
	case errors.Is(context.Cause(ctx), errResend):
		err = errResend
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &Error{Sent: sent, Cause: fmt.Errorf("no reply within the timeout of %v", c.timeout)}
	case ctx.Err() != nil:
		return &Error{Sent: sent, Cause: errors.New("the call was cancelled")}
	case notTLS:
		return &Error{Cause: errors.New("the server does not speak https; if it is meant not to, start its URL with http://")}
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		err = errResend
	}
	return &Error{Sent: sent, Lost: !untrusted && !errors.Is(err, ErrTooLarge), Cause: err}
}
