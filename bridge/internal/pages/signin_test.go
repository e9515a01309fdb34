package pages_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

func withNotebook(t *testing.T) (*Notebook, bench) {
	site := NewNotebook(t, "cookie")
	return site, serve(t, bridge.Site{URL: site.URL})
}

func TestAPersonSignsInOnThePage(t *testing.T) {
	site, b := withNotebook(t)
	ann := b.ConnectAs("ann", Legacy, nil)
	ann.Names()
	refused := ann.Fails("signed_out", "whoami", "{}")
	Contains(t, refused.Error, "the link in url", "Give it to the user")
	page := b.visitor("ann").Open(refused.Link()).Is(200, "Sign in to", "Test", site.URL, `"one-time-code" id="field-1" name="password"`)

	page.Submit("Sign in", "user", "ann").Is(422, "Fill in “Password”")
	page = page.Submit("Sign in", "user", `"ann"`, "password", "not the password").Is(422,
		"is wrong", "4 tries left", `value="&#34;ann&#34;"`)
	Lacks(t, page.Body, "not the password")
	Equal(t, len(site.Hits("/login")), 1)

	page.Submit("Sign in", "user", " ann ", "password", Password).Is(200, "You are signed in")
	ann.AwaitChanges(1)
	Equal(t, string(ann.OK("whoami", "{}").Data), `"ann"`)
	page.Submit("Sign in", "user", "eve", "password", Password).Is(410, "You are signed in")
	Equal(t, b.call("bob", "whoami", "{}").Failure.Code, toolgen.SignedOut)
}

func TestALinkSignsInOnceAndTakesFiveTries(t *testing.T) {
	site, b := withNotebook(t)
	for i, c := range []struct {
		password, last string
		tries          int
	}{{Password, "already been used", 1}, {"a wrong guess", "Too many tries", 5}} {
		user, before := string(rune('a'+i)), len(site.Hits("/login"))
		page := b.visitor(user).Open(b.call(user, "whoami", "{}").URL)
		Together(8, func(int) { page.Submit("Sign in", "user", user, "password", c.password) })
		Equal(t, len(site.Hits("/login"))-before, c.tries)
		b.visitor(user).Open(page.URL.String()).Is(410, c.last)
	}
}

func TestASiteThatEchoesAPasswordDoesNotGetItOntoThePage(t *testing.T) {
	site, b := withNotebook(t)
	site.Handle("/login", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		Respond(500, `{"<i>locked</i>":`+string(body)+`,"again":`+Quote(string(body))+"}")(w, r)
	})
	page := b.open(b.call("", "whoami", "{}").URL)
	Lacks(t, page.Submit("Sign in", "user", "ann", "password", Password).Is(502, "&lt;i&gt;locked").Body, "c0rrect")
	Lacks(t, page.Submit("Sign in", "user", "ann", "password", `zq"7`).Is(502, "did not go through").Body, "zq&", `zq\`)
}

func TestTheFormFollowsTheSitesSchemaAndShowsItsWordsAsText(t *testing.T) {
	site := NewSite(t, strings.Replace(Manifest("", Cap{ID: "me", Route: "GET /me"}, Cap{ID: "login", Route: "POST /login", Schema: `{
		"type":"object","required":["user"],"properties":{
		"user":{"type":"object","required":["email"],"properties":{
			"email":{"type":"string","title":"<script>1</script>","description":"\"><img src=x>"},
			"pin":{"type":"string","format":"password"}}},
		"realm":{"type":"string","enum":["a<b","staff"]},"remember":{"type":"boolean"},"days":{"type":"integer"}}}`}),
		`"name":"Test"`, `"name":"<h1>Bank\u202e</h1>"`, 1))
	site.Handle("/me", Guard("Bearer", "Bearer a-token"))
	site.Handle("/login", Respond(200, "{}", "X-Token", "a-token"))
	b := serve(t, bridge.Site{URL: site.URL, Login: bridge.Login{TokenHeader: "x-token"}})
	page := b.open(b.call("", "me", "{}").URL).Is(200, "&lt;h1&gt;Bank&lt;", `<option value="a&lt;b">`, "User pin</bdi> <span>(optional)")
	Lacks(t, page.Body, "<script", "<img")
	page.Submit("Sign in", "user.email", "a@b.c", "user.pin", " 12 ", "realm", "a<b", "remember", "true", "days", "30").Is(200)
	Equal(t, site.Hits("/login")[0].Body, `{"user":{"email":"a@b.c","pin":" 12 "},"realm":"a<b","remember":true,"days":30}`)
}

func TestASiteWithNoSignInOfItsOwnIsAskedAToken(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "me", Route: "GET /me"}))
	site.Handle("/me", Guard("Bearer", "Bearer a-pasted-token"))
	b := serve(t, bridge.Site{URL: site.URL})
	page := b.open(b.call("", "me", "{}").URL)
	page.Submit("Sign in", "token", " ").Is(422, "Fill in")
	Lacks(t, page.Submit("Sign in", "token", "first-line\nsecond-line").Is(422, "one line").Body, "first-line")
	page.Submit("Sign in", "token", "a-wrong-token").Is(422, "refused this token")
	page.Submit("Sign in", "token", " a-pasted-token\n").Is(200, "You are signed in")
	Equal(t, b.call("", "me", "{}").Failure, nil)
}

func TestBasicIsOfferedWhereTheRefusedReadAsksForIt(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "note", Route: "GET /notes/{id}", Strings: "id"}))
	site.Handle("/notes/7", Guard(`Basic realm="notes"`, "Basic "+base64.StdEncoding.EncodeToString([]byte("ann:"+Password))))
	b := serve(t, bridge.Site{URL: site.URL})
	page := b.open(b.call("", "note", `{"id":"7"}`).URL).Is(200, "stored, unencrypted", "Use a token instead")
	b.open(page.URL.String()+"?with=token").Is(200, `name="token"`)
	page.Submit("Sign in", "user", "ann", "password", "not the password").Is(422, "refused")
	page.Submit("Sign in", "user", "ann", "password", Password).Is(200, "You are signed in")
	site.Handle("/notes/8", Respond(200, Quote("it is "+Password)))
	Lacks(t, b.call("", "note", `{"id":"8"}`).Data, "c0rrect")
}

func TestAnOutageIsNoTry(t *testing.T) {
	site, b := withNotebook(t)
	page := b.open(b.call("", "whoami", "{}").URL)
	working := site.Handle("/login", Respond(503, "{}"))
	for range 6 {
		page.Submit("Sign in", "user", "ann", "password", Password).Is(502, "down or busy")
	}
	site.Handle("/login", working)
	page.Submit("Sign in", "user", "ann", "password", "a wrong guess").Is(422, "4 tries left")
}

func TestThereIsAlwaysAWayIn(t *testing.T) {
	site, b := withNotebook(t)
	agent := b.Connect()
	site.Handle("/browse", Respond(404, "{}"))
	hidden := agent.Fails("site_error", "browse", "{}")
	Contains(t, hidden.Error, "a sign-in may help")
	Contains(t, agent.OK("aura_describe", "{}").Data, `"sign_in_url":"`+hidden.Link())
	b.open(hidden.Link()).Submit("Sign in", "user", "ann", "password", Password).Is(200)

	Equal(t, agent.Fails("site_error", "browse", "{}").Link(), "")
	Lacks(t, agent.OK("aura_describe", "{}").Data, "sign_in_url")
	Contains(t, agent.OK("aura_describe", `{"sign_in":true}`).Data, "sign_in_url")
}

func TestASiteThatIsDownIsNotCalledRemoved(t *testing.T) {
	site, store := NewNotebook(t, "cookie"), session.NewMemoryStore()
	opts := bridge.Options{Sites: []bridge.Site{{URL: site.URL}}, Store: store}
	link := serveWith(t, opts).call("", "whoami", "{}").URL
	site.Handle(aura.WellKnownPath, Drop)
	serveWith(t, opts).open(link).Is(503, "is not answering", "still good")
}

func TestAnOAuthServerGetsTheExactRedirectURIAndTheParameters(t *testing.T) {
	issuer, address := NewOAuthServer(t, 3600), FreeAddress(t)
	settings := &bridge.OAuth{
		Issuer: issuer.URL, ClientID: "aura", RedirectURI: "http://" + address + "/cb",
		Parameters: map[string]string{"resource": "urn:api"},
	}
	b := serve(t, bridge.Site{URL: issuer.URL, Login: bridge.Login{OAuth: settings}})
	page := b.open(b.call("", "read", "{}").URL)
	Equal(t, Listening(address), false)

	working := issuer.Handle("/token", Respond(401, `{"error":"invalid_client"}`))
	page.Submit("Sign in").Is(502, "not set up correctly")
	Contains(t, &b.Log, "login.oauth does not fit", "invalid_client")
	issuer.Handle("/token", working)
	page.Submit("Sign in").Is(200, "You are signed in")
	for _, sent := range []string{issuer.Last("/authorize").URI, issuer.Last("/token").Body} {
		Contains(t, sent, "resource=urn%3Aapi", "redirect_uri="+url.QueryEscape(settings.RedirectURI))
	}
	Eventually(t, "the port to close", func() bool { return !Listening(address) })
}

func TestAPasswordNeverGoesToASiteThatTookOverTheName(t *testing.T) {
	first, second := NewNotebook(t, "cookie"), NewNotebook(t, "cookie")
	b := serve(t, bridge.Site{Name: "n", URL: first.URL})
	page := b.open(b.call("", "whoami", "{}").URL)
	Must(t, b.SetSites([]bridge.Site{{Name: "n", URL: second.URL}}))
	page.Submit("Sign in", "user", "ann", "password", Password).Is(410, "site has changed")
	Equal(t, len(second.Hits("/login")), 0)
}

func TestThereIsNoLinkWhereSigningInCannotHelp(t *testing.T) {
	site := NewNotebook(t, "bearer")
	b := serve(t, bridge.Site{URL: site.URL, Shared: true, Token: "a lapsed token"})
	result := b.call("ann", "whoami", "{}")
	Equal(t, []string{string(result.Failure.Code), result.URL}, []string{"signed_out", ""})
}

func TestThePagesURLIsAskedForOnlyWhenAPageIsNeeded(t *testing.T) {
	var asked atomic.Bool
	agent := ServeWith(t, bridge.Options{Sites: []bridge.Site{{URL: NewNotebook(t, "cookie").URL}}, PagesURL: func(context.Context) string {
		asked.Store(true)
		return ""
	}}).Connect()
	agent.OK("login", Credentials("ann"))
	agent.OK("delete_note", "{}")
	agent.OK("logout", "{}")
	Equal(t, asked.Load(), false)
	Lacks(t, agent.Fails("signed_out", "whoami", "{}").Text, "url")
	Equal(t, asked.Load(), true)
}

func TestALinkSurvivesTheCutOfALongRefusal(t *testing.T) {
	site := NewNotebook(t, "cookie")
	site.Handle("/whoami", Respond(401, Quote(strings.Repeat("no ", 2000))))
	b := serveWith(t, bridge.Options{Sites: []bridge.Site{{URL: site.URL}}, MaxResultChars: 1000})
	result := b.Connect().Fails("signed_out", "whoami", "{}")
	Equal(t, len(result.Text) <= 1000, true)
	b.open(result.Link()).Is(200)
}

func TestOAuthReturnsOnlyToTheBrowserThatLeftAndOnlyOnce(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	b := serve(t, bridge.Site{URL: issuer.URL, Login: bridge.Login{OAuth: &bridge.OAuth{Issuer: issuer.URL, ClientID: "aura"}}})
	link, ann := b.call("ann", "read", "{}").URL, b.visitor("ann")
	page := ann.Open(link).Is(200, "the site&#39;s own sign-in")
	Equal(t, len(issuer.Hits("/authorize")), 0)
	// leave stops on the way back, and returns the callback's URL.
	leave := func() string {
		ann.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
			if r.URL.Path == "/oauth/callback" {
				return http.ErrUseLastResponse
			}
			return nil
		}
		return page.Submit("Sign in").Header.Get("Location")
	}
	refused := strings.Replace(leave(), "code=", "error=access_denied&was=", 1)
	page = ann.Open(refused).Is(422, "cancelled or refused")
	ann.Open(refused).Is(400, "cannot be finished here")

	abandoned, callback := leave(), leave()
	Contains(t, callback, base+"/oauth/callback?")
	ann.Open(abandoned).Is(400)
	b.visitor("ann").Open(callback).Is(400, "another browser")
	bob := b.visitor("bob")
	bob.Jar = ann.Jar
	bob.Open(callback).Is(404)
	Equal(t, len(issuer.Hits("/token")), 0)

	Lacks(t, ann.Open(callback).Is(200, "You are signed in").Body+b.Log.String(), OAuthSecret)
	ann.Open(callback).Is(410)
	Equal(t, b.call("ann", "read", "{}").Failure, nil)
	Equal(t, len(issuer.Hits("/token")), 1)
	audit, _ := json.Marshal(b.Audited())
	Lacks(t, audit, OAuthSecret)
	Equal(t, slices.ContainsFunc(b.Audited(), func(r bridge.Record) bool { return r.Capability == "login" && r.Outcome == "ok" }), true)
}
