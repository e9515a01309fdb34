package pages_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"go.uber.org/goleak"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const base = "http://pages.invalid"

// bench is a bridge whose pages are reached with no socket, so that it also runs in a synctest bubble.
type bench struct {
	*Rig
	t *testing.T
}

func serve(t *testing.T, sites ...bridge.Site) bench {
	return serveWith(t, bridge.Options{Sites: sites})
}

func serveWith(t *testing.T, opts bridge.Options) bench {
	opts.PagesURL = func(context.Context) string { return base }
	return bench{ServeWith(t, opts), t}
}

// visitor has proved to be a user.
func (b bench) visitor(user string) *Visitor {
	v := NewVisitor(b.t)
	v.Transport = &asUser{b.Pages(), user, v.Transport}
	return v
}

func (b bench) open(address string) Page { return b.visitor("").Open(address) }

// call makes a call that has no one to ask.
func (b bench) call(user, tool, arguments string) *toolgen.Result {
	return b.Call(bridge.WithUser(b.t.Context(), user), bridge.Call{Capability: tool, Arguments: []byte(arguments)})
}

type asUser struct {
	pages     http.Handler
	user      string
	elsewhere http.RoundTripper
}

func (a *asUser) RoundTrip(r *http.Request) (*http.Response, error) {
	if "http://"+r.URL.Host != base {
		return a.elsewhere.RoundTrip(r)
	}
	recorder := httptest.NewRecorder()
	a.pages.ServeHTTP(recorder, r.Clone(bridge.WithUser(r.Context(), a.user)))
	response := recorder.Result()
	response.Request = r
	return response, nil
}
