package e2e

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const clients = 64

// serveProxy is the bare reverse proxy that the bridge is measured against.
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
}

func newRig(b *testing.B, site string, users int) *rig {
	home, metrics := b.TempDir(), FreeAddress(b)
	var keys strings.Builder
	for i := range users {
		fmt.Fprintf(&keys, "    user%d: key-%[1]d\n", i)
	}
	writeConfig(b, home, "%sserver:\n  metrics_listen: %s\n  api_keys:\n%s", sitesConfig(site, 1), metrics, &keys)
	r := &rig{b: b, metrics: "http://" + metrics + "/metrics"}
	r.process, r.url = host(b, home)
	return r
}

func as(user int, headers ...string) []string {
	return append([]string{"Authorization", fmt.Sprint("Bearer key-", user)}, headers...)
}

// initialize opens a legacy session, and returns the headers for its requests.
func (r *rig) initialize(user int) []string {
	reply := Fetch(r.b, "POST", r.url+"/mcp", Message(1, "initialize", InitializeParams), as(user)...)
	return as(user, "Mcp-Session-Id", reply.Header.Get("Mcp-Session-Id"))
}

// caller returns the way to make a request whose response must hold the site's whole reply.
func caller(b *testing.B, method, url, body string, headers ...string) func() {
	return func() {
		if reply := Fetch(b, method, url, body, headers...); !strings.Contains(reply.Body, lastField) {
			b.Errorf("%d %.300s", reply.Status, reply.Body)
		}
	}
}

// callers returns, for each client, the way to make one call.
func (r *rig) callers(era Era) []func() {
	callers := make([]func(), clients)
	for i := range callers {
		headers, params := ModernHeaders("tools/call", "s0_read_0", as(i)...), benchCall+","+ModernMeta
		if era == Legacy {
			headers, params = r.initialize(i), benchCall
		}
		callers[i] = caller(r.b, "POST", r.url+"/mcp", Message(2, "tools/call", "{"+params+"}"), headers...)
	}
	return callers
}

func (r *rig) gauge(name string) float64 { return Metric(Fetch(r.b, "GET", r.metrics, "").Body, name) }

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

// cpuTime is what a process has used, which other work on the machine moves less than it does the clock.
func cpuTime(b *testing.B, p *process) (used time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Process.Pid))
	if err != nil {
		b.Skip("CPU time is read from /proc")
	}
	for _, field := range strings.Fields(string(stat))[13:15] { // utime and stime, in hundredths of a second
		ticks, _ := strconv.Atoi(field)
		used += time.Duration(ticks) * 10 * time.Millisecond
	}
	return used
}

// BenchmarkHosted has 64 users call through the bridge, and through a bare proxy, by turns.
func BenchmarkHosted(b *testing.B) {
	const batch = 5000
	for _, era := range Eras {
		b.Run(string(era), func(b *testing.B) {
			site, address := benchSite(b, 10, 1<<10), FreeAddress(b)
			proxy := startRole(b, "proxy", site, address)
			Eventually(b, "the proxy", func() bool { return Listening(address) })
			r := newRig(b, site, clients)
			bridged, proxied := r.callers(era), make([]func(), clients)
			for i := range proxied {
				proxied[i] = caller(b, "GET", "http://"+address+benchPath, "")
			}
			drive(bridged, batch)
			drive(proxied, batch)
			var throughBridge, throughProxy time.Duration
			bridgeCPU, proxyCPU := cpuTime(b, r.process), cpuTime(b, proxy)
			for b.Loop() {
				throughBridge += drive(bridged, batch)
				throughProxy += drive(proxied, batch)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N*batch)/throughBridge.Seconds(), "bridge-calls/s")
			b.ReportMetric(float64(b.N*batch)/throughProxy.Seconds(), "proxy-calls/s")
			b.ReportMetric(throughProxy.Seconds()/throughBridge.Seconds(), "ratio")
			b.ReportMetric(float64((cpuTime(b, r.process)-bridgeCPU).Microseconds())/float64(b.N*batch), "bridge-cpu-µs/call")
			b.ReportMetric(float64((cpuTime(b, proxy)-proxyCPU).Microseconds())/float64(b.N*batch), "proxy-cpu-µs/call")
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
							Equal(b, Fetch(b, "PUT", r.url+"/sessions/s0",
								`{"arguments":`+Credentials(fmt.Sprint("u", user))+"}", as(user)...).Status, 204)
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
	if era == Legacy {
		Open(r.b, "GET", r.url+"/mcp", "", r.initialize(user)...)
		return
	}
	const listen = "subscriptions/listen"
	Open(r.b, "POST", r.url+"/mcp", Message(1, listen, `{"notifications":{"toolsListChanged":true},`+ModernMeta+"}"),
		ModernHeaders(listen, "", as(user)...)...)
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
