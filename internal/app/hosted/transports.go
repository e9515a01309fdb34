package hosted

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

func (s *Server) serveStreamable(w http.ResponseWriter, r *http.Request) {
	modern := mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion))
	if id := r.Header.Get(mcp.HeaderSessionID); id != "" && !modern {
		release, err := s.sessions.use(r.Context(), userOf(r), id)
		switch {
		case errors.Is(err, errNoSession):
			s.refuse(w, http.StatusNotFound, "%v", err)
			return
		case errors.Is(err, errSessionLimit):
			s.refuse(w, http.StatusTooManyRequests, "%v", err)
			return
		case err != nil:
			s.refuse(w, http.StatusServiceUnavailable, "the session store is unavailable: %v", err)
			return
		}
		defer release()
	} else if !modern && r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		s.refuse(w, http.StatusMethodNotAllowed, "%s needs an Mcp-Session-Id, which initialize gives; HTTP+SSE is at /sse", r.Method)
		return
	}
	switch r.Method {
	case http.MethodGet:
		s.stream(w, r, s.streamable)
	case http.MethodPost:
		s.post(w, r, modern)
	default:
		s.streamable.ServeHTTP(w, r)
	}
}

func (s *Server) post(w http.ResponseWriter, r *http.Request, modern bool) {
	listen := false
	s.withBody(w, r, func(body []byte, _ *charge) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch method := methodOf(body); {
		case modern && method == mcp.MethodNotificationCancelled:
			// All these clients share the session "", so mcp-go would cancel whoever's
			// call has that id. In this era a client cancels by hanging up.
			w.WriteHeader(http.StatusAccepted)
		case method == mcp.MethodSubscriptionsListen && weight(body) > smallBody: // a stream keeps its body, and does not count it
			s.refuse(w, http.StatusRequestEntityTooLarge, "the body of %s is larger than the limit of %d KiB", method, smallBody>>10)
		case method == mcp.MethodSubscriptionsListen:
			listen = true
		case method == mcp.MethodInitialize && !s.sessions.hasRoom(r.Context(), userOf(r)):
			s.refuse(w, http.StatusTooManyRequests, "%v", errSessionLimit)
		default:
			out := newEventWriter(w, nil)
			defer out.finish()
			s.streamable.ServeHTTP(out, r.WithContext(context.WithValue(r.Context(), writerKey{}, out)))
		}
	})
	if listen { // it counts as a stream, and no longer as a request
		s.stream(w, r, s.streamable)
	}
}

// methodOf reads a message's method. mcp-go refuses one that repeats or misspells the name.
func methodOf(body []byte) mcp.MCPMethod {
	var message struct {
		Method mcp.MCPMethod `json:"method"`
	}
	_ = jsonv2.Unmarshal(body, &message, jsondoc.Lenient) // mcp-go words the error
	return message.Method
}

// stream serves a response that lasts until its client goes or stalls, its credential ends, or the server stops.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, handler http.Handler) {
	id := identityOf(r)
	lease, err := s.streams.Take(id.user, 1)
	if err != nil {
		s.refuse(w, http.StatusTooManyRequests, "%v", err)
		return
	}
	defer lease.Release()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.streaming, cancel)()
	defer context.AfterFunc(id.valid, cancel)()
	if !id.expires.IsZero() {
		defer time.AfterFunc(time.Until(id.expires), cancel).Stop()
	}
	out := newEventWriter(w, cancel)
	defer out.finish()
	handler.ServeHTTP(out, r.WithContext(ctx))
}

type sseIDKey struct{}

func sseSessionID(ctx context.Context, _ *http.Request) (string, error) {
	id, _ := ctx.Value(sseIDKey{}).(string)
	return id, nil
}

func (s *Server) serveSSE(w http.ResponseWriter, r *http.Request) {
	id := rand.Text()
	s.sseOwners.Store(id, userOf(r))
	defer s.sseOwners.Delete(id)
	s.stream(w, r.WithContext(context.WithValue(r.Context(), sseIDKey{}, id)), s.sse.SSEHandler())
}

func (s *Server) serveMessage(w http.ResponseWriter, r *http.Request) {
	if owner, ok := s.sseOwners.Load(r.URL.Query().Get("sessionId")); !ok || owner != userOf(r) {
		s.refuse(w, http.StatusNotFound, "%v", errNoSession)
		return
	}
	s.withBody(w, r, func(body []byte, held *charge) {
		if methodOf(body) == mcp.MethodSubscriptionsListen { // it would never end, as mcp-go detaches it from the stream
			s.refuse(w, http.StatusBadRequest, "subscriptions/listen needs Streamable HTTP, at /mcp")
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.sse.MessageHandler().ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), chargeKey{}, held)))
	})
}
