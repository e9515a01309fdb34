package e2e

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const (
	proxyVariable = "AURA_BENCH_PROXY_TO"
	clients       = 64
	modernMeta    = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
)

// serveProxy makes the test binary the bare reverse proxy that the bridge is measured against.
// It keeps as many idle connections as the bridge does; the default of two would cripple it.
func serveProxy(target, address string) {
	to, _ := url.Parse(target)
	proxy := httputil.NewSingleHostReverseProxy(to)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	log.Fatal(http.ListenAndServe(address, proxy))
}

// rig is a hosted bridge with numbered users.
type rig struct {
	*process
	b            *testing.B
	url, metrics string
	client       *http.Client
}

func newRig(b *testing.B, site string, users int) *rig {
	home, metrics := b.TempDir(), FreeAddress(b)
	var keys strings.Builder
	for i := range users {
		fmt.Fprintf(&keys, "    user%d: key-%[1]d\n", i)
	}
	writeConfig(b, home, "%sserver:\n  metrics_listen: %s\n  api_keys:\n%s", sitesConfig(site, 1), metrics, &keys)
	r := &rig{b: b, metrics: "http://" + metrics + "/metrics", client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}}
	r.process, r.url = host(b, home)
	return r
}

func headerFor(user int, more ...string) http.Header {
	header := http.Header{"Authorization": {fmt.Sprint("Bearer key-", user)}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for i := 0; i < len(more); i += 2 {
		header.Set(more[i], more[i+1])
	}
	return header
}

// initialize opens a legacy session, and returns the header for its requests.
func (r *rig) initialize(user int) http.Header {
	reply := send(r.b, r.client, "POST", r.url+"/mcp", headerFor(user), `{"jsonrpc":"2.0","id":1,"method":"initialize","params":`+initializeParams+"}", 200, "result")
	return headerFor(user, "Mcp-Session-Id", reply.Get("Mcp-Session-Id"))
}

// callers returns, for each client, the way to make one call.
func (r *rig) callers(era Era) []func() {
	callers := make([]func(), clients)
	for i := range callers {
		header, params := headerFor(i, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "s0_read_0"), benchCall+","+modernMeta
		if era == Legacy {
			header, params = r.initialize(i), benchCall
		}
		body := `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{` + params + "}}"
		callers[i] = func() { send(r.b, r.client, "POST", r.url+"/mcp", header, body, 200, lastField) }
	}
	return callers
}

func (r *rig) gauge(name string) float64 {
	_, page := get(r.b, r.metrics)
	value, _ := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(page)[1], 64)
	return value
}

// drive has all the callers make n calls between them, and returns how long that took.
func drive(callers []func(), n int64) time.Duration {
	var made atomic.Int64
	began := time.Now()
	Together(len(callers), func(i int) {
		for made.Add(1) <= n {
			callers[i]()
		}
	})
	return time.Since(began)
}

// BenchmarkHosted has 64 users call through the bridge, and through a bare proxy, by turns.
func BenchmarkHosted(b *testing.B) {
	const batch = 5000
	for _, era := range Eras {
		b.Run(string(era), func(b *testing.B) {
			site, address := benchSite(b, 10, 1<<10), FreeAddress(b)
			proxy := exec.CommandContext(b.Context(), os.Args[0], address)
			proxy.Env = []string{proxyVariable + "=" + site}
			Must(b, proxy.Start())
			Eventually(b, "the proxy", func() bool { return Listening(address) })
			r := newRig(b, site, clients)
			bridged, proxied := r.callers(era), make([]func(), clients)
			for i := range proxied {
				proxied[i] = func() {
					send(b, r.client, "GET", "http://"+address+"/kind0/a1?limit=5&q=two%20words", http.Header{}, "", 200, lastField)
				}
			}
			drive(bridged, batch)
			drive(proxied, batch)
			var throughBridge, throughProxy time.Duration
			for b.Loop() {
				throughBridge += drive(bridged, batch)
				throughProxy += drive(proxied, batch)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N*batch)/throughBridge.Seconds(), "bridge-calls/s")
			b.ReportMetric(float64(b.N*batch)/throughProxy.Seconds(), "proxy-calls/s")
			b.ReportMetric(throughProxy.Seconds()/throughBridge.Seconds(), "ratio")
		})
	}
}

// BenchmarkUsers is the resident memory that each signed-in user with an open stream adds to an idle server.
func BenchmarkUsers(b *testing.B) {
	for _, users := range []int{2000, 10_000} {
		for _, era := range Eras {
			b.Run(fmt.Sprintf("users=%d/%s", users, era), func(b *testing.B) {
				site := NewNotebook(b, "cookie")
				for b.Loop() {
					r := newRig(b, site.URL, users)
					idle := memory(b, r.process, "VmRSS")
					Together(8, func(worker int) {
						for user := worker; user < users; user += 8 {
							send(b, r.client, "PUT", r.url+"/sessions/s0", headerFor(user), `{"arguments":`+Credentials(fmt.Sprint("u", user))+"}", 204, "")
							r.openStream(user, era)
						}
					})
					Equal(b, r.gauge("aura_mcp_streams"), float64(users))
					b.ReportMetric((memory(b, r.process, "VmRSS")-idle)/float64(users)/1000, "KB/user")
					r.kill()
				}
			})
		}
	}
}

func (r *rig) openStream(user int, era Era) {
	request, _ := http.NewRequestWithContext(r.b.Context(), "POST", r.url+"/mcp",
		strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},`+modernMeta+"}}"))
	request.Header = headerFor(user, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "subscriptions/listen")
	if era == Legacy {
		request, _ = http.NewRequestWithContext(r.b.Context(), "GET", r.url+"/mcp", nil)
		request.Header = r.initialize(user)
	}
	response, err := r.client.Do(request) //nolint:bodyclose // it stays open until the benchmark ends
	if err != nil || response.StatusCode != http.StatusOK {
		r.b.Errorf("opening a stream: %v %v", response, err)
	}
}

// BenchmarkSoak compares a server after 100,000 calls with itself after the first 10,000.
func BenchmarkSoak(b *testing.B) {
	site := benchSite(b, 10, 1<<10)
	for b.Loop() {
		r := newRig(b, site, clients)
		callers := r.callers(Legacy)
		for _, stage := range []struct {
			name  string
			calls int64
		}{{"10k", 10_000}, {"100k", 90_000}} {
			drive(callers, stage.calls)
			b.ReportMetric(memory(b, r.process, "VmRSS")/(1<<20), "MB@"+stage.name)
			b.ReportMetric(r.gauge("go_goroutines"), "goroutines@"+stage.name)
		}
		r.kill()
	}
}
