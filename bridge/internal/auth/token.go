package auth

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// token signs in with a token that a person gives, and sends whichever token the session has.
type token struct{ noWay }

func (token) Configure(config *site.Config, found *site.ConfiguredAuth) error {
	if config.Token != "" {
		found.Token = config.Token
		found.Complete = true
		found.Secrets.AddCredentials(config.Token)
	}
	if err := config.SendToken.Check(); err != nil {
		return fmt.Errorf("send_token: %w", err)
	}
	return checkToken(config.Token)
}

const maxTokenBytes = 16 << 10

// checkToken refuses a token that a header cannot carry.
func checkToken(token string) error {
	if len(token) > maxTokenBytes || !httpguts.ValidHeaderFieldValue(token) {
		return fmt.Errorf("a token must be one line of at most %d KiB", maxTokenBytes>>10)
	}
	return nil
}

func (token) Takes(a Attempt) bool { return a.Token != "" || a.resumes() && a.config().Token != "" }

func (token) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	if a.Token == "" {
		return nil, a.Session.Reset(ctx, session.SignedIn, "")
	}
	if err := checkToken(a.Token); err != nil {
		return nil, toolgen.Fail(toolgen.InvalidArguments, "It was not kept: %v.", err)
	}
	given := session.Outcome{Token: withoutScheme(a.Token, a.Catalog, a.Scheme)}
	given.Account = given.Token
	if a.Scheme != "" {
		given.SendAs = aura.SendToken{Header: "Authorization", Prefix: a.Scheme}
	}
	return nil, a.keep(ctx, given)
}

// withoutScheme is for a token as a site's documents show it, which is how people paste it. asked may be empty.
func withoutScheme(token string, c *site.Catalog, asked string) string {
	for _, scheme := range []string{"Bearer", cmp.Or(c.Site.Config.SendToken, c.Manifest.SendToken).Prefix, asked} {
		if scheme != "" {
			token = strings.TrimPrefix(token, scheme+" ")
		}
	}
	return token
}

// OtherScheme returns the scheme that a 401 asks for, if it refuses a token that went as a bearer by default.
func (x *Exchange) OtherScheme() string {
	scheme := upstream.ChallengeOf(x.Reply.Header).TokenScheme()
	if scheme == "Bearer" || x.config().SendToken != (aura.SendToken{}) ||
		!strings.HasPrefix(x.Out.Header.Get("Authorization"), "Bearer ") {
		return ""
	}
	return scheme
}

func (token) Attach(o *Outgoing) {
	config := o.config()
	value := o.Before.Token()
	if o.Role == site.SignIn { // some sites refuse a sign-in that carries an expired token
		value = config.Token
	}
	switch {
	case value == "" || value == basicValue(config.Basic):
	case o.Before.SendAs() != aura.SendToken{} && o.Role != site.SignIn:
		o.Before.SendAs().Authorize(o.Out, value)
	case config.SendToken != aura.SendToken{} || o.Catalog.Site.Granted:
		config.SendToken.Authorize(o.Out, value)
	case o.Tool != nil && !o.Tool.IsPageTool():
		o.Tool.Capability.Authorize(o.Out, value)
	default:
		o.Catalog.Manifest.SendToken.Authorize(o.Out, value)
	}
	if o.Out.URL != o.URL {
		o.Secrets.AddCredentials(url.QueryEscape(value)) // a site may escape the URL once more, as in ?next=
		o.Jar = queryKeeper{o.Jar, o.Out.URL, strings.TrimPrefix(o.Out.URL.RawQuery[len(o.URL.RawQuery):], "&")}
	}
}

// queryKeeper takes a token in the query along to where a redirect leads, as one in a header goes along.
// It stays on one origin, since an address elsewhere may be signed as it is.
type queryKeeper struct {
	upstream.Jar
	first *url.URL
	pair  string
}

func (k queryKeeper) Prepare(r *http.Request) {
	escaped, _, _ := strings.Cut(k.pair, "=")
	if name, _ := url.QueryUnescape(escaped); weburl.Origin(r.URL) == weburl.Origin(k.first) && !r.URL.Query().Has(name) {
		r.URL = new(*r.URL)
		r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+k.pair, "&")
	}
	k.Jar.Prepare(r)
}
