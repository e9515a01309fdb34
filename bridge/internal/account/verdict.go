package account

import (
	"context"
	"net/http"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/fails"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/session"
)

// judge says what a reply means, going by the reply alone.
func judge(x *auth.Exchange, opts exchangeOptions) auth.Verdict {
	if !opts.resent && x.LacksCSRF() {
		return auth.StaleCSRF
	}
	switch verdict := x.Judge(byRules(x, byGraphQL(x, byStatus(x), opts))); {
	case verdict == auth.SignedOut && x.Role == site.SignOut && x.Reply.Redirect != nil: // the sign-in page is where a sign-out should lead
		return auth.Succeeded
	case verdict == auth.Succeeded && x.Fault != nil:
		return auth.Incomplete
	default:
		return verdict
	}
}

func byStatus(x *auth.Exchange) auth.Verdict {
	status := x.Reply.Status
	// A write's 302 or 303 is how many sites say "done, now look there".
	done := (status == http.StatusFound || status == http.StatusSeeOther) && !x.Catalog.Manifest.Direct &&
		(x.Method != http.MethodGet || x.Role == site.SignOut)
	switch {
	case status == http.StatusUnauthorized,
		slices.Contains(x.Catalog.Site.Config.SignedOut, status),
		status == http.StatusForbidden && x.State.SignedOut(),
		x.Reply.ToSignIn && !site.SaysSignedIn(x.State):
		return auth.SignedOut
	case status/100 == 2 || done:
		return auth.Succeeded
	}
	return auth.Failed
}

// byRules applies the tool's own rules for a failure. One for a lapsed sign-in also explains a status that is a failure already.
func byRules(x *auth.Exchange, soFar auth.Verdict) auth.Verdict {
	status := x.Reply.Status
	if x.Tool == nil || x.Tool.Fails == nil || status/100 == 3 || status/100 == 5 {
		return soFar
	}
	rule, ok := x.Tool.Fails.Match(fails.Reply{
		Data: jsondoc.Raw(x.Result.Data), Body: x.Reply.Body, ContentType: x.Reply.Header.Get("Content-Type"),
	})
	switch {
	case ok && rule.SignedOut:
		return auth.SignedOut
	case !ok || soFar != auth.Succeeded:
		return soFar
	case rule.Kind == fails.HTML:
		return auth.WebPage
	case x.Role == site.SignIn:
		return auth.SignedOut
	}
	return auth.Failed
}

// settle judges an exchange, and stores what it changed in the session. jar has the cookies that it set.
func (a *Account) settle(ctx context.Context, x *auth.Exchange, jar *session.Exchange, opts exchangeOptions) auth.Verdict {
	if x.Reply == nil {
		a.store(ctx, x, jar, session.Outcome{})
		return auth.Unanswered
	}
	outcome := a.observe(x)
	if x.Role == site.Probe {
		a.store(ctx, x, jar, outcome)
		return byStatus(x)
	}
	verdict := judge(x, opts)
	found := x.Extract(verdict)
	a.secrets.remember(found.Secrets)
	signsIn := x.Role == site.SignIn && verdict == auth.Succeeded && jar != nil
	if signsIn && x.State.SignedOut() && found.Token == "" && jar.CookieValues() == nil {
		a.store(ctx, x, jar, outcome)
		return auth.SignedOut // a refusal with the status of a success
	}
	outcome.Token = found.Token
	outcome.Account = found.Account
	outcome.Event = eventOf(x.Role, verdict, opts)
	if describesRequest(x.State, outcome.Event) {
		outcome.State = nil
	}
	a.store(ctx, x, jar, outcome)
	if x.Role == site.SignIn && verdict == auth.Succeeded {
		a.secrets.remember(x.Passwords)
	}
	if signsIn && x.StoreErr == nil && !a.confirmSignIn(ctx, x) {
		return auth.SignedOut
	}
	return verdict
}

// observe takes in what any reply may say: the user's state, and a wish to be left alone.
func (a *Account) observe(x *auth.Exchange) session.Outcome {
	outcome := session.Outcome{Initial: x.Catalog.State, Digest: x.Catalog.Digest}
	if state, ok := x.Catalog.Manifest.ReadState(x.Reply.State); ok {
		x.State = state
		outcome.State = &state
		a.setContext(state)
		if x.Catalog.Manifest.Outdated(state) {
			a.Site.Source.RequestRefresh()
		}
	}
	if status := x.Reply.Status; status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		if wait, ok := x.Reply.RetryAfter(); ok {
			a.gate.Pause(wait)
		}
	}
	return outcome
}

// eventOf says what a verdict does to the user's standing.
func eventOf(role site.Role, verdict auth.Verdict, opts exchangeOptions) session.Event {
	switch taken := verdict == auth.Succeeded || verdict == auth.Incomplete; { // cookies come before the body
	case role == site.SignIn && taken && opts.renewal:
		return session.SignedInAgain
	case role == site.SignIn && taken:
		return session.SignedIn
	case role == site.SignOut && (taken || verdict == auth.SignedOut):
		return session.SignedOut
	case role == site.NoRole && verdict == auth.SignedOut && !opts.trusted:
		return session.SignedOutBySite
	}
	return session.NoEvent
}

// describesRequest reports whether the state on a sign-in or a sign-out is the one from before it.
func describesRequest(state aura.State, event session.Event) bool {
	switch event {
	case session.SignedIn, session.SignedInAgain:
		return state.SignedOut()
	case session.SignedOut:
		return site.SaysSignedIn(state)
	default:
		return false
	}
}

// confirmSignIn asks for the new session's state. Many sites set a cookie on a
// refusal too, so a sign-in has failed if both states say that no one is signed in.
func (a *Account) confirmSignIn(ctx context.Context, x *auth.Exchange) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), WarmTimeout)
	defer cancel()
	x.After = a.Probe(ctx, x.Catalog, x.After)
	state, fresh := x.After.State(x.Catalog.Digest)
	return !x.State.SignedOut() || !fresh || !state.SignedOut()
}
