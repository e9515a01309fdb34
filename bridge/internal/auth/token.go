package auth

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// token signs in with a token that a person gives, and sends whichever token the session has.
type token struct{ passive }

func (token) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	config := &a.Catalog.Site.Config
	configured := a.Arguments == nil && config.Login.Arguments == nil && config.Login.OAuth == nil
	if a.Token == "" && (!configured || config.Token == "" && basicToken(config) == "") {
		return nil, errOtherWay
	}
	if err := site.CheckToken(a.Token); err != nil {
		return nil, toolgen.Fail(toolgen.InvalidArguments, "It was not kept: %v.", err)
	}
	// People paste a token with its scheme, as the site's documents show it.
	value := strings.TrimPrefix(a.Token, "Bearer ")
	if prefix := cmp.Or(config.SendToken, a.Catalog.Manifest.SendToken).Prefix; prefix != "" {
		value = strings.TrimPrefix(value, prefix+" ")
	}
	return nil, a.Session.Reset(ctx, session.SignedIn, value)
}

func (token) Attach(x *Exchange) {
	config, value := x.config(), x.Before.Token()
	if x.Role == site.SignIn { // some sites refuse a sign-in that carries an expired token
		value = config.Token
	}
	switch {
	case value == "" || value == basicToken(config):
	case config.SendToken != aura.SendToken{} || config.Login.OAuth != nil: // an OAuth token is a bearer, whatever else the site takes
		config.SendToken.Authorize(x.Out, value)
	case x.Tool != nil:
		x.Tool.Capability.Authorize(x.Out, value)
	default:
		x.Catalog.Manifest.SendToken.Authorize(x.Out, value)
	}
	if x.Out.URL != x.URL {
		x.Secrets.AddCredentials(url.QueryEscape(value)) // a site may escape the URL once more, as in ?next=
		x.Jar = queryKeeper{x.Jar, x.Out.URL, strings.TrimPrefix(x.Out.URL.RawQuery[len(x.URL.RawQuery):], "&")}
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
