package hosted_test

import (
	"crypto/ed25519"
	"encoding/json"
	"io"
	"maps"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const audience = "https://mcp.example/mcp"

type issuer struct {
	*Site
	t   *testing.T
	key jose.SigningKey
}

func newIssuer(t *testing.T, discovery string) *issuer {
	t.Helper()
	i := &issuer{Site: NewSite(t, ""), t: t}
	i.Handle(discovery, Respond(200, `{"issuer":"`+i.URL+`","jwks_uri":"`+i.URL+`/keys"}`))
	i.rotate("first")
	return i
}

func (i *issuer) rotate(id string) {
	public, private, _ := ed25519.GenerateKey(nil)
	published, _ := json.Marshal(jose.JSONWebKey{Key: public, KeyID: id})
	i.key = jose.SigningKey{Algorithm: jose.EdDSA, Key: jose.JSONWebKey{Key: private, KeyID: id}}
	i.Handle("/keys", Respond(200, `{"keys":[{"kty":"unknown"},`+string(published)+"]}"))
}

type claims = map[string]any

func (i *issuer) token(changes claims) string {
	all := claims{"iss": i.URL, "aud": audience, "sub": "ann", "scope": "openid aura", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, changes)
	signer, err := jose.NewSigner(i.key, nil)
	Must(i.t, err)
	token, err := jwt.Signed(signer).Claims(all).Serialize()
	Must(i.t, err)
	return token
}

func (i *issuer) host() *replica {
	settings := keyed("ann")
	settings.OAuth = config.OAuth{Issuer: i.URL, Audience: audience, Scopes: []string{"aura"}}
	return host(i.t, NewNotebook(i.t, "cookie").URL, settings)
}

func (r *replica) present(token string) Response {
	return Fetch(r.t, "POST", r.url+"/mcp", Message(1, "initialize", InitializeParams), "Authorization", "Bearer "+token)
}

func TestAccessTokens(t *testing.T) {
	t.Parallel()
	i := newIssuer(t, "/.well-known/openid-configuration")
	r, forger := i.host(), *newIssuer(t, "/")
	forged, now := forger.token(claims{"iss": i.URL}), time.Now().Unix()
	forger.key = jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}
	for name, c := range map[string]struct {
		token string
		want  int
	}{
		"good":             {i.token(nil), 200},
		"lists":            {i.token(claims{"aud": []string{"other", audience}, "scope": "", "scp": []string{"aura"}}), 200},
		"expired":          {i.token(claims{"exp": now - 1}), 401},
		"endless":          {i.token(claims{"exp": nil}), 401},
		"early":            {i.token(claims{"nbf": now + 600}), 401},
		"another audience": {i.token(claims{"aud": "https://other.example"}), 401},
		"another issuer":   {i.token(claims{"iss": "https://other.example"}), 401},
		"no subject":       {i.token(claims{"sub": ""}), 401},
		"forged":           {forged, 401},
		"symmetric":        {forger.token(claims{"iss": i.URL}), 401},
		"without scope":    {i.token(claims{"scope": "aura:read"}), 403},
	} {
		if got := r.present(c.token); got.Status != c.want {
			t.Errorf("%s: %d %s", name, got.Status, got.Body)
		}
	}
	const metadata = "/.well-known/oauth-protected-resource/mcp"
	Contains(t, r.present("").Header.Get("WWW-Authenticate"), `resource_metadata="`+r.url+metadata+`"`, `scope="aura"`)
	Contains(t, Fetch(t, "GET", r.url+metadata, "").Body, `"authorization_servers":["`+i.URL+`"]`)

	r.signIn("ann") // by her API key, which makes her another user
	Dial(t, r.url, Route(Modern), i.token(nil), nil).Fails("signed_out", "n_whoami", "{}")
}

func TestTheIssuerMayBeDownAndMayRotate(t *testing.T) {
	t.Parallel()
	i := newIssuer(t, "/.well-known/oauth-authorization-server")
	r, old, keys := i.host(), i.token(nil), i.Handle("/keys", Drop)
	Together(20, func(int) { Equal(t, r.present(old).Status, 503) })
	Equal(t, r.present(old).Status, 503)
	Equal(t, strings.Count(r.log.String(), "level=WARN"), 1)
	i.Handle("/keys", keys)
	Equal(t, r.present(old).Status, 200)
	i.rotate("second")
	Equal(t, r.present(i.token(nil)).Status, 200)
	Equal(t, r.present(old).Status, 401)
	Equal(t, strings.Count(r.log.String(), "answers again"), 1)
}

func TestTheResourceCoversTheURLThatTheClientUses(t *testing.T) {
	t.Parallel()
	const metadata = "/.well-known/oauth-protected-resource"
	site := NewNotebook(t, "cookie")
	for _, c := range []struct{ public, audience, mcp, sse, root string }{
		{"https://mcp.example", "api://aura", "https://mcp.example/mcp", "https://mcp.example/sse", "https://mcp.example"},
		{"https://mcp.example/a", "https://api.example/aura", "https://mcp.example/a/mcp",
			"https://mcp.example/a/sse", "https://mcp.example/a"},
		{"https://mcp.example", "https://mcp.example/", "https://mcp.example/", "https://mcp.example/", "https://mcp.example/"},
		{"", audience, audience, "https://mcp.example/sse", audience},
	} {
		settings := config.Server{OAuth: config.OAuth{Issuer: site.URL, Audience: c.audience}}
		if c.public != "" {
			settings.PublicURL, _ = url.Parse(c.public)
		}
		r := host(t, site.URL, settings)
		get := func(path string) Response { return Fetch(t, "GET", r.url+path, "", "Host", "mcp.example") }
		for endpoint, want := range map[string]string{"/mcp": c.mcp, "/sse": c.sse, "/message": c.sse} {
			_, path, _ := strings.Cut(get(endpoint).Header.Get("WWW-Authenticate"), `resource_metadata="https://mcp.example`)
			Contains(t, get(strings.TrimSuffix(path, `"`)).Body, `"resource":`+Quote(want))
		}
		Contains(t, get(metadata).Body, `"resource":`+Quote(c.root))
	}
}

func TestEntraIDGrantsAScopeByItsLastName(t *testing.T) {
	t.Parallel()
	i := newIssuer(t, "/.well-known/openid-configuration")
	scopes := []string{"api://aura/tools", "repo/read"}
	r := host(t, i.URL, config.Server{OAuth: config.OAuth{Issuer: i.URL, Audience: audience, Scopes: scopes}})
	for scp, want := range map[string]int{
		"tools repo/read": 200, "api://aura/tools repo/read": 200, "tools read": 403, "api://other/tools repo/read": 403, "repo/read": 403,
	} {
		Equal(t, r.present(i.token(claims{"scp": scp})).Status, want)
	}
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	t.Parallel()
	i := newIssuer(t, "/.well-known/openid-configuration")
	r, expires := i.host(), time.Now().Add(3*time.Second).Truncate(time.Second)
	stream, events := Open(t, "GET", r.url+"/sse", "", "Authorization", "Bearer "+i.token(claims{"exp": expires.Unix()}))
	_, err := io.ReadAll(events)
	Must(t, err)
	Equal(t, stream.Status, 200)
	Equal(t, time.Now().Before(expires), false)
}
