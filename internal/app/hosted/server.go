// Package hosted serves a bridge over HTTP to many users.
//
// mcp-go speaks Streamable HTTP and HTTP+SSE. This package adds what it lacks:
// authentication, a check of the origin, an owner for each session id, and limits.
package hosted

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/sync/singleflight"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/redisstore"
	"github.com/aura-mcp/aura-mcp/internal/base/outage"
	"github.com/aura-mcp/aura-mcp/internal/base/share"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/webserver"
	"github.com/aura-mcp/aura-mcp/session"
)

// flushTime lets the results of the last calls reach their SSE streams before those close.
const flushTime = 200 * time.Millisecond

// Options configures a [Server].
type Options struct {
	config.Server
	// ConfigPath is for messages.
	ConfigPath string
	// Listen is the host and port as they were given. That host is an allowed Host.
	Listen string
	// Bridge is what to serve. New gives it its store, its pages, and the defaults of a server.
	Bridge  bridge.Options
	NoPages bool
	// Metrics may be nil.
	Metrics *Metrics
	Log     *slog.Logger
}

// Server is the HTTP side of a bridge.
type Server struct {
	Options
	bridge     *bridge.Bridge
	redis      *redisstore.Store // nil on a lone machine
	warned     []string          // so that a reload repeats no warning
	prefix     string            // the path of the public URL
	keys       atomic.Pointer[keyring]
	issuer     *issuer // or nil
	streamable *server.StreamableHTTPServer
	sse        *server.SSEServer
	sessions   *sessionTable
	sseOwners  sync.Map // the user of each open HTTP+SSE session, by its id

	streams, requests, bodies share.Pool

	probing     singleflight.Group
	storeOutage *outage.Log

	tasks        *tasks.Group
	draining     atomic.Bool
	streaming    context.Context // ends when the streams are to close
	closeStreams context.CancelFunc
}

// New returns a server that is not yet listening. It refuses settings under which one user could act as another.
// The caller must Close it.
func New(ctx context.Context, opts Options) (*Server, error) {
	s := &Server{
		Options: opts, tasks: tasks.NewGroup(opts.Log),
		storeOutage: outage.New(opts.Log, "not ready: the session store cannot be written", "ready: the session store works again"),
		streams:     share.Pool{What: "open streams", Each: 256, Total: 20_000},
		requests:    share.Pool{What: "requests in progress", Each: 256, Total: 8192},
		bodies:      share.Pool{What: "bytes of large requests in progress", Each: 64 << 20, Total: 512 << 20},
	}
	if opts.PublicURL != nil {
		s.prefix = opts.PublicURL.Path
	}
	keys := new(keyring)
	if !opts.HasUsers() {
		keys.owner = newAPIKey("")
	}
	s.keys.Store(keys)
	s.SetAPIKeys(opts.APIKeys)
	if opts.OAuth.Issuer != "" {
		s.issuer = newIssuer(opts.OAuth, s.tasks, opts.Log)
	}
	if err := cmp.Or(s.checkSites(opts.Bridge.Sites), s.checkAudience()); err != nil {
		return nil, err
	}
	if err := s.openBridge(ctx); err != nil {
		s.Close()
		return nil, err
	}
	s.addTransports()
	opts.Metrics.watch(s)
	return s, nil
}

func (s *Server) addTransports() {
	var shared session.Store
	if s.redis != nil {
		shared = s.redis
	}
	s.streaming, s.closeStreams = context.WithCancel(context.Background())
	s.sessions = newSessionTable(shared, func(id string) { forgetSession(s.streamable, id) })
	s.streamable = server.NewStreamableHTTPServer(s.MCPServer(),
		server.WithSessionIdManagerResolver(s.sessions), server.WithStreamableHTTPLogger(quiet(s.Log)),
		server.WithDisableLocalhostProtection(true), server.WithMaxRequestBodyBytes(maxBodyBytes))
	s.sse = server.NewSSEServer(s.MCPServer(),
		server.WithStaticBasePath(s.prefix), server.WithSessionIDGenerator(sseSessionID),
		server.WithSSEDisableLocalhostProtection(true), server.WithSSEMaxRequestBodyBytes(maxBodyBytes))
	hooks := s.MCPServer().GetHooks()
	hooks.AddOnRequestInitialization(keepCounting)
	hooks.AddAfterCallTool(setAside)
}

// quiet keeps mcp-go's complaints about clients that hung up out of all but a verbose log.
func quiet(log *slog.Logger) *slog.Logger {
	if log.Enabled(context.Background(), slog.LevelDebug) {
		return log
	}
	return slog.New(slog.DiscardHandler)
}

func (s *Server) handler() http.Handler {
	private := http.NewServeMux()
	private.HandleFunc("/mcp", s.serveStreamable)
	private.HandleFunc("/mcp/{$}", s.serveStreamable)
	private.HandleFunc("GET /sse", s.serveSSE)
	private.HandleFunc("POST /message", s.serveMessage)
	private.HandleFunc("PUT /sessions/{site}", s.signIn)
	private.HandleFunc("DELETE /sessions/{site}", s.signOut)
	pages := s.pagesHandler()

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A proxy may or may not strip the prefix.
		if rest, ok := strings.CutPrefix(r.URL.Path, s.prefix+"/"); ok && s.prefix != "" && rest != "" {
			r.URL.Path = "/" + rest
			r.URL.RawPath = ""
		}
		switch path := r.URL.Path; {
		case path == "/healthz":
			_, _ = fmt.Fprintln(w, "ok")
		case path == "/readyz":
			s.serveReady(w, r)
		case !s.admitOrigin(w, r):
		case strings.HasPrefix(path, metadataPath):
			s.serveMetadata(w, r)
		case strings.HasPrefix(path, "/.well-known/"): // clients try these, and take a 401 for a challenge
			http.NotFound(w, r)
		case isPage(path):
			pages.ServeHTTP(w, r)
		default:
			if id := s.authenticate(w, r); id != nil {
				private.ServeHTTP(w, s.asUser(r, id))
			}
		}
	})
}

// Serve answers on a listener until ctx ends. It then finishes the running
// calls, closes the bridge and the streams, and returns nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := webserver.New(s.handler(), s.Log)
	failed := make(chan error, 1)
	defer s.tasks.Close()
	s.tasks.Go(func() { failed <- web.Serve(listener) })
	s.tasks.Loop(s.sessions.expire)
	defer s.closeStreams()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.Log.Info("shutting down; finishing the running calls")
	s.draining.Store(true)
	lingering, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	s.tasks.Go(func() {
		s.bridge.Close()
		time.Sleep(flushTime)
		s.closeStreams()
		time.AfterFunc(5*time.Second, giveUp) // only a stalled client is left by then
	})
	err := web.Shutdown(lingering)
	<-s.streaming.Done()
	if err != nil {
		return web.Close()
	}
	return nil
}

// refuse answers a request that goes no further.
func (s *Server) refuse(w http.ResponseWriter, status int, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	s.Metrics.refused(status)
	s.Log.Debug("request refused", "status", status, "reason", message)
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	// A body that never comes must not hold the connection while net/http drains it.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	writeJSON(w, status, map[string]string{"error": message})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
