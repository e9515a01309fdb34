package bridge

import (
	"net/http"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
)

// usualTokens are where a sign-in reply has its token, at a site that hints at bearer auth.
var usualTokens = []string{"/access_token", "/accessToken", "/token"}

// interpret works out what a reply means for the session.
func (c *call) interpret(a *answer, exchange *session.Exchange) session.Outcome {
	reply, manifest := a.reply, c.catalog.Manifest
	o := session.Outcome{Initial: c.catalog.State, Digest: c.catalog.Digest}
	state, stated := manifest.ReadState(reply.State)
	if stated {
		o.State = &state
		c.link.setContext(state)
		if manifest.Outdated(state) {
			c.site.source.RequestRefresh()
		}
	}
	if reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusServiceUnavailable {
		if wait, ok := reply.RetryAfter(); ok {
			c.link.gate.Hold(wait)
		}
	}
	a.signedOut, a.saidSignedOut = signedOut(reply, state), state.SignedOut()
	succeeded := c.succeeded(reply) && !a.signedOut
	token := c.takeCredentials(a, succeeded)

	// The state on a sign-in or a sign-out may describe the request, and so be the one from before it.
	switch {
	case c.tool == c.catalog.signOut && (succeeded || a.signedOut):
		o.Event = session.SignedOut
		if reply.Redirect != nil {
			a.signedOut = false // the sign-in page is where a sign-out should lead
		}
		if saysSignedIn(state) {
			o.State = nil
		}
	case c.tool == c.catalog.signIn && succeeded && state.SignedOut() && token == "" && exchange.CookieValues() == nil:
		a.signedOut = true // a refusal with the status of a success
	case c.tool == c.catalog.signIn && succeeded:
		o.Event, o.Token = session.SignedIn, token
		if c.via == viaConfig {
			o.Event = session.SignedInAgain
		}
		if state.SignedOut() {
			o.State = nil
		}
		c.link.remember(c.passwords)
	case a.signedOut && c.tool != c.catalog.signIn:
		o.Event = session.SignedOutBySite
	default:
		o.Token = token
	}
	return o
}

func saysSignedIn(state aura.State) bool { return state.Authenticated != nil && *state.Authenticated }

func signedOut(reply *upstream.Reply, state aura.State) bool {
	return reply.Status == http.StatusUnauthorized ||
		reply.Status == http.StatusForbidden && state.SignedOut() ||
		reply.Redirect != nil && upstream.IsSignInPath(reply.Redirect) && !saysSignedIn(state)
}

// succeeded takes a write's 302 or 303 for success: it is how many sites say "done, now look there".
func (c *call) succeeded(reply *upstream.Reply) bool {
	redirectedWrite := (reply.Status == http.StatusFound || reply.Status == http.StatusSeeOther) &&
		(c.request.Method != http.MethodGet || c.tool == c.catalog.signOut) && !c.catalog.Manifest.Direct
	return reply.Status/100 == 2 || redirectedWrite
}

// takeCredentials hides the credentials in a reply, and returns the token that the session should keep.
func (c *call) takeCredentials(a *answer, succeeded bool) (token string) {
	isSignIn, pointers := c.tool == c.catalog.signIn, c.tool.capability.Credentials
	switch configured := c.site.Config.Login.TokenPointer; {
	case isSignIn && configured != "":
		pointers = append([]string{configured}, pointers...)
	case isSignIn && c.catalog.Manifest.AuthHint == "bearer":
		pointers = usualTokens
	case !isSignIn && pointers == nil:
		return ""
	}
	if isSignIn {
		a.secrets.AddCredentials(secret.InParameters(a.result.Headers["Location"])...)
		a.secrets.AddCredentials(secret.InParameters(jsondoc.Raw(a.result.Data).Text())...)
	}
	data, err := jsondoc.Parse(a.result.Data)
	if err != nil {
		return ""
	}
	var found []string
	for _, pointer := range pointers {
		if value, _ := jsondoc.Find(data, pointer); value != nil && value != "" {
			found, data = append(found, jsondoc.Raw(jsondoc.Marshal(value)).Text()), jsondoc.Replace(data, pointer, secret.Mask)
		}
	}
	if succeeded && found != nil && checkToken(found[0]) == nil {
		token = found[0]
	}
	if isSignIn && succeeded {
		found = append(found, secret.Hide(data)...)
	} else if isSignIn { // a failure's {"password": "is too short"} is no secret
		found = append(found, secret.HideTokens(data)...)
	}
	a.secrets.AddCredentials(found...)
	c.link.remember(found)
	a.result.Data = jsondoc.Marshal(data)
	return token
}
