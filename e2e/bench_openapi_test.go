package e2e

import (
	"flag"
	"strings"
	"testing"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

var document = flag.String("document", "", "the full path of the OpenAPI document for BenchmarkOpenAPI")

// BenchmarkOpenAPI times the bridge, and any rival, from its launch to the end of its first list of all of a document's tools.
// The bridge starts twice in each round: in a new home, and again in the same.
// Each figure is the median over the rounds. No tool is called.
func BenchmarkOpenAPI(b *testing.B) {
	if *document == "" {
		b.Skip("give -document")
	}
	var home string
	site := NewSite(b, "").URL
	serve := func() *process { return start(b, home, nil, "serve", "--tools", "all") }
	field := []*contender{{name: "first", launch: serve}, {name: "again", launch: serve}}
	if *rival != "" {
		env := []string{"OPENAPI_BASE_URL=" + site}
		field = append(field, &contender{name: "rival", launch: func() *process { return launch(b, env, *rival, *document) }})
	}
	for b.Loop() {
		home = b.TempDir()
		writeConfig(b, home, "sites: {s: {url: %q, manifest: %q}}", site, *document)
		for _, c := range field {
			began := time.Now()
			p := c.launch()
			p.Ask("initialize", InitializeParams)
			list := p.Ask("tools/list", "{}")
			c.start, c.peak = append(c.start, time.Since(began).Seconds()*1e3), append(c.peak, memory(b, p, "VmHWM")/(1<<20))
			p.kill()
			c.tools = strings.Count(list, `"inputSchema":`)
			if c.tools == 0 {
				b.Fatalf("%s lists no tools: %.1000s", c.name, &p.log)
			}
			b.ReportMetric((p.ProcessState.UserTime()+p.ProcessState.SystemTime()).Seconds()*1e3, c.name+"-cpu-ms")
		}
	}
	b.ReportMetric(0, "ns/op")
	for _, c := range field {
		b.ReportMetric(median(c.start), c.name+"-start-ms")
		b.ReportMetric(median(c.peak), c.name+"-peak-MB")
		b.ReportMetric(float64(c.tools), c.name+"-tools")
	}
}
