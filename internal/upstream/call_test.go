package upstream

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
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

func do(t *testing.T, c *Client, method, address string) (*Reply, *Error) {
	t.Helper()
	u, _ := url.Parse(address)
	request := &aura.Request{Method: method, URL: u, Header: http.Header{"Idempotency-Key": {"1"}}}
	if method != http.MethodGet {
		request.Body = []byte("{}")
	}
	reply, err := c.Do(t.Context(), Call{Request: request, Base: u, Follow: true})
	if reply != nil {
		t.Cleanup(reply.Release)
	}
	fault, _ := errors.AsType[*Error](err)
	return reply, fault
}

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"blog.example":                                "https://blog.example blog",
		"localhost:3000/":                             "http://localhost:3000 localhost_3000",
		"[::1]:8080":                                  "http://[::1]:8080 localhost_8080",
		"HTTPS://WWW.Shop.Acme.example:443/":          "https://www.shop.acme.example shop_acme",
		"blog.example/.well-known/aura.json":          "https://blog.example blog",
		"blog.example/posts/3?from=http://x.test#top": "https://blog.example/posts/3 blog",
	} {
		u, err := ParseURL(" " + typed + "\n")
		Must(t, err)
		Equal(t, u.String()+" "+Name(u), want)
	}
	for typed, want := range map[string]string{"ftp://blog.example": "not an http",
		"": "not a site's address", "https://me:hunter2@blog.example": "must not hold"} {
		_, err := ParseURL(typed)
		Contains(t, err, want)
		Lacks(t, err, "hunter2")
	}
}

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
	Equal(t, len(site.Hits("/loop")), 1+maxRedirects)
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

func TestEndlessAndInflatingBodiesAreCutOff(t *testing.T) {
	site, c := NewSite(t, ""), newClient(t, Options{})
	flood := func(w io.Writer) {
		for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}
	site.Handle("/endless", func(w http.ResponseWriter, _ *http.Request) { flood(w) })
	site.Handle("/declared", Respond(200, "", "Content-Length", "99999999999"))
	site.Handle("/inflating", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		flood(packer)
	})
	for _, path := range []string{"/endless", "/declared", "/inflating"} {
		_, fault := do(t, c, "GET", site.URL+path)
		Contains(t, fault, "limit of 32 MiB")
		Equal(t, inFlight.Load(), 0)
	}
}

func TestLargeRepliesShareOneBudgetThatSmallOnesDoNotNeed(t *testing.T) {
	site, c := NewSite(t, ""), newClient(t, Options{})
	site.Handle("/large", Respond(200, strings.Repeat("x", 1<<20)))
	inFlight.Add(maxInFlight)
	defer inFlight.Add(-maxInFlight)
	_, fault := do(t, c, "GET", site.URL+"/large")
	Contains(t, fault, "512 MiB in all")
	_, fault = do(t, c, "GET", site.URL+"/small")
	Equal(t, fault, nil)
}

func TestStateFromASharedCacheIsIgnored(t *testing.T) {
	site := NewSite(t, "")
	site.Handle("/", Respond(200, "", aura.StateHeader, "someone else's", "Age", "0"))
	reply, _ := do(t, newClient(t, Options{}), "GET", site.URL)
	Equal(t, reply.State, "")
}

func TestTLS(t *testing.T) {
	site := httptest.NewUnstartedServer(Respond(200, ""))
	site.TLS, site.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	site.StartTLS()
	defer site.Close()
	private, err := x509.MarshalPKCS8PrivateKey(site.TLS.Certificates[0].PrivateKey)
	Must(t, err)
	save := func(kind string, der []byte) string {
		return WriteText(t, filepath.Join(t.TempDir(), "file.pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	cert, key := save("CERTIFICATE", site.Certificate().Raw), save("PRIVATE KEY", private)

	_, fault := do(t, newClient(t, Options{}), "GET", site.URL)
	Contains(t, fault, "certificate")
	Equal(t, fault.Lost, false)
	_, fault = do(t, newClient(t, Options{CA: cert}), "GET", site.URL)
	Equal(t, fault != nil, true)
	_, fault = do(t, newClient(t, Options{CA: cert, Cert: cert, Key: key}), "GET", site.URL)
	Equal(t, fault, nil)
	_, err = NewClient(Options{CA: key})
	Contains(t, err, "holds no PEM certificate")
}
