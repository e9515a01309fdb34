package auth

import (
	"net/http"
	"sync/atomic"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Exchange is one request to a site, and what came of it.
type Exchange struct {
	*site.Request
	// Before is the session that the request was sent in, and After is the session that its reply left.
	Before, After *session.Snapshot
	// Out holds the credentials: its URL replaces the request's, and its headers are added. Jar has the cookies.
	Out *aura.Request
	Jar upstream.Jar
	// CSRF is the value that the site last handed this account in a header. It outlasts the exchange.
	CSRF *atomic.Pointer[string]

	Reply  *upstream.Reply // nil if none came
	Fault  *upstream.Error // set if none came, or only a part
	State  aura.State      // the reply's, if it has one
	Result *toolgen.Result
	// Succeeded and SignedOut judge the reply. A way may correct them.
	Succeeded, SignedOut bool
	// Resend is set if the site refused the request only for want of a value that it hands out.
	// Visit is then a page to get that value from, or nil if the reply had it.
	Resend bool
	Visit  *site.Request
	// Token is one that the session should keep. Found holds all the secrets in the reply.
	Token string
	Found []string
	// Secrets is all that the result must not show.
	Secrets secret.Set

	SignInErr error // why the bridge could not sign in by itself, or why that would not help
	StoreErr  error // why what the reply changed was not stored
}

// Attach puts the session's credentials in x.Out.
func (x *Exchange) Attach() {
	x.Out = &aura.Request{URL: x.URL, Header: http.Header{}}
	for _, way := range ways {
		way.Attach(x)
	}
}

// Interpret has each way read the reply.
func (x *Exchange) Interpret() {
	for _, way := range ways {
		way.Interpret(x)
	}
}

// Release frees the reply's share of the memory limit. x may be nil.
func (x *Exchange) Release() {
	if x != nil && x.Reply != nil {
		x.Reply.Release()
	}
}

func (x *Exchange) config() *site.Config { return &x.Catalog.Site.Config }
