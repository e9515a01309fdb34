package upstream

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/share"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func flood(w io.Writer, row string) {
	for chunk, err := bytes.Repeat([]byte(row), 1<<20/len(row)), error(nil); err == nil; {
		_, err = w.Write(chunk)
	}
}

func TestEndlessAndInflatingBodiesAreCutOff(t *testing.T) {
	site, c := NewSite(t, ""), newClient(t, Options{})
	site.Handle("/endless", func(w http.ResponseWriter, _ *http.Request) { flood(w, "[\n") })
	site.Handle("/declared", Respond(200, "", "Content-Length", "99999999999"))
	site.Handle("/inflating", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		flood(packer, "\x00")
	})
	for _, path := range []string{"/endless", "/declared", "/inflating"} {
		_, fault := do(t, c, "GET", site.URL+path)
		Contains(t, fault, "limit of 32 MiB")
		Equal(t, replyMemory.InUse(), 0)
	}
	site.Handle("/rows", func(w http.ResponseWriter, _ *http.Request) { flood(w, "[1]\n") })
	reply, _ := do(t, c, "GET", site.URL+"/rows")
	Equal(t, []any{reply.Cut, len(reply.Body)}, []any{"the limit of 32 MiB", 32 << 20})
}

func TestPagesCountAsOneReply(t *testing.T) {
	site, c := NewSite(t, ""), newClient(t, Options{})
	site.Handle("/", Respond(200, strings.Repeat("x", 12<<20), "Content-Length", strconv.Itoa(12<<20)))
	call := newCall("GET", site.URL)
	var fault *Error
	for range 2 { // together they are past the user's share, and must not wait for each other
		call.After, fault = send(t.Context(), t, c, call)
		Equal(t, fault, nil)
	}
	_, fault = send(t.Context(), t, c, call)
	Contains(t, fault, "limit of 32 MiB")
	call.After.Release()
	Equal(t, replyMemory.InUse(), 0)
}

func packed[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var out strings.Builder
	w := newWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestContentEncodings(t *testing.T) {
	site, c := NewSite(t, ""), newClient(t, Options{Headers: map[string]string{"Accept-Encoding": "gzip, deflate, br"}})
	for encoding, body := range map[string]string{
		"gzip": packed(gzip.NewWriter, "plain"), "X-GZIP": packed(gzip.NewWriter, "plain"), "deflate": packed(zlib.NewWriter, "plain"),
		"deflate, gzip": packed(gzip.NewWriter, packed(zlib.NewWriter, "plain")), "identity": "plain", "UTF-8": "plain",
	} {
		site.Handle("/", Respond(200, body, "Content-Encoding", encoding))
		reply, _ := do(t, c, "GET", site.URL)
		Equal(t, string(reply.Body), "plain")
	}
	for _, encoding := range []string{"br", "zstd", "deflate"} {
		site.Handle("/", Respond(200, "not packed", "Content-Encoding", encoding))
		_, fault := do(t, c, "GET", site.URL)
		Contains(t, fault, encoding)
		Equal(t, fault.Lost, false)
		site.Handle("/", Respond(204, "", "Content-Encoding", encoding))
		_, fault = do(t, c, "GET", site.URL)
		Equal(t, fault, nil)
	}
}

func TestAStreamThatNeverEndsGivesItsWholeRows(t *testing.T) {
	for _, c := range []struct{ mediaType, sent, want string }{
		{"application/x-ndjson", "{\"a\":1}\n{\"a\":2}\n{\"a", "{\"a\":1}\n{\"a\":2}\n"},
		{"application/json", "{\"a\":1}\n{", "{\"a\":1}\n"},
		{"application/json-seq", "\x1e1\n\x1e", "\x1e1\n"},
		{"text/event-stream", "data: 1\r\n\r\ndata: 2\r\n", "data: 1\r\n\r\n"},
		{"text/plain; charset=utf-8", "started\nstopp", "started\n"},
		{"application/json", "{\"rows\":[\n1,\n", ""},
		{"text/html", "<p>\n", ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			reply, fault := do(t, pipeClient(t, func(w http.ResponseWriter, r *http.Request) {
				Respond(200, c.sent, "Content-Type", c.mediaType)(w, r)
				w.(http.Flusher).Flush()
				Stall(w, r)
			}), "GET", piped)
			Equal(t, string(reply.Body), c.want)
			if c.want == "" {
				Contains(t, fault, "its body did not end within the timeout of 30s")
			} else {
				Equal(t, []any{reply.Cut, fault == nil}, []any{"the timeout of 30s", true})
			}
		})
	}
}

func TestOneUsersLargeRepliesHoldUpOnlyTheirOwn(t *testing.T) {
	defer func(usual *share.Pool) { replyMemory = usual }(replyMemory)
	synctest.Test(t, func(t *testing.T) {
		replyMemory = &share.Pool{Each: 1 << 20, Total: 8 << 20, Overdraft: true}
		c := pipeClient(t, func(w http.ResponseWriter, r *http.Request) {
			size, _ := strconv.Atoi(r.URL.RawQuery)
			Respond(200, strings.Repeat("x", size))(w, r)
		})
		get := func(user, size string) (*Reply, *Error) {
			call := newCall("GET", piped+"?"+size)
			call.User = user
			return send(t.Context(), t, c, call)
		}
		first, _ := get("ann", "500000")
		_, fault := get("ann", "500000")
		Contains(t, fault, "too large just now")
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		call := newCall("GET", piped+"?500000")
		call.User = "ann"
		_, fault = send(brief, t, c, call)
		Equal(t, errors.Is(fault, context.DeadlineExceeded), true)
		for user, size := range map[string]string{"ann": "60000", "bob": "500000"} {
			_, fault = get(user, size)
			Equal(t, fault, nil)
		}
		time.AfterFunc(time.Minute, first.Release) // which is past the timeout
		_, fault = get("ann", "500000")
		Equal(t, fault, nil)
	})
}
