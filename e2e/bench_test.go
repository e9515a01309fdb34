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

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const (
	benchSchema = `{"type":"object","required":["id"],"properties":{"id":{"type":"string","pattern":"^[a-z0-9]+$"},` +
		`"limit":{"type":"integer","minimum":1,"maximum":100},"q":{"type":"string","maxLength":200}}}`
	benchCall = `"name":"s0_read_0","arguments":{"id":"a1","limit":5,"q":"two words"}`
	lastField = "the-last-field"
	benchPath = "/kind0/a1?limit=5&q=two%20words" // what benchCall asks the site for
)

var benchTool = regexp.MustCompile(`"name":"s\d+_read_\d+"`)

func benchSite(b *testing.B, n, size int) string {
	site := httptest.NewServer(benchHandler(n, size))
	b.Cleanup(site.Close)
	return site.URL
}

// benchHandler has n reads. Each answers about size bytes of JSON, with an AURA-State. It records nothing.
func benchHandler(n, size int) http.HandlerFunc {
	caps := make([]Cap, n)
	for i := range caps {
		caps[i] = Cap{ID: fmt.Sprint("read_", i), Route: fmt.Sprintf("GET /kind%d/{id}{?limit,q}", i), Schema: benchSchema}
	}
	const row = `{"id":42,"name":"A name of some length","labels":["x","y"],"open":false},`
	manifest, state := Manifest("", caps...), State(`{"isAuthenticated":true,"context":{"at":"noon"}}`)
	reply := `{"end":"` + lastField + `","rows":[` + strings.Repeat(row, size/len(row)) + `null]}`
	return func(w http.ResponseWriter, r *http.Request) {
		body := reply
		if r.URL.Path == aura.WellKnownPath {
			body = manifest
		}
		Respond(http.StatusOK, body, "Content-Type", "application/json", aura.StateHeader, state)(w, r)
	}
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

func startRole(b *testing.B, role string, args ...string) *process {
	self, err := os.Executable()
	Must(b, err)
	return launch(b, []string{roleVariable + "=" + role}, self, args...)
}
