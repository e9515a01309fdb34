package signin

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/webserver"
	"github.com/aura-mcp/aura-mcp/internal/oauth"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// flowTimeout is how long a person may take at an OAuth server.
const flowTimeout = 10 * time.Minute

// returnPort is where an OAuth server sends back a person who is at this machine (RFC 8252 section 7.3).
type returnPort struct {
	listener  net.Listener
	url, path string

	web      *http.Server // nil until it serves
	served   <-chan struct{}
	answered atomic.Bool
	outcome  chan error
}

// listen opens the port of a redirect URI, or any port if that is empty.
func listen(ctx context.Context, redirectURI string) (*returnPort, error) {
	u, _ := url.Parse(cmp.Or(redirectURI, "http://127.0.0.1:0/oauth/callback")) // the config has been checked
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "80")))
	if err != nil {
		return nil, toolgen.Fail(toolgen.NotAllowed, "The port for the return from the OAuth server cannot be opened: %v.", err)
	}
	u.Host = listener.Addr().String()
	return &returnPort{listener: listener, url: cmp.Or(redirectURI, u.String()),
		path: cmp.Or(u.Path, "/"), outcome: make(chan error, 1)}, nil
}

// serve has answer take the person's return, once.
func (p *returnPort) serve(log *slog.Logger, flow oauth.Flow, answer func(http.ResponseWriter, url.Values) error) {
	p.web = webserver.New(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Any program or page can reach the port, so only the answer to this sign-in ends the wait.
		if r.URL.Path != p.path || !flow.AnsweredBy(r.URL.Query()) || p.answered.Swap(true) {
			webpage.StrayReturn.Write(w)
			return
		}
		p.outcome <- answer(w, r.URL.Query())
	}), log)
	p.served = tasks.Go(log, func() { _ = p.web.Serve(p.listener) })
}

// await returns the answer's error, or why none came.
func (p *returnPort) await(ctx context.Context) error {
	select {
	case err := <-p.outcome:
		return err
	case <-ctx.Done():
	case <-time.After(flowTimeout):
	}
	if p.answered.Swap(true) { // they came back at the last moment
		return <-p.outcome
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return toolgen.Fail(toolgen.SignedOut, "No one came back from the OAuth server within %v. Start again.", flowTimeout)
}

func (p *returnPort) close() {
	if p.web == nil {
		_ = p.listener.Close()
		return
	}
	brief, cancel := context.WithTimeout(context.Background(), time.Second) // a browser may hold a spare connection open
	defer cancel()
	_ = p.web.Shutdown(brief)
	_ = p.web.Close()
	<-p.served
}

// relays holds, by redirect URI, how to close each port that passes a person on to the pages.
type relays struct {
	mu   sync.Mutex
	stop map[string]func()
}

// BeginOAuthFromPage is BeginOAuth for a page. If the site has a redirect URI of its own, that passes the person on to callback.
func (v *Service) BeginOAuthFromPage(ctx context.Context, name, callback string) (address string, flow oauth.Flow, err error) {
	s, err := v.Sites.Current().Named(name)
	if err != nil {
		return "", flow, err
	}
	settings := s.Config.Login.OAuth
	if settings == nil || settings.RedirectURI == "" || account.UserOf(ctx) != "" { // other users are at other machines
		return v.BeginOAuth(ctx, name, callback)
	}
	address, flow, err = v.BeginOAuth(ctx, name, settings.RedirectURI)
	if err != nil {
		return "", flow, err
	}
	return address, flow, v.relay(ctx, flow, callback)
}

// relay listens at a flow's redirect URI until the person is back. It ends any earlier flow that listens there.
func (v *Service) relay(ctx context.Context, flow oauth.Flow, callback string) error {
	v.relays.mu.Lock()
	defer v.relays.mu.Unlock()
	if stop := v.relays.stop[flow.RedirectURL]; stop != nil {
		stop()
	}
	port, err := listen(ctx, flow.RedirectURL)
	if err != nil {
		return err
	}
	open, cancel := context.WithCancel(v.Users.Tasks.Context())
	port.serve(v.Users.Log, flow, func(w http.ResponseWriter, query url.Values) error {
		webpage.Redirect(w, callback+"?"+query.Encode())
		return nil
	})
	closed := tasks.Go(v.Users.Log, func() {
		defer port.close()
		_ = port.await(open) // if no one comes, the link expires
	})
	if v.relays.stop == nil {
		v.relays.stop = map[string]func(){}
	}
	v.relays.stop[flow.RedirectURL] = func() {
		cancel()
		<-closed
	}
	return nil
}
