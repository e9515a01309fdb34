package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const (
	benchSchema = `{"type":"object","required":["id"],"properties":{"id":{"type":"string","pattern":"^[a-z0-9]+$"},"limit":{"type":"integer","minimum":1,"maximum":100},"q":{"type":"string","maxLength":200}}}`
	benchCall   = `"name":"s0_read_0","arguments":{"id":"a1","limit":5,"q":"two words"}`
	lastField   = "the-last-field"
)

// benchSite has n reads. Each answers about size bytes of JSON, with an AURA-State. It records nothing.
func benchSite(b *testing.B, n, size int) string {
	caps := make([]Cap, n)
	for i := range caps {
		caps[i] = Cap{ID: fmt.Sprint("read_", i), Route: fmt.Sprintf("GET /kind%d/{id}{?limit,q}", i), Schema: benchSchema}
	}
	const row = `{"id":42,"name":"A name of some length","labels":["x","y"],"open":false},`
	manifest, state := Manifest("", caps...), State(`{"isAuthenticated":true,"context":{"at":"noon"}}`)
	reply := `{"end":"` + lastField + `","rows":[` + strings.Repeat(row, size/len(row)) + `null]}`
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := reply
		if r.URL.Path == aura.WellKnownPath {
			body = manifest
		}
		Respond(http.StatusOK, body, "Content-Type", "application/json", aura.StateHeader, state)(w, r)
	}))
	b.Cleanup(site.Close)
	return site.URL
}

func sitesConfig(url string, n int) string {
	config := "sites:\n"
	for i := range n {
		config += fmt.Sprintf("  s%d: %s\n", i, url)
	}
	return config
}

// memory reads a line of /proc/PID/status, in bytes.
func memory(b *testing.B, p *process, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	if err != nil {
		b.Skip("memory is read from /proc")
	}
	kilobytes, _ := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	return kilobytes * 1024
}

// BenchmarkStart is the time from starting the process to its first tool list, with an empty home.
func BenchmarkStart(b *testing.B) {
	for _, size := range []struct{ sites, capabilities int }{{1, 10}, {1, 1000}, {1, 10_000}, {10, 10}, {100, 10}} {
		b.Run(fmt.Sprintf("sites=%d/capabilities=%d", size.sites, size.capabilities), func(b *testing.B) {
			config, peak, spent := sitesConfig(benchSite(b, size.capabilities, 0), size.sites), 0.0, time.Duration(0)
			for b.Loop() {
				home := b.TempDir()
				writeConfig(b, home, "%s", config)
				began := time.Now()
				p := start(b, home, nil, "serve")
				p.Ask("initialize", InitializeParams)
				list := p.Ask("tools/list", "{}")
				spent += time.Since(began)
				Equal(b, strings.Count(list, "_read_"), size.sites*size.capabilities)
				peak = memory(b, p, "VmHWM")
				p.kill()
			}
			b.ReportMetric(float64(spent)/float64(b.N), "ns/op")
			b.ReportMetric(peak/(1<<20), "peak-MB")
		})
	}
}

// BenchmarkCall is one call over stdio, with the store, validation and the audit log on.
func BenchmarkCall(b *testing.B) {
	for _, size := range []struct{ sites, capabilities, reply int }{
		{1, 10, 1 << 10}, {1, 10_000, 1 << 10}, {100, 10, 1 << 10}, {1, 10, 20 << 10}, {1, 10, 200 << 10}, {1, 10, 2000 << 10},
	} {
		b.Run(fmt.Sprintf("sites=%d/capabilities=%d/reply=%dKB", size.sites, size.capabilities, size.reply>>10), func(b *testing.B) {
			home := b.TempDir()
			writeConfig(b, home, "%s", sitesConfig(benchSite(b, size.capabilities, size.reply), size.sites))
			p := start(b, home, nil, "serve")
			p.Ask("initialize", InitializeParams)
			p.Ask("tools/list", "{}")
			for b.Loop() {
				if result := p.Ask("tools/call", "{"+benchCall+"}"); !strings.Contains(result, lastField) {
					b.Fatalf("%.300s", result)
				}
			}
			b.ReportMetric(memory(b, p, "VmHWM")/(1<<20), "peak-MB")
		})
	}
}
