package account

import (
	"net/http"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// interpret works out what a reply means for the session.
func (a *Account) interpret(x *auth.Exchange, setCookies bool, t terms) session.Outcome {
	reply, o := x.Reply, session.Outcome{Initial: x.Catalog.State, Digest: x.Catalog.Digest}
	if state, ok := x.Catalog.Manifest.ReadState(reply.State); ok {
		x.State, o.State = state, &state
		a.setContext(state)
		if x.Catalog.Manifest.Outdated(state) {
			a.Site.Source.RequestRefresh()
		}
	}
	if reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusServiceUnavailable {
		if wait, ok := reply.RetryAfter(); ok {
			a.gate.Hold(wait)
		}
	}
	if x.Role == site.Probe {
		return o
	}
	x.Result = toolgen.FromReply(reply.Status, reply.Header, reply.Body)
	x.Result.State = reply.State
	x.SignedOut = signedOut(x)
	x.Succeeded = succeeded(x) && !x.SignedOut
	x.Interpret()
	x.Secrets.AddCredentials(x.Found...)
	a.secrets.remember(x.Found)

	// The state on a sign-in or a sign-out may describe the request, and so be the one from before it.
	switch {
	case x.Resend:
	case x.Role == site.SignOut && (x.Succeeded || x.SignedOut):
		o.Event = session.SignedOut
		if reply.Redirect != nil { // the sign-in page is where a sign-out should lead
			x.Succeeded, x.SignedOut = true, false
		}
		if saysSignedIn(x.State) {
			o.State = nil
		}
	case x.Role == site.SignIn && x.Succeeded && x.State.SignedOut() && x.Token == "" && !setCookies:
		x.SignedOut = true // a refusal with the status of a success
	case x.Role == site.SignIn && x.Succeeded:
		if o.Event, o.Token = session.SignedIn, x.Token; t.renewal {
			o.Event = session.SignedInAgain
		}
		if x.State.SignedOut() {
			o.State = nil
		}
		a.secrets.remember(x.Passwords)
	case x.SignedOut && x.Role != site.SignIn && !t.trusted:
		o.Event = session.SignedOutBySite
	default:
		o.Token = x.Token
	}
	return o
}

func saysSignedIn(state aura.State) bool { return state.Authenticated != nil && *state.Authenticated }

func signedOut(x *auth.Exchange) bool {
	return x.Reply.Status == http.StatusUnauthorized || slices.Contains(x.Catalog.Site.Config.SignedOut, x.Reply.Status) ||
		x.Reply.Status == http.StatusForbidden && x.State.SignedOut() ||
		x.Reply.ToSignIn && !saysSignedIn(x.State)
}

// succeeded takes a write's 302 or 303 for success: it is how many sites say "done, now look there".
func succeeded(x *auth.Exchange) bool {
	status := x.Reply.Status
	redirected := (status == http.StatusFound || status == http.StatusSeeOther) && !x.Catalog.Manifest.Direct
	return status/100 == 2 || redirected && (x.Method != http.MethodGet || x.Role == site.SignOut)
}
