// Package upstream sends HTTP requests to a site: each at most once, only to the
// site's own origins, and within limits on time and memory.
package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

const (
	defaultTimeout = 30 * time.Second
	// A model thinks for seconds between its calls, and a new connection costs two more round trips.
	readIdleTimeout = 90 * time.Second
	// Node's servers close an idle connection after 5 s. A write that crosses
	// with that closing has an unknown outcome, so this side closes first.
	writeIdleTimeout = 4 * time.Second
	// tlsSessions is how many of a site's hosts can resume a TLS session.
	tlsSessions = 8
)

// Options are a site's settings for HTTP.
type Options struct {
	// Headers go with every request to an allowed origin.
	Headers map[string]string
	// Query does too, and replaces any parameter of the same name.
	Query map[string]string
	// APIOrigins are allowed beside the site's own.
	APIOrigins []string
	// Timeout bounds a request, with its redirects and its body. For a file it bounds a stall. Zero is 30 s.
	Timeout time.Duration
	// CA, Cert and Key are paths of PEM files, or empty.
	CA, Cert, Key string
	UserAgent     string
	// Dial, if set, makes every connection, and no proxy is used.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Client talks to one site.
type Client struct {
	reads      *http.Transport
	writes     *http.Transport // has its own connections, and shares the TLS sessions
	ca         string          // the path of the site's own roots, or empty
	headers    http.Header
	query      url.Values
	userAgent  []string
	apiOrigins []string
	timeout    time.Duration
}

// NewClient checks the options and reads the files that they name.
func NewClient(opts Options) (*Client, error) {
	c := &Client{ca: opts.CA, headers: http.Header{}, userAgent: []string{opts.UserAgent}, timeout: cmp.Or(opts.Timeout, defaultTimeout)}
	for name, value := range opts.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("headers: %q has a character that HTTP does not allow, in its name or its value", name)
		}
		c.headers.Set(name, value)
	}
	c.query = url.Values{}
	for name, value := range opts.Query {
		c.query.Set(name, value)
	}
	for _, typed := range opts.APIOrigins {
		u, err := weburl.Parse(typed)
		if err != nil {
			return nil, fmt.Errorf("api_origins: %w", err)
		}
		c.apiOrigins = append(c.apiOrigins, weburl.Origin(u))
	}
	config, err := tlsConfig(opts)
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	c.reads = c.newTransport(opts, config, readIdleTimeout)
	c.writes = c.newTransport(opts, config, writeIdleTimeout)
	return c, nil
}

func (c *Client) newTransport(opts Options, config *tls.Config, idleTimeout time.Duration) *http.Transport {
	transport := &http.Transport{
		Proxy:                  proxyUnlessResent,
		DialContext:            (&net.Dialer{KeepAlive: 30 * time.Second, Timeout: c.timeout}).DialContext,
		TLSClientConfig:        config.Clone(),
		TLSHandshakeTimeout:    c.timeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    256,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: 1 << 20,
	}
	if opts.Dial != nil {
		transport.DialContext = opts.Dial
		transport.Proxy = nil
	}
	return transport
}

func tlsConfig(opts Options) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(tlsSessions)}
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
func (c *Client) Close() {
	c.reads.CloseIdleConnections()
	c.writes.CloseIdleConnections()
}

// Timeout is the longest that one request may take.
func (c *Client) Timeout() time.Duration { return c.timeout }

// WithHeader returns a client that shares c's connections, and sends one more header as it does those of [Options].
func (c *Client) WithHeader(name, value string) *Client {
	other := *c
	other.headers = c.headers.Clone()
	other.headers.Set(name, value)
	return &other
}

// Transport has the site's TLS and proxy settings. It adds none of the site's headers, and checks no origin.
func (c *Client) Transport() http.RoundTripper { return c.writes }

// Allows reports whether a request may go to u, for a site at base.
func (c *Client) Allows(base, u *url.URL) bool {
	return u.User == nil &&
		(u.Scheme == base.Scheme && weburl.Host(u) == weburl.Host(base) || slices.Contains(c.apiOrigins, weburl.Origin(u)))
}

// withQuery returns a copy of a URL with the site's configured query.
func (c *Client) withQuery(u url.URL) *url.URL {
	if len(c.query) > 0 {
		u.RawQuery = strings.TrimPrefix(weburl.WithoutParameters(u.RawQuery, c.query.Has)+"&"+c.query.Encode(), "&")
	}
	return &u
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

// delivery is what is known of a request's way.
type delivery struct {
	// sent is false only if the site cannot have seen it.
	sent bool
	peer net.Addr
}

// roundTrip sends a request at most once.
// HTTP/2 tries again on its other connections without asking for the proxy, and only abort stops that.
func roundTrip(over *http.Transport, r *http.Request, abort context.CancelCauseFunc) (response *http.Response, d delivery, err error) {
	wrote := new(atomic.Bool)
	trace := &httptrace.ClientTrace{
		GotConn:      func(got httptrace.GotConnInfo) { d.peer = got.Conn.RemoteAddr() },
		WroteHeaders: func() { wrote.Store(true) },
		GetConn: func(string) {
			if wrote.Load() {
				abort(errResend)
			}
		},
	}
	ctx := httptrace.WithClientTrace(context.WithValue(r.Context(), sentKey{}, wrote), trace)
	transport := http.RoundTripper(over)
	if wrap, ok := ctx.Value(middlewareKey{}).(Middleware); ok {
		transport = wrap(transport)
	}
	response, err = transport.RoundTrip(r.WithContext(ctx))
	d.sent = err == nil || wrote.Load()
	if err != nil && d.sent { // the other idle connections are as likely to be dead, and a retry would meet them
		over.CloseIdleConnections()
	}
	return response, d, err
}

// Middleware wraps a round trip. It may change the request's headers in place, and must pass on a context made from the request's.
type Middleware func(next http.RoundTripper) http.RoundTripper

type middlewareKey struct{}

// WithMiddleware returns a context in which each round trip of [Client.Do], redirects included, goes through wrap.
func WithMiddleware(ctx context.Context, wrap Middleware) context.Context {
	return context.WithValue(ctx, middlewareKey{}, wrap)
}
