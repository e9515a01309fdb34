package bridge

import (
	"net/http"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/secret"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
)

// usualTokens are where a sign-in reply has its token, at a site that hints at bearer auth.
var usualTokens = []string{"/access_token", "/accessToken", "/token"}

// interpret works out what a reply means for the session.
func (c *call) interpret(a *answer, exchange *session.Exchange) session.Outcome {
	reply, manifest := a.reply, c.catalog.Manifest
	o := session.Outcome{Digest: c.catalog.Digest}
	state, stated := manifest.ReadState(reply.State)
	if stated {
		o.State = &state
		c.link.setContext(state.Context)
		if manifest.Outdated(state) {
			c.site.source.Nudge()
		}
	}
	if reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusServiceUnavailable {
		if wait, ok := reply.RetryAfter(); ok {
			c.link.gate.Hold(wait)
		}
	}
	a.signedOut = signedOut(reply, state)
	succeeded := c.succeeded(reply) && !a.signedOut
	token := c.takeCredentials(a, succeeded)

	switch {
	case c.tool == c.catalog.signOut && (succeeded || a.signedOut):
		o.Event, a.signedOut = session.SignedOut, a.signedOut && reply.Redirect == nil
		if !state.SignedOut() && state.Authenticated != nil {
			o.State = nil // it describes the request, which was still signed in
		}
	case c.tool == c.catalog.signIn && succeeded:
		if state.SignedOut() {
			if token == "" && exchange.CookieValues() == nil { // a refusal with the status of a success
				a.signedOut = true
				break
			}
			o.State = nil // it describes the request, which was not yet signed in
		}
		if o.Event, o.Token = session.SignedIn, token; c.via == viaConfig {
			o.Event = session.SignedInAgain
		}
		c.link.remember(c.passwords)
	case a.signedOut && c.tool != c.catalog.signIn:
		o.Event = session.SignedOutBySite
	default:
		o.Token = token
	}
	return o
}

func signedOut(reply *upstream.Reply, state aura.State) bool {
	signedIn := state.Authenticated != nil && *state.Authenticated
	return reply.Status == http.StatusUnauthorized ||
		reply.Status == http.StatusForbidden && state.SignedOut() ||
		reply.Redirect != nil && upstream.IsSignInPath(reply.Redirect) && !signedIn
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
	if isSignIn && succeeded { // a failure's {"password": "is too short"} is no secret
		found = append(found, secret.Hide(data)...)
	}
	a.secrets.AddCredentials(found...)
	c.link.remember(found)
	a.result.Data = jsondoc.Marshal(data)
	return token
}
