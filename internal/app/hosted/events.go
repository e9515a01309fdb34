package hosted

import (
	"net/http"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const (
	// keepAliveEvery is well under the 60 s after which most proxies drop a quiet response.
	keepAliveEvery = 15 * time.Second
	writeTimeout   = 30 * time.Second
)

// eventWriter gives up on a client that does not read, and keeps an event
// stream alive through proxies. mcp-go writes each event in one call, so a
// comment between two writes never splits one.
type eventWriter struct {
	http.ResponseWriter
	stalled func() // may be nil
	origin  string // that admitOrigin allowed, if any

	mu        sync.Mutex
	started   bool
	finished  bool
	keepAlive *time.Timer
	object    jsondoc.Raw // that setAside took out of the result, if any
}

func newEventWriter(w http.ResponseWriter, stalled func()) *eventWriter {
	return &eventWriter{ResponseWriter: w, stalled: stalled, origin: w.Header().Get("Access-Control-Allow-Origin")}
}

func (w *eventWriter) WriteHeader(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.startLocked(status)
}

func (w *eventWriter) startLocked(status int) {
	if w.started {
		return
	}
	w.started = true
	if header := w.Header(); header.Get("Content-Type") == "text/event-stream" {
		header.Set("X-Accel-Buffering", "no")
		// mcp-go's SSE server lets any page read the stream.
		if header.Get("Access-Control-Allow-Origin") == "*" {
			header.Del("Access-Control-Allow-Origin")
			if w.origin != "" {
				header.Set("Access-Control-Allow-Origin", w.origin)
			}
		}
		w.keepAlive = time.AfterFunc(keepAliveEvery, w.ping)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *eventWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	message := p
	if w.object != nil {
		message = splice(p, w.object)
	}
	if err := w.writeLocked(message); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *eventWriter) writeLocked(p []byte) error {
	if w.finished {
		return http.ErrHandlerTimeout
	}
	w.startLocked(http.StatusOK)
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout))
	_, err := w.ResponseWriter.Write(p)
	w.check(err)
	return err
}

func (w *eventWriter) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.finished {
		w.startLocked(http.StatusOK)
		w.check(http.NewResponseController(w.ResponseWriter).Flush())
	}
}

func (w *eventWriter) check(err error) {
	if err != nil && w.stalled != nil {
		w.stalled()
	}
}

func (w *eventWriter) ping() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.writeLocked([]byte(": keep-alive\n\n")); err == nil {
		w.check(http.NewResponseController(w.ResponseWriter).Flush())
		w.keepAlive.Reset(keepAliveEvery)
	}
}

// finish must be called before the handler returns.
func (w *eventWriter) finish() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished = true
	if w.keepAlive != nil {
		w.keepAlive.Stop()
	}
}
