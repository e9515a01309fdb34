package auth_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const theToken = "t0ken/with+marks"

// echo answers with all that a request carried.
func echo(w http.ResponseWriter, r *http.Request) {
	Respond(200, Quote(fmt.Sprint(r.RequestURI, r.Header)))(w, r)
}

func TestHowACredentialTravels(t *testing.T) {
	basic, encoded := bridge.Basic{User: "ann", Password: theToken}, base64.StdEncoding.EncodeToString([]byte("ann:"+theToken))
	for _, c := range []struct {
		config bridge.Site
		want   string // the URI, Authorization, X-Key and Cookie
	}{
		{bridge.Site{Token: theToken}, "/it|Bearer " + theToken + "||"},
		{bridge.Site{Token: theToken, SendToken: aura.SendToken{Header: "Authorization", Prefix: "Token"}}, "/it|Token " + theToken + "||"},
		{bridge.Site{Token: theToken, SendToken: aura.SendToken{Query: "key"}}, "/it?key=t0ken%2Fwith%2Bmarks|||"},
		{bridge.Site{Token: theToken, SendToken: aura.SendToken{Cookie: "sid"}}, "/it|||sid=" + theToken},
		{bridge.Site{Basic: basic}, "/it|Basic " + encoded + "||"},
		{bridge.Site{Basic: basic, Token: theToken, SendToken: aura.SendToken{Header: "X-Key"}},
			"/it|Basic " + encoded + "|" + theToken + "|"},
	} {
		site := NewSite(t, Manifest("", ReadAndWrite...))
		site.Handle("/it", echo)
		c.config.URL = site.URL
		r := Serve(t, c.config)
		agent := r.Connect()
		last := func() string {
			Lacks(t, agent.OK("read", "{}").Text, "t0ken", encoded[4:])
			hit := site.Hits("/it")[len(site.Hits("/it"))-1]
			return strings.Join([]string{hit.URI, hit.Header.Get("Authorization"), hit.Header.Get("X-Key"), hit.Header.Get("Cookie")}, "|")
		}
		Equal(t, last(), c.want)
		r.ConnectAs("bob", Legacy, nil).Fails("not_allowed", "read", "{}")
		Must(t, r.SignOut(t.Context(), ""))
		Equal(t, last(), "/it|||")
		Must(t, r.SignIn(t.Context(), "", bridge.Credentials{}))
		Equal(t, last(), c.want)
	}
}

func TestSigningInAndOutWithATokenIsAudited(t *testing.T) {
	r := Serve(t, bridge.Site{Name: "s", URL: NewSite(t, Manifest("", ReadAndWrite...)).URL})
	ann := bridge.WithUser(t.Context(), "ann")
	Must(t, r.SignIn(ann, "s", bridge.Credentials{Token: theToken}))
	Contains(t, r.SignIn(ann, "s", bridge.Credentials{Token: "two\nlines"}), "one line")
	Must(t, r.SignOut(ann, "s"))
	var lines []string
	for _, record := range r.Audited() {
		lines = append(lines, strings.Join([]string{record.User, record.Site, record.Capability, record.Outcome}, " "))
	}
	Equal(t, lines, []string{"ann s login ok", "ann s login invalid_arguments", "ann s logout ok"})
}

func TestOnlyAStringIsAToken(t *testing.T) {
	site := NewSite(t, Manifest("", append(ReadAndWrite, Cap{ID: "login", Route: "POST /login"})...))
	agent := Serve(t, bridge.Site{URL: site.URL, Login: bridge.Login{TokenPointer: "/data"}}).Connect()
	for i, data := range []string{`{"jwt":"` + theToken + `"}`, `["` + theToken + `"]`, "true", "null"} {
		site.Handle("/login", Respond(200, `{"data":`+data+"}"))
		result := agent.OK("login", "{}")
		Lacks(t, result.Text, theToken)
		Contains(t, result.Note, "No token was kept")
		agent.OK("read", "{}")
		Equal(t, site.Hits("/it")[i].Header.Get("Authorization"), "")
	}
}

func TestWhereASignInMayRedirect(t *testing.T) {
	site, agent := SiteWith(t, Cap{ID: "login", Route: "POST /session"})
	for to, code := range map[string]string{
		"/session/new": "signed_out", "/session": "signed_out", "/?login_error=1": "signed_out", "/users/sign_in": "signed_out",
		"/": "", "/session/42": "", "/home?welcome=1": "",
	} {
		site.Handle("/session", Respond(302, "", "Location", to, "Set-Cookie", "flash=1"))
		agent.Fails(code, "login", "{}")
	}
}

func TestACSRFValueFromARefusal(t *testing.T) {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	var current atomic.Value
	current.Store("the-first-session-id")
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
		if id := current.Load().(string); r.Header.Get("X-Session") != id {
			Respond(409, "", "X-Session", id)(w, r)
			return
		}
		echo(w, r)
	})
	agent := Serve(t, bridge.Site{URL: site.URL, CSRF: bridge.CSRF{ReplyHeader: "X-Session"}}).Connect()
	Lacks(t, agent.OK("write", "{}").Text, "session-id")
	agent.OK("write", "{}")
	current.Store("the-second-session-id")
	agent.OK("read", "{}")
	Equal(t, len(site.Hits("/it")), 5)

	site.Handle("/it", Respond(409, `"a real conflict"`, "X-Session", "the-second-session-id"))
	agent.Fails("site_error", "write", "{}")
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) { Respond(409, "", "X-Session", rand.Text())(w, r) })
	agent.Fails("site_error", "write", "{}")
	Equal(t, len(site.Hits("/it")), 8)
}

func TestASignOutGetsTheCSRFCookieThatItNeeds(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "logout", Route: "POST /logout"}))
	site.Handle("/", Respond(200, "", "Set-Cookie", "_xsrf=2%7Cab"))
	site.Handle("/logout", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Xsrftoken") != "2|ab" {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	r := Serve(t, bridge.Site{URL: site.URL, SignedOut: []int{403}, CSRF: bridge.CSRF{Cookie: "_xsrf", Header: "X-XSRFToken"}})
	Must(t, r.SignOut(t.Context(), ""))
	Equal(t, r.Audited()[0].Status, 200)
}

func TestATokenInTheQueryFollowsRedirectsAndStaysMasked(t *testing.T) {
	site, elsewhere := NewSite(t, Manifest("", ReadAndWrite...)), NewSite(t, "")
	agent := Serve(t, bridge.Site{URL: site.URL, APIOrigins: []string{elsewhere.URL},
		Token: "long+token/0=", SendToken: aura.SendToken{Query: "key"}}).Connect()
	site.Handle("/it", Respond(301, "", "Location", "/moved?a=1"))
	site.Handle("/moved", Respond(302, "", "Location", elsewhere.URL+"/file?signature=1"))
	agent.OK("read", `{"q":"x"}`)
	Equal(t, []string{site.Hits("/it")[0].URI, site.Hits("/moved")[0].URI, elsewhere.Hits("/file")[0].URI},
		[]string{"/it?q=x&key=long%2Btoken%2F0%3D", "/moved?a=1&key=long%2Btoken%2F0%3D", "/file?signature=1"})

	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/done?from="+url.QueryEscape(r.RequestURI), http.StatusSeeOther)
	})
	Contains(t, agent.OK("write", "{}").Text, "key%3D[hidden]")
}
