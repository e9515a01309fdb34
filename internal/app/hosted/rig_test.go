package hosted_test

import (
	"cmp"
	"context"
	"net"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/hosted"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// replica is a running server for one site, named n.
type replica struct {
	t          *testing.T
	url        string
	metrics    *hosted.Metrics
	stop       func()
	server     *hosted.Server
	log        *Buffer
	sessionDir string
}

// keyed gives each user the key NAME-key.
func keyed(users ...string) config.Server {
	settings := config.Server{APIKeys: map[string]string{}}
	for _, user := range users {
		settings.APIKeys[user] = user + "-key"
	}
	return settings
}

func as(user string, headers ...string) []string {
	return append([]string{"Authorization", "Bearer " + user + "-key"}, headers...)
}

func host(t *testing.T, site string, settings config.Server) *replica {
	t.Helper()
	return hostSite(t, bridge.Site{Name: "n", URL: site}, settings)
}

func hostSite(t *testing.T, site bridge.Site, settings config.Server) *replica {
	t.Helper()
	var log Buffer
	settings.Secret = cmp.Or(settings.Secret, "a secret for the test")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	opts := hosted.Options{
		Server: settings, Listen: listener.Addr().String(), Log: log.Logger(), Metrics: hosted.NewMetrics(),
		Bridge: bridge.Options{Sites: []bridge.Site{site}, Home: t.TempDir(), Logger: log.Logger()},
	}
	server, err := hosted.New(t.Context(), opts)
	Must(t, err)
	t.Cleanup(server.Close)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { Equal(t, server.Serve(ctx, listener), nil) })
	r := &replica{t, "http://" + listener.Addr().String(), opts.Metrics, func() { cancel(); serving.Wait() }, server, &log,
		filepath.Join(opts.Bridge.Home, "sessions")}
	t.Cleanup(func() {
		r.stop()
		Lacks(t, &log, "internal error", "panic", TicketPrefix, "c0rrect", "ann-key")
	})
	return r
}

// dial connects a user, and waits until their stream is open.
func (r *replica) dial(user string, route Route, answer Answer) *Agent {
	r.t.Helper()
	before := r.metric("aura_mcp_streams")
	agent := Dial(r.t, r.url, route, user+"-key", answer)
	Eventually(r.t, "the stream", func() bool { return r.metric("aura_mcp_streams") > before })
	agent.Names()
	return agent
}

func (r *replica) metric(name string) float64 {
	page := httptest.NewRecorder()
	r.metrics.Handler().ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	return Metric(page.Body.String(), name)
}

func (r *replica) signIn(user string) {
	r.t.Helper()
	Equal(r.t, Fetch(r.t, "PUT", r.url+"/sessions/n", `{"arguments":`+Credentials(user)+"}", as(user)...).Status, 204)
}

// initialize opens a legacy session, and returns its id.
func (r *replica) initialize(user string) (id string) {
	return Fetch(r.t, "POST", r.url+"/mcp", Message(1, "initialize", InitializeParams), as(user)...).Header.Get("Mcp-Session-Id")
}

// call makes a 2026-07-28 call. more is further members of its params.
func (r *replica) call(user, tool, more string) Response {
	return Fetch(r.t, "POST", r.url+"/mcp", Message(1, "tools/call", `{"name":"`+tool+`",`+more+ModernMeta+"}"),
		ModernHeaders("tools/call", tool, as(user)...)...)
}
