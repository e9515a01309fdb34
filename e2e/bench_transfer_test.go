package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const fileManifest = `{"openapi":"3.0.3","info":{"title":"Files","version":"1"},"paths":{"/file":{
"get":{"operationId":"download"},
"post":{"operationId":"upload","requestBody":{"content":{"multipart/form-data":{"schema":
	{"type":"object","properties":{"file":{"type":"string","format":"binary"}}}}}}}}}}`

// BenchmarkTransfer moves a file between a site and its folder, with one tool call.
func BenchmarkTransfer(b *testing.B) {
	for _, size := range []int64{100e6, 1000e6} {
		home := b.TempDir()
		source := WriteText(b, filepath.Join(home, "source.bin"), "")
		Must(b, os.Truncate(source, size))
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				http.ServeFile(w, r, source)
			} else if form, err := r.MultipartReader(); err == nil {
				part, _ := form.NextPart()
				n, _ := io.Copy(io.Discard, part)
				Respond(200, fmt.Sprintf(`{"bytes":%d}`, n), "Content-Type", "application/json")(w, r)
			}
		}))
		b.Cleanup(site.Close)
		WriteText(b, filepath.Join(home, "api.json"), fileManifest)
		writeConfig(b, home, "sites: {s: {url: %s, manifest: api.json, files: .}}", site.URL)
		for _, c := range []struct{ tool, arguments string }{{"upload", `{"file":{"path":"source.bin"}}`}, {"download", "{}"}} {
			b.Run(fmt.Sprintf("%s=%dMB", c.tool, size/1e6), func(b *testing.B) {
				p := start(b, home, nil, "serve")
				p.Ask("initialize", InitializeParams)
				p.Ask("tools/list", "{}")
				b.SetBytes(size)
				for b.Loop() {
					result := p.Ask("tools/call", fmt.Sprintf(`{"name":"s_%s","arguments":%s}`, c.tool, c.arguments))
					Contains(b, result, fmt.Sprintf(`\"bytes\":%d`, size))
					saved, _ := filepath.Glob(filepath.Join(home, "file*"))
					for _, path := range saved {
						Must(b, os.Remove(path))
					}
				}
				b.ReportMetric(memory(b, p, "VmHWM")/(1<<20), "peak-MB")
			})
		}
	}
}

// BenchmarkLargeReplies has sixteen replies of 31 MB in flight on a hosted bridge, for one user and for sixteen.
func BenchmarkLargeReplies(b *testing.B) {
	const calls, size = 16, 31e6
	for _, c := range []struct {
		name, mediaType, row string
		sized                bool
	}{
		{"json", "application/json", `{"id":42,"name":"A name of some length"},`, true},
		{"indented-chunked", "application/json", "\n  {\"id\": 42},", false},
		{"latin1", "text/plain; charset=windows-1252", "\x80", true},
	} {
		body := "[" + strings.Repeat(c.row, size/len(c.row)) + "0]"
		site := NewSite(b, Manifest("", Cap{ID: "get", Route: "GET /large"}))
		headers := []string{"Content-Type", c.mediaType}
		if c.sized {
			headers = append(headers, "Content-Length", strconv.Itoa(len(body)))
		}
		site.Handle("/large", Respond(200, body, headers...))
		for _, users := range []int{1, calls} {
			b.Run(fmt.Sprintf("%s/users=%d", c.name, users), func(b *testing.B) {
				key := func(i int) string { return fmt.Sprintf("key-%032d", i%users) }
				home, keys := b.TempDir(), ""
				for i := range users {
					keys += fmt.Sprintf("u%d: %s, ", i, key(i))
				}
				writeConfig(b, home, "sites: {s: %s}\nserver: {api_keys: {%s}}", site.URL, keys)
				p, url := host(b, home)
				agents := make([]*Agent, calls)
				for i := range agents {
					agents[i] = Dial(b, url, Route(Modern), key(i), nil)
				}
				for b.Loop() {
					Together(calls, func(i int) { agents[i].OK("s_get", "{}") })
				}
				peak := memory(b, p, "VmHWM")
				b.ReportMetric(peak/(1<<20), "peak-MB")
				if peak > 1e9 {
					b.Error("the bridge took more than 1 GB")
				}
			})
		}
	}
}
