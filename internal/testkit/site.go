// Package testkit gives the tests real parts: sites on loopback, MCP clients and Redis.
package testkit

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Cap is a capability in short.
type Cap struct {
	ID string
	// Route is the method and the template: "GET /notes/{id}".
	Route       string
	Description string
	// Strings names parameters that are optional strings. Schema, if set, is used in its place.
	Strings string
	Schema  string
	// Action holds more members of the action: `"encoding":"json"`.
	Action string
	// More holds more members of the capability: `"effect":"read"`.
	More string
}

// Manifest writes an AURA 1.0 manifest. policy is JSON, or empty.
func Manifest(policy string, caps ...Cap) string {
	entries := make([]string, len(caps))
	for i, c := range caps {
		var properties []string
		for name := range strings.FieldsSeq(c.Strings) {
			properties = append(properties, fmt.Sprintf(`%s:{"type":"string"}`, jsondoc.Marshal(name)))
		}
		method, template, _ := strings.Cut(c.Route, " ")
		action := fmt.Sprintf(`"type":"HTTP","method":%q,"urlTemplate":%s,"parameterMapping":{}`, method, jsondoc.Marshal(template))
		if c.Action != "" {
			action += "," + c.Action
		}
		action = `"action":{` + action + "}"
		if c.More != "" {
			action += "," + c.More
		}
		entries[i] = fmt.Sprintf("\n"+`%s:{"id":%[1]s,"v":1,"description":%s,"parameters":%s,%s}`, jsondoc.Marshal(c.ID),
			jsondoc.Marshal(cmp.Or(c.Description, c.Route)), cmp.Or(c.Schema,
				`{"type":"object","properties":{`+strings.Join(properties, ",")+"}}"), action)
	}
	return fmt.Sprintf(`{"$schema":"x","protocol":"AURA","version":"1.0","site":{"name":"Test","url":"https://unused.invalid"},`+
		`"resources":{},"policy":%s,"capabilities":{%s}}`,
		cmp.Or(policy, "{}"), strings.Join(entries, ","))
}

// State writes an AURA-State header.
func State(json string) string { return base64.StdEncoding.EncodeToString([]byte(json)) }

// Request is what a site received.
type Request struct {
	Method, URI, Path string
	Header            http.Header
	Body              string
}

// Site is an HTTP server on loopback that serves a manifest and records its requests.
type Site struct {
	*httptest.Server

	mu        sync.Mutex
	manifest  string
	handlers  map[string]http.HandlerFunc
	otherwise http.HandlerFunc
	requests  []Request
}

// NewSite starts a site. A path with no handler answers {"ok":true}.
func NewSite(t testing.TB, manifest string) *Site {
	s := &Site{manifest: manifest, handlers: map[string]http.HandlerFunc{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

// GoDown makes the site refuse connections. It keeps one open, so that the port is not given to another test's server.
func (s *Site) GoDown(t testing.TB) {
	t.Helper()
	s.Handle("/hold-the-port", func(w http.ResponseWriter, _ *http.Request) {
		held, _, err := http.NewResponseController(w).Hijack()
		if err == nil {
			t.Cleanup(func() { _ = held.Close() })
			_, _ = io.WriteString(held, "\n")
		}
	})
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.Listener.Addr().String())
	Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, "GET /hold-the-port HTTP/1.0\r\n\r\n")
	Must(t, err)
	_, err = conn.Read(make([]byte, 1))
	Must(t, err)
	s.Close()
}

// Publish replaces the manifest.
func (s *Site) Publish(manifest string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.manifest = manifest
}

// Manifest returns the manifest that is published.
func (s *Site) Manifest() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.manifest
}

// Handle sets the handler for a path, and returns the one that it had, or nil.
func (s *Site) Handle(path string, handler http.HandlerFunc) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.handlers[path]
	s.handlers[path] = handler
	return old
}

// Otherwise sets the handler for each path that has none, the manifest's too.
func (s *Site) Otherwise(handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.otherwise = handler
}

// Requests returns all that have come.
func (s *Site) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Respond is a handler with a fixed answer. headers are names and values in turn.
func Respond(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Drop is a handler that cuts the connection.
func Drop(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// Stall is a handler that never answers.
func Stall(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.mu.Lock()
	s.requests = append(s.requests, Request{r.Method, r.RequestURI, r.URL.Path, r.Header.Clone(), string(body)})
	handler, manifest := s.handlers[r.URL.Path], s.manifest
	if handler == nil {
		handler = s.otherwise
	}
	s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case handler != nil:
		handler(w, r)
	case r.URL.Path == aura.WellKnownPath:
		_, _ = io.WriteString(w, manifest)
	case strings.Contains(r.URL.Path, "/.well-known/"):
		http.NotFound(w, r)
	default:
		_, _ = io.WriteString(w, `{"ok":true}`)
	}
}

// Hits returns the requests for a path. The empty path stands for all but those for a manifest.
func (s *Site) Hits(path string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool {
		return r.Path != path && (path != "" || strings.Contains(r.Path, "/.well-known/"))
	})
}

// Last returns the latest request for a path.
func (s *Site) Last(path string) Request {
	hits := s.Hits(path)
	return hits[len(hits)-1]
}

// Guard answers 401, with this challenge, to any request that lacks one of the values of Authorization.
func Guard(challenge string, taken ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(taken, r.Header.Get("Authorization")) {
			Respond(http.StatusUnauthorized, "{}", "WWW-Authenticate", challenge)(w, r)
		}
	}
}
