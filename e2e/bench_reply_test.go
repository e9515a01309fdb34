package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const (
	replyLimit = 32 << 20
	replyToken = "8-letter" // the shortest that is masked, and so the one that grows most
)

// hardReply is a reply of any size, and a call that makes the most work of it.
type hardReply struct {
	name, contentType string
	start, unit, end  string
	call              string
	want              string // in the result
}

const (
	plainRead = `"name":"s_read"`
	viaRead   = `"name":"aura_read","arguments":{"tool":"s_read",`
)

var hardReplies = []hardReply{
	{"control-characters", "text/plain", "", "\x01", "", plainRead, "not text"},
	{"quotes", "text/plain", "", `"`, "", plainRead, "Cut to fit"},
	{"invalid-UTF-8", "application/json", `["`, "\xff", `"]`, plainRead, "Cut to fit"},
	{"Windows-1252", "text/plain; charset=windows-1252", "", "\x80", "", plainRead, "Cut to fit"},
	{"small-items", "application/json", "[", "0, ", "0]", plainRead, "Cut to fit"},
	{"small-members", "application/json", "{", `"":0,`, `"":0}`, plainRead, "Cut to fit"},
	{"nested", "application/json", strings.Repeat(`{"a":[`, 4000), "0,", "0" + strings.Repeat("]}", 4000), plainRead, "Cut to fit"},
	{"secrets-in-a-text", "text/plain", "", replyToken + " ", "", plainRead, "[hidden]"},
	{"secrets-as-items", "application/json", "[", `"` + replyToken + `",`, "0]", plainRead, "[hidden]"},
	{"sign-in", "application/json", `{"token":"","a":[`, `{"key":0},`, "0]}", `"name":"s_login"`, "Cut to fit"},
	{"where", "application/json", "[", `{"a":1.0},`, "0]", viaRead + `"where":{"a":"1.0"}}`, "where kept"},
	{"fields", "application/json", `{"a":[`, `{"b":0},`, "0]}", viaRead + `"fields":["c"]}`, "nothing matches"},
	{"markdown", "text/html", "<table>", `<tr><td><a href="/a">b c</a>`, "", viaRead + `"markdown":true}`, "[b c](/a)"},
	{"markdown-nested", "text/html", "", "<ul><li><b>", "deep", viaRead + `"markdown":true}`, "deep"},
}

// BenchmarkHardReplies gives the CPU time and the peak memory of a bridge that starts and makes one call,
// for each kind of costly reply, at the limit and at a tenth of it.
func BenchmarkHardReplies(b *testing.B) {
	for _, reply := range hardReplies {
		for _, size := range []int{replyLimit / 10, replyLimit} {
			b.Run(fmt.Sprintf("%s/%dMB", reply.name, size>>20), func(b *testing.B) { reply.measure(b, size) })
		}
	}
}

func (r hardReply) measure(b *testing.B, size int) {
	site, home := NewSite(b, Manifest("", Cap{ID: "read", Route: "GET /it"}, Cap{ID: "login", Route: "POST /it"})), b.TempDir()
	body := r.start + strings.Repeat(r.unit, (size-len(r.start)-len(r.end))/len(r.unit)) + r.end
	site.Handle("/it", Respond(http.StatusOK, body, "Content-Type", r.contentType))
	writeConfig(b, home, "sites:\n  s: {url: %q, token: %s}\n", site.URL, replyToken)
	var took, peak []float64
	for b.Loop() {
		p := start(b, home, nil, "serve")
		p.Ask("tools/list", "{}")
		result := p.Ask("tools/call", "{"+r.call+"}")
		peak = append(peak, memory(b, p, "VmHWM")/(1<<20))
		p.kill()
		took = append(took, (p.ProcessState.UserTime()+p.ProcessState.SystemTime()).Seconds()*1e3)
		if !strings.Contains(result, r.want) && !strings.Contains(result, `\"attached\"`) {
			b.Fatalf("%.500s", result)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(took), "cpu-ms")
	b.ReportMetric(median(peak), "peak-MB")
}

// BenchmarkFields times a whole call that keeps two fields of a 2 MB reply, and one that keeps all.
func BenchmarkFields(b *testing.B) {
	home := b.TempDir()
	writeConfig(b, home, "%s", sitesConfig(benchSite(b, 1, 2<<20), 1))
	for _, c := range [][2]string{{"all", ""}, {"two", `,"fields":["end","rows.id"]`}} {
		b.Run(c[0], func(b *testing.B) {
			p := start(b, home, nil, "serve")
			for b.Loop() {
				result := p.Ask("tools/call", `{"name":"aura_read","arguments":{"tool":"s0_read_0","arguments":{"id":"a1"}`+c[1]+"}}")
				if !strings.Contains(result, lastField) || strings.Contains(result, "labels") != (c[1] == "") {
					b.Fatalf("%.500s", result)
				}
			}
		})
	}
}
