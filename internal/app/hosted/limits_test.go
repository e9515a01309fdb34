package hosted_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestWhatIsRefusedNeverReachesTheSite(t *testing.T) {
	t.Parallel()
	site, settings := NewNotebook(t, "cookie"), keyed("ann")
	settings.AllowedOrigins = []string{"https://app.example"}
	r := host(t, site.URL, settings)
	call := Message(1, "tools/call", `{"name":"n_browse",`+ModernMeta+"}")
	for _, c := range []struct {
		headers []string
		body    string
		want    int
	}{
		{nil, call, 401},
		{as("bob"), call, 401},
		{[]string{"Authorization", "Basic ann-key"}, call, 401},
		{as("ann", "Origin", "https://other.example"), call, 403},
		{as("ann", "Origin", "null"), call, 403},
		{as("ann", "Origin", "http://127.0.0.1:1"), call, 403},
		{as("ann", "Host", "rebound.example"), call, 403},
		{as("ann"), call + strings.Repeat(" ", 4<<20+20<<10), 413},
		{as("ann", "Origin", "https://app.example"), call, 200},
	} {
		Equal(t, len(site.Hits("")), 0)
		Equal(t, Fetch(t, "POST", r.url+"/mcp", c.body, ModernHeaders("tools/call", "n_browse", c.headers...)...).Status, c.want)
	}
	Equal(t, r.metric(`aura_mcp_http_refusals_total{status="403"}`), 4)
	Equal(t, Fetch(t, "OPTIONS", r.url+"/mcp", "", "Origin", "https://app.example").Header.Get("Access-Control-Allow-Origin"),
		"https://app.example")
	for _, own := range []string{r.url, strings.Replace(r.url, "127.0.0.1", "localhost", 1)} {
		Equal(t, Fetch(t, "POST", r.url+"/mcp", call, ModernHeaders("tools/call", "n_browse", as("ann", "Origin", own)...)...).Status, 200)
	}
	for _, path := range []string{"/healthz", "/readyz"} {
		Equal(t, Fetch(t, "GET", r.url+path, "", "Host", "pod.internal").Status, 200)
	}
}

func TestOneUsersStreamsAndSessionsAreCapped(t *testing.T) {
	t.Parallel()
	r := host(t, NewNotebook(t, "cookie").URL, keyed("ann", "bob"))
	open := func(user string) int {
		stream, _ := Open(t, "GET", r.url+"/sse", "", as(user)...)
		return stream.Status
	}
	for range 256 {
		Equal(t, open("ann"), 200)
	}
	Equal(t, []int{open("ann"), open("bob")}, []int{429, 200})

	oldest := r.initialize("bob")
	for range 512 { // as a client does that opens one for each call
		Equal(t, r.initialize("bob") != "", true)
	}
	Equal(t, r.metric("aura_mcp_sessions"), 512)
	Equal(t, Fetch(t, "POST", r.url+"/mcp", Message(2, "ping", "{}"), as("bob", "Mcp-Session-Id", oldest)...).Status, 404)
}

func TestAStalledClientHoldsUpNoOne(t *testing.T) {
	t.Parallel()
	site := NewNotebook(t, "cookie")
	site.Handle("/browse", Respond(200, strings.Repeat("\x00", 4<<20), "Content-Type", "image/png"))
	r := host(t, site.URL, keyed("ann"))
	call := NewRequest(t, "POST", r.url+"/mcp", Message(1, "tools/call", `{"name":"n_browse",`+ModernMeta+"}"),
		ModernHeaders("tools/call", "n_browse", as("ann")...)...)
	for _, stall := range []func(io.Writer){
		func(w io.Writer) { _ = call.Write(w) }, // and never read the answer
		func(w io.Writer) {
			_, _ = fmt.Fprint(w, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ann-key\r\nContent-Length: 100\r\n\r\n{")
		},
	} {
		conn, err := net.Dial("tcp", call.URL.Host)
		Must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		stall(conn)
	}
	Eventually(t, "the large reply", func() bool { return r.metric(`aura_mcp_calls_total{outcome="ok",site="n"}`) == 1 })
	agent := r.dial("ann", SSE, nil)
	r.signIn("ann")
	agent.AwaitChanges(1)
	agent.OK("n_whoami", "{}")
}

func TestShutdownFinishesRunningCalls(t *testing.T) {
	t.Parallel()
	for _, route := range Routes {
		site := NewNotebook(t, "cookie")
		r := host(t, site.URL, keyed("ann"))
		site.Handle("/browse", func(http.ResponseWriter, *http.Request) {
			go r.stop()
			Eventually(t, "the listener to close", func() bool { return !Listening(strings.TrimPrefix(r.url, "http://")) })
		})
		r.dial("ann", route, nil).OK("n_browse", "{}")
	}
}

func TestABodyCountsForWhatItHoldsHoweverItIsSent(t *testing.T) {
	t.Parallel()
	padded := func(id int, pad string) string { return Message(id, "tools/call", `{"name":"n_browse","pad":`+pad+"}") }
	long, dense := Quote(strings.Repeat("a", 1100<<10)), "["+strings.Repeat("{},", 12_000)+"{}]" // each weighs a little over 1 MiB
	for _, c := range []struct {
		name, pad    string
		sse, chunked bool
		fit          int
	}{
		{"known length", long, false, false, 3}, {"dense", dense, false, false, 3}, {"sse", long, true, false, 3},
		{"unknown length", long, false, true, 1}, // the second needs room for the largest body
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			site, finish := NewNotebook(t, "cookie"), make(chan struct{})
			var arrived atomic.Int64
			site.Handle("/browse", func(http.ResponseWriter, *http.Request) { arrived.Add(1); <-finish })
			r := host(t, site.URL, keyed("ann"))
			r.server.LimitBodies(4<<20 + 16<<10)
			address, headers := r.url+"/mcp", as("ann", "Mcp-Session-Id", r.initialize("ann"))
			if c.sse {
				_, events := Open(t, "GET", r.url+"/sse", "", as("ann")...)
				address = r.url + messagePath(events)
			}
			send := func(id int) int {
				request := NewRequest(t, "POST", address, padded(id, c.pad), headers...)
				if c.chunked {
					request.ContentLength = -1
				}
				response, err := http.DefaultClient.Do(request)
				if err != nil { // a refusal may close the connection before the body is sent
					return http.StatusTooManyRequests
				}
				_ = response.Body.Close()
				return response.StatusCode
			}
			Together(2, func(i int) {
				if i == 0 {
					Together(c.fit, func(id int) { Equal(t, send(id)/100, 2) })
					return
				}
				defer close(finish)
				Eventually(t, "the calls", func() bool { return arrived.Load() == int64(c.fit) })
				Equal(t, send(c.fit), 429)
				Equal(t, r.metric(`aura_mcp_http_refusals_total{status="429"}`), 1)
			})
			Eventually(t, "the quota", func() bool { return r.metric("aura_mcp_requests") == 0 })
			Equal(t, send(c.fit)/100, 2)
		})
	}
}

// messagePath reads the first event of an HTTP+SSE stream.
func messagePath(events io.Reader) string {
	for lines := bufio.NewScanner(events); lines.Scan(); {
		if path, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			return path
		}
	}
	return ""
}

func TestAServerWhoseHomeCannotBeWrittenIsNotReady(t *testing.T) {
	t.Parallel()
	r := host(t, NewNotebook(t, "cookie").URL, keyed("ann"))
	Equal(t, Fetch(t, "GET", r.url+"/readyz", "").Status, 200)
	long := time.Unix(1, 0)
	Must(t, os.Chtimes(r.sessionDir, long, long))
	Equal(t, Fetch(t, "GET", r.url+"/readyz", "").Status, 200)
	folder, err := os.Stat(r.sessionDir)
	Must(t, err)
	Equal(t, folder.ModTime(), long) // a new time would make every listener's list be worked out again

	Must(t, os.Remove(filepath.Join(r.sessionDir, "probes"))) // which also shows that the probe left nothing there
	Must(t, os.Remove(r.sessionDir))
	for range 3 {
		Equal(t, Fetch(t, "GET", r.url+"/readyz", "").Body, "not ready: the home cannot be written\n")
	}
	Equal(t, strings.Count(r.log.String(), "cannot be written"), 1)
}
