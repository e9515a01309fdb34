package upstream

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func newClient(t *testing.T, opts Options) *Client {
	t.Helper()
	c, err := NewClient(opts)
	Must(t, err)
	t.Cleanup(c.Close)
	return c
}

func newCall(method, address string) Call {
	u, _ := url.Parse(address)
	request := &aura.Request{Method: method, URL: u, Header: http.Header{"Idempotency-Key": {"1"}}}
	if method != http.MethodGet {
		request.Body = []byte("{}")
	}
	return Call{Request: request, Base: u, Follow: true}
}

func send(ctx context.Context, t *testing.T, c *Client, call Call) (*Reply, *Error) {
	t.Helper()
	reply, err := c.Do(ctx, call)
	if reply != nil {
		t.Cleanup(reply.Release)
	}
	fault, _ := errors.AsType[*Error](err)
	return reply, fault
}

func do(t *testing.T, c *Client, method, address string) (*Reply, *Error) {
	t.Helper()
	return send(t.Context(), t, c, newCall(method, address))
}

// pipeClient returns a client whose every request reaches handler with no socket, so that it can run on synctest's clock.
func pipeClient(t *testing.T, handler http.HandlerFunc) *Client {
	listener := make(Pipes)
	c := newClient(t, Options{Dial: listener.Dial})
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return c
}

const piped = "http://localhost/"

func TestRedirects(t *testing.T) {
	site, api, stranger := NewSite(t, ""), NewSite(t, ""), NewSite(t, "")
	c := newClient(t, Options{APIOrigins: []string{api.URL}})
	for _, want := range []struct {
		method, to   string
		status, ends int
	}{
		{"GET", "/end", 302, 200}, {"GET", api.URL, 301, 200}, {"GET", stranger.URL, 302, 302}, {"GET", "/users/sign_in", 302, 302},
		{"POST", "/end", 307, 200}, {"POST", "/end", 303, 303}, {"POST", stranger.URL, 308, 308},
	} {
		site.Handle("/start", Respond(want.status, "", "Location", want.to))
		reply, _ := do(t, c, want.method, site.URL+"/start")
		Equal(t, reply.Status, want.ends)
	}
	Equal(t, site.Hits("/end")[1].Body, "{}")
	Equal(t, len(stranger.Hits("")), 0)

	site.Handle("/loop", Respond(302, "", "Location", "/loop"))
	_, _ = do(t, c, "GET", site.URL+"/loop")
	Equal(t, len(site.Hits("/loop")), 1+MaxRedirects)
}

// Left to itself, net/http sends these again when a reused connection dies.
func TestNothingIsSentTwice(t *testing.T) {
	for _, method := range []string{"GET", "POST"} {
		site, c := NewSite(t, ""), newClient(t, Options{})
		site.Handle("/drop", Drop)
		_, _ = do(t, c, "GET", site.URL)
		_, fault := do(t, c, method, site.URL+"/drop")
		Equal(t, fault.Sent && fault.Lost, true)
		Equal(t, len(site.Hits("/drop")), 1)
	}
}

func TestFaultsSayWhetherTheSiteCanHaveSeenTheRequest(t *testing.T) {
	site, c := NewSite(t, ""), newClient(t, Options{Timeout: 500 * time.Millisecond})
	_, fault := do(t, c, "POST", "http://"+FreeAddress(t))
	Equal(t, fault.Sent, false)

	site.Handle("/", Stall)
	_, fault = do(t, c, "POST", site.URL)
	Equal(t, fault.Sent, true)
	Contains(t, fault, "timeout of 500ms")
}

func TestWhoseTimeRanOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := pipeClient(t, Stall)
		for deadline, want := range map[time.Duration]error{time.Second: context.DeadlineExceeded, time.Hour: ErrTimeout} {
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			_, fault := send(ctx, t, c, newCall("GET", piped))
			cancel()
			Equal(t, errors.Is(fault, want), true)
			Equal(t, strings.Contains(fault.Error(), "timeout of 30s"), deadline == time.Hour)
		}
	})
}

func TestLocationsAsSitesWriteThem(t *testing.T) {
	site, c := NewSite(t, ""), newClient(t, Options{})
	for location, want := range map[string]string{
		"/a b?q=two words": "/a%20b?q=two%20words", "/é?q=é&r=%C3%A9": "/%C3%A9?q=%C3%A9&r=%C3%A9",
		"/100%?x=5%2": "/100%25?x=5%252", "/a%2Fb c": "/a%2Fb%20c", "end?a[]=1": "/end?a[]=1",
	} {
		site.Handle("/start", Respond(302, "", "Location", location))
		reply, _ := do(t, c, "GET", site.URL+"/start")
		Equal(t, []string{reply.URL.String(), site.Hits("")[len(site.Hits(""))-1].URI}, []string{site.URL + want, want})
	}
}

func TestAMovedPageIsNoSignInPage(t *testing.T) {
	for _, c := range []struct {
		from, to string
		status   int
		signIn   bool
	}{
		{"/login/history", "/login/history/", 301, false}, {"/login/history", "/v2/login/history", 302, false},
		{"/history", "/login/log", 301, false}, {"/login", "/login/", 301, false}, {"/login", "/v2/sign-in", 307, false},
		{"/login/history", "/login", 302, true}, {"/login/history", "/login", 307, true}, {"/login/history", "/login/sso", 302, true},
		{"/me", "/login", 301, true}, {"/me", "/login/oauth/authorize", 307, true}, {"/login", "/login", 303, true},
	} {
		if leadsToSignIn(&url.URL{Path: c.from}, &url.URL{Path: c.to}, c.status) != c.signIn {
			t.Errorf("%+v is wrong", c)
		}
	}
}

func TestOnlyStateFromASharedCacheIsIgnored(t *testing.T) {
	site, c := NewSite(t, ""), newClient(t, Options{})
	for headers, want := range map[string]string{
		"Age|0": "mine", "Age|0|X-Cache|Miss from cloudfront": "mine", "Age|10": "", "Age|0|Cache-Status|cdn; hit": "",
	} {
		site.Handle("/", Respond(200, "", append(strings.Split(headers, "|"), aura.StateHeader, "mine")...))
		reply, _ := do(t, c, "GET", site.URL)
		Equal(t, reply.State, want)
	}
}

func TestNewRequestIsWhatDoSends(t *testing.T) {
	site := NewSite(t, "")
	c := newClient(t, Options{UserAgent: "test",
		Headers: map[string]string{"Cookie": "b=2", "X-Key": "the config's", "Content-Type": "application/vnd.api+json"}})
	call := newCall("POST", site.URL)
	call.Request.Header, call.Credentials = http.Header{"Content-Type": {"text/csv"}}, http.Header{"Cookie": {"a=1"}, "X-Key": {"mine"}}
	request, err := c.NewRequest(t.Context(), call)
	Must(t, err)
	Equal(t, request.Header, http.Header{"Cookie": {"a=1; b=2"}, "X-Key": {"mine"}, "Content-Type": {"text/csv"}, "User-Agent": {"test"}})
	Equal(t, len(site.Hits("")), 0)
	_, _ = send(t.Context(), t, c, call)
	for name, want := range request.Header {
		Equal(t, site.Hits("")[0].Header[name], want)
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestMiddlewareWrapsEachHop(t *testing.T) {
	site := NewSite(t, "")
	site.Handle("/start", Respond(302, "", "Location", "/end"))
	ctx := WithMiddleware(t.Context(), func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(r *http.Request) (*http.Response, error) {
			r.Header.Add("Traceparent", r.URL.Path)
			return next.RoundTrip(r)
		})
	})
	_, _ = send(ctx, t, newClient(t, Options{}), newCall("GET", site.URL+"/start"))
	for _, path := range []string{"/start", "/end"} {
		Equal(t, site.Hits(path)[0].Header["Traceparent"], []string{path})
	}
}

func TestTLS(t *testing.T) {
	site := httptest.NewUnstartedServer(Respond(200, ""))
	site.TLS, site.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	site.StartTLS()
	defer site.Close()
	private, err := x509.MarshalPKCS8PrivateKey(site.TLS.Certificates[0].PrivateKey)
	Must(t, err)
	cert, key := WritePEM(t, "CERTIFICATE", site.Certificate().Raw), WritePEM(t, "PRIVATE KEY", private)

	_, fault := do(t, newClient(t, Options{}), "GET", site.URL)
	Contains(t, fault, "certificate", "tls.ca")
	Equal(t, fault.Lost, false)
	_, fault = do(t, newClient(t, Options{CA: cert}), "GET", site.URL)
	Equal(t, fault != nil, true)
	_, fault = do(t, newClient(t, Options{CA: cert, Cert: cert, Key: key}), "GET", site.URL)
	Equal(t, fault, nil)
	_, err = NewClient(Options{CA: key})
	Contains(t, err, "holds no PEM certificate")
}
