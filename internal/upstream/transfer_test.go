package upstream

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func upload(address, body string, files map[int]string) Call {
	call := newCall("POST", address)
	call.Request.Body = []byte(body)
	for offset := range len(body) + 1 {
		if content, ok := files[offset]; ok {
			call.Request.Files = append(call.Request.Files, aura.File{Offset: offset})
			call.Files = append(call.Files, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))))
		}
	}
	return call
}

func download(address string, w io.Writer) Call {
	call := newCall("GET", address)
	call.Save = func(*Reply, []byte) io.Writer { return w }
	return call
}

func TestFilesAreSentInTheirPlacesAlsoAfterARedirect(t *testing.T) {
	site, c := NewSite(t, ""), newClient(t, Options{})
	site.Handle("/start", Respond(307, "", "Location", "/end"))
	_, _ = send(t.Context(), t, c, upload(site.URL+"/start", "<|>", map[int]string{1: "one", 2: "two"}))
	Equal(t, []string{site.Hits("/end")[0].Body, site.Hits("/end")[0].Header.Get("Content-Length")}, []string{"<one|two>", "9"})
	_, _ = send(t.Context(), t, c, upload(site.URL+"/empty", "", map[int]string{0: ""}))
	Equal(t, site.Hits("/empty")[0].Header.Get("Content-Length"), "0")
}

func TestOnlyAStallEndsATransfer(t *testing.T) {
	const chunk, chunks = 512 << 10, 10
	content := strings.Repeat("x", chunk*chunks)
	for _, pause := range []time.Duration{20 * time.Second, 40 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			c := pipeClient(t, func(w http.ResponseWriter, r *http.Request) {
				for range chunks {
					if r.Method == http.MethodGet {
						_, _ = io.WriteString(w, content[:chunk])
						w.(http.Flusher).Flush()
					}
					_, _ = io.CopyN(io.Discard, r.Body, chunk)
					time.Sleep(pause)
				}
			})
			var heard, saved Buffer
			ctx := progress.With(t.Context(), func(step progress.Step) { _, _ = io.WriteString(&heard, step.Message) })
			_, up := send(ctx, t, c, upload(piped, "", map[int]string{0: content}))
			reply, down := send(ctx, t, c, download(piped, &saved))
			if pause > defaultTimeout {
				Equal(t, errors.Is(up, ErrTimeout) && up.Sent, true)
				Contains(t, down, "its body stalled for the timeout of 30s")
			} else {
				Equal(t, []any{up == nil, down == nil, reply.Size, saved.String() == content}, []any{true, true, int64(len(content)), true})
				Contains(t, &heard, "Uploading", "Downloading")
			}
			time.Sleep(time.Hour) // for the handlers to end
		})
	}
}

func TestASaveThatFails(t *testing.T) {
	site, c := NewSite(t, ""), newClient(t, Options{})
	site.Handle("/huge", Respond(200, strings.Repeat("x", 9000), "Content-Length", "1073741825"))
	site.Handle("/short", Respond(200, "half", "Content-Length", "8"))
	_, fault := send(t.Context(), t, c, download(site.URL+"/huge", io.Discard))
	Contains(t, fault, "limit of 1024 MiB")
	for _, w := range []io.Writer{io.Discard, nil} {
		_, fault = send(t.Context(), t, c, download(site.URL+"/short", w))
		Contains(t, fault, "closed before the end of its body")
	}
	site.Handle("/large", Respond(200, strings.Repeat("x", 5<<20), "Content-Length", "9000000"))
	_, fault = send(t.Context(), t, c, download(site.URL+"/large", io.Discard))
	Equal(t, fault.Lost, false)
	_, closed := io.Pipe()
	Must(t, closed.Close())
	_, fault = send(t.Context(), t, c, download(site.URL+"/large", closed))
	Equal(t, errors.Is(fault, ErrSave) && !fault.Lost, true)
}
