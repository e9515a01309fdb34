package e2e

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

var rival = flag.String("rival", "", "the full path of a bridge to measure too, which takes an OpenAPI file as its argument")

// load is the size of what a bridge serves.
type load struct{ sites, capabilities, replyKB int }

// contender is one program in a race, and its figures from each round.
type contender struct {
	name              string
	tools             int // how many it must list
	launch            func() *process
	start, call, peak []float64
}

// BenchmarkStdio has the bridge, a bare relay and any rival take turns on one site.
// Each iteration is a round, and each figure is the median over the rounds.
func BenchmarkStdio(b *testing.B) {
	for _, l := range []load{{1, 10, 1}, {1, 10, 20}, {1, 10, 200}, {1, 10, 2000},
		{1, 1000, 1}, {1, 10_000, 1}, {10, 10, 1}, {100, 10, 1}} {
		b.Run(fmt.Sprintf("sites=%d/capabilities=%d/reply=%dKB", l.sites, l.capabilities, l.replyKB), func(b *testing.B) {
			field := contenders(b, l)
			for b.Loop() {
				for _, c := range field {
					c.round(b, 20_000/max(20, l.replyKB))
				}
			}
			b.ReportMetric(0, "ns/op")
			for _, c := range field {
				b.ReportMetric(median(c.start), c.name+"-start-ms")
				b.ReportMetric(median(c.call), c.name+"-call-µs")
				b.ReportMetric(median(c.peak), c.name+"-peak-MB")
			}
		})
	}
}

func contenders(b *testing.B, l load) []*contender {
	site, home := benchSite(b, l.capabilities, l.replyKB<<10), b.TempDir()
	writeConfig(b, home, "%s", sitesConfig(site, l.sites))
	field := []*contender{
		{name: "bridge", tools: l.sites * l.capabilities, launch: func() *process { return start(b, home, nil, "serve") }},
		{name: "relay", launch: func() *process { return startRole(b, "relay", site) }},
	}
	if *rival != "" && l.sites == 1 {
		spec := WriteText(b, filepath.Join(home, "openapi.json"), openAPI(site, l.capabilities))
		field = append(field,
			&contender{name: "rival", tools: l.capabilities, launch: func() *process { return launch(b, nil, *rival, spec) }})
	}
	return field
}

// round starts the program, lists its tools, warms it up and times each of so many calls.
func (c *contender) round(b *testing.B, calls int) {
	began := time.Now()
	p := c.launch()
	defer p.kill()
	p.Ask("initialize", InitializeParams)
	list := p.Ask("tools/list", "{}")
	c.start = append(c.start, time.Since(began).Seconds()*1e3)
	Equal(b, len(benchTool.FindAllString(list, -1)), c.tools)

	took := make([]float64, calls/4+calls)
	for i := range took {
		took[i] = timeCall(b, p).Seconds() * 1e6
	}
	c.call, c.peak = append(c.call, median(took[calls/4:])), append(c.peak, memory(b, p, "VmHWM")/(1<<20))
}

func timeCall(b *testing.B, p *process) time.Duration {
	began := time.Now()
	result := p.Ask("tools/call", "{"+benchCall+"}")
	took := time.Since(began)
	if !strings.Contains(result, lastField) {
		b.Fatalf("%s: %.300s", p.Path, result)
	}
	return took
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// openAPI describes a benchSite.
func openAPI(site string, n int) string {
	properties, _ := jsondoc.Raw(benchSchema).Find("/properties")
	var parameters []string
	for name, schema := range properties.Elements() {
		place := map[string]string{"id": "path"}[name.Text()]
		parameters = append(parameters,
			fmt.Sprintf(`{"name":%s,"in":%q,"required":%t,"schema":%s}`, name, cmp.Or(place, "query"), place != "", schema))
	}
	paths := make([]string, n)
	for i := range paths {
		paths[i] = fmt.Sprintf(`"/kind%d/{id}":{"get":{"operationId":"s0_read_%[1]d","summary":"Read","description":"Read one",`+
			`"parameters":[%s],"responses":{"200":{"description":"OK"}}}}`, i, strings.Join(parameters, ","))
	}
	return fmt.Sprintf(`{"openapi":"3.0.3","info":{"title":"Bench","version":"1"},"servers":[{"url":%q}],"paths":{%s}}`,
		site, strings.Join(paths, ","))
}

// relay is the least that a bridge on net/http could do. It answers each line,
// unread, with the site's reply to one fixed request, as a result that it does not check.
func relay(site string) {
	var out []byte
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		response, err := http.Get(site + benchPath)
		if err != nil {
			log.Fatal(err)
		}
		reply, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		out = jsondoc.Raw(reply).AppendQuoted(append(out[:0], `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":`...))
		out = append(append(append(out, `}],"structuredContent":`...), reply...), "}}\n"...)
		_, _ = os.Stdout.Write(out)
	}
	os.Exit(0)
}
