package hosted_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// link returns the page that a refused call gives.
func (r *replica) link(credential, tool string) string {
	return Dial(r.t, r.url, SSE, credential, nil).Call(tool, "{}").Link()
}

func TestAVisitorFirstProvesToBeTheLinksUser(t *testing.T) {
	t.Parallel()
	site := NewNotebook(t, "cookie")
	r := host(t, site.URL, keyed("ann", "bob"))
	link, v := r.link("ann-key", "n_whoami"), NewVisitor(t)
	ask := v.Open(link).Is(200, "show that it is you")
	Lacks(t, ask.Body, site.URL)
	Lacks(t, ask.Submit("Continue", "key", "a-wrong-key").Is(403, "does not know that key").Body, "a-wrong-key")
	action, form := ask.Form("Continue", "key", "ann-key")
	Equal(t, v.Open(action).URL.String(), link)
	v.Post(action, form).Is(403, "not accepted")
	v.Open(link, "Host", "rebound.invalid").Is(403, "is not this server's")
	v.Open(link, as("bob")...).Is(404)
	NewVisitor(t).Open(link+"/", as("ann")...).Submit("Sign in").Is(422, "Fill in") // the form goes without the header
	ask.Submit("Continue", "key", "bob-key").Is(404, "Use another account")

	page := v.Open(link).Submit("Continue", "key", "ann-key").Is(200, "Sign in to n")
	action, form = page.Form("Sign in", "user", "eve", "password", Password)
	NewVisitor(t).Post(action, form, "Origin", r.url).Is(403, "Nothing was changed")
	Equal(t, len(site.Hits("/login")), 0)

	cookie := v.Jar.Cookies(page.URL)[0]
	Equal(t, Fetch(t, "DELETE", r.url+"/sessions/n", "", "Cookie", cookie.String()).Status, 401)
	NewVisitor(t).Open(link, "Cookie", strings.Replace(cookie.String(), "=", "=AAAA", 1)).Is(200, "show that it is you")
	page.Submit("Sign in", "user", "ann", "password", Password).Is(200, "You are signed in")
	Contains(t, r.call("ann", "n_whoami", "").Body, `"data":"ann"`)
	Contains(t, r.call("bob", "n_whoami", "").Body, "signed_out")
}

func TestAProofEndsWithItsKey(t *testing.T) {
	t.Parallel()
	r := host(t, NewNotebook(t, "cookie").URL, keyed("ann"))
	page := NewVisitor(t).Open(r.link("ann-key", "n_delete_note")).Submit("Continue", "key", "ann-key")
	r.server.SetAPIKeys(map[string]string{"ann": "her-new-key"})
	page.Submit("Approve").Is(403, "show that it is you")
}

func TestAServerWithNoUsersAsksForNoProof(t *testing.T) {
	t.Parallel()
	r := host(t, NewNotebook(t, "cookie").URL, config.Server{AllowedOrigins: []string{"http://app.invalid"}})
	v, link := NewVisitor(t), r.link("", "n_delete_note")
	page := v.Open(link, "Origin", "http://app.invalid").Is(200, "Approve")
	Equal(t, page.Header.Get("Access-Control-Allow-Origin"), "")
	action, form := page.Form("Approve")
	v.Post(action, form, "Origin", "http://app.invalid").Is(403)
}

func TestEachStepOfAPageMayGoToAnotherReplica(t *testing.T) {
	t.Parallel()
	site, settings := NewNotebook(t, "cookie"), keyed("ann")
	settings.Redis, settings.Secret = NewRedis(t).URL, "a secret for the test"
	settings.PublicURL = &url.URL{Scheme: "http", Host: "mcp.invalid", Path: "/team"}
	replicas := []*replica{host(t, site.URL, settings), host(t, site.URL, settings)}
	v, turn := NewVisitor(t), 0
	v.Transport.(*http.Transport).DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		turn++
		return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(replicas[turn%2].url, "http://"))
	}
	link := replicas[0].link("ann-key", "n_whoami")
	Contains(t, link, "http://mcp.invalid/team/pages/")
	v.Open(link).Submit("Continue", "key", "ann-key").Submit("Sign in", "user", "ann", "password", Password).Is(200, "signed in")
	v.Open(replicas[1].link("ann-key", "n_delete_note")).Submit("Continue", "key", "ann-key").Submit("Approve").Is(200, "Approved")
	Together(8, func(i int) { replicas[i%2].call("ann", "n_delete_note", "") })
	Equal(t, len(site.Hits("/note")), 1)
}

// withClient makes the issuer sign visitors in, and answer each code with these tokens.
func (i *issuer) withClient(tokens func() (access, id string)) *replica {
	i.Handle("/.well-known/openid-configuration", Respond(200, fmt.Sprintf(
		`{"issuer":%q,"jwks_uri":"%[1]s/keys","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token"}`, i.URL)))
	i.Handle("/authorize", func(w http.ResponseWriter, r *http.Request) {
		answer := url.Values{"code": {"code-" + r.FormValue("code_challenge")}, "state": {r.FormValue("state")}, "iss": {i.URL}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	})
	i.Handle("/token", func(w http.ResponseWriter, r *http.Request) {
		access, id := tokens()
		challenge := sha256.Sum256([]byte(r.FormValue("code_verifier")))
		if _, secret, _ := r.BasicAuth(); access == "" || secret != "c0rrect-secret" ||
			r.FormValue("code") != "code-"+base64.RawURLEncoding.EncodeToString(challenge[:]) {
			Respond(400, Quote(r.PostForm.Encode()))(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, `{"token_type":"Bearer","access_token":%q,"id_token":%q}`, access, id)
	})
	return host(i.t, NewNotebook(i.t, "cookie").URL,
		config.Server{OAuth: config.OAuth{Issuer: i.URL, Audience: audience, ClientID: "pages", ClientSecret: "c0rrect-secret"}})
}

func TestTheIssuerVouchesForAVisitor(t *testing.T) {
	t.Parallel()
	i, answers := newIssuer(t, "/"), make(chan [2]string, 1)
	r := i.withClient(func() (access, id string) {
		tokens := <-answers
		answers <- tokens
		return tokens[0], tokens[1]
	})
	link, v := r.link(i.token(nil), "n_whoami"), NewVisitor(t)
	for name, c := range map[string]struct {
		access, id string
		want       int
	}{
		"by access token, though the ID token has another subject": {i.token(nil), i.token(claims{"aud": "pages", "sub": "x"}), 200},
		"by ID token":               {"opaque", i.token(claims{"aud": "pages"}), 200},
		"another user":              {"opaque", i.token(claims{"aud": "pages", "sub": "bob"}), 404},
		"another client's ID token": {"opaque", i.token(claims{"aud": "other"}), 502},
		"a forged ID token":         {"opaque", newIssuer(t, "/").token(claims{"aud": "pages", "iss": i.URL}), 502},
		"a refused code":            {"", "", 502},
	} {
		answers <- [2]string{c.access, c.id}
		if got := NewVisitor(t).Open(link).Status; got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
		<-answers
	}
	Lacks(t, r.log, "code-", "eyJ")
	answers <- [2]string{i.token(claims{"sub": "bob"})}
	NewVisitor(t).Open(link).Is(404, link+"/issuer?account=another")
	NewVisitor(t).Open(link + "/issuer?account=another")
	Contains(t, i.Last("/authorize").URI, "prompt=login")
	<-answers

	v.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if next.URL.Path == "/pages/visitor" {
			return http.ErrUseLastResponse
		}
		return nil
	}
	back := v.Open(link).Header.Get("Location")
	NewVisitor(t).Open(back).Is(400, "another browser")
	v.Open(strings.Replace(back, "iss=http", "iss=https", 1)).Is(502, "did not finish")
	v.Open(back).Is(400)
	cancelled := strings.Replace(v.Open(link).Header.Get("Location"), "code=", "error=access_denied&x=", 1)
	v.Open(cancelled).Is(403, "cancelled")
}

func TestTwoUsersReturnFromOAuthInOneBrowser(t *testing.T) {
	t.Parallel()
	site := NewOAuthServer(t, 3600)
	r := hostSite(t, bridge.Site{Name: "n", URL: site.URL, Login: bridge.Login{OAuth: &bridge.OAuth{Issuer: site.URL, ClientID: "aura"}}},
		keyed("ann", "bob"))
	v := NewVisitor(t)
	v.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if next.URL.Path == "/authorize" {
			return http.ErrUseLastResponse
		}
		return nil
	}
	leave := func(key string) string {
		return v.Open(r.link(key, "n_read")).Submit("Continue", "key", key).Submit("Sign in").Header.Get("Location")
	}
	for _, away := range []string{leave("ann-key"), leave("bob-key")} {
		v.Open(away).Is(200, "You are signed in")
	}
}

func TestAUserWhoCannotProveThemselvesInABrowserGetsNoLink(t *testing.T) {
	t.Parallel()
	i := newIssuer(t, "/.well-known/openid-configuration")
	r := i.host()
	Equal(t, r.link(i.token(nil), "n_whoami"), "")
	Contains(t, r.link("ann-key", "n_whoami"), "/pages/")
}

func TestNothingIsApprovedWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	r, _, site, redis := twoReplicas(t)
	page := NewVisitor(t).Open(r.link("ann-key", "n_delete_note")).Submit("Continue", "key", "ann-key")
	redis.Stop()
	Lacks(t, page.Submit("Approve").Is(503, "not available now").Body, redis.Address)
	Contains(t, r.call("ann", "n_delete_note", "").Body, "unreachable")
	Equal(t, len(site.Hits("/note")), 0)
}
