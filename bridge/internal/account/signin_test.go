package account_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

func TestASignInOutlastsTheBridge(t *testing.T) {
	for _, auth := range []string{"cookie", "bearer"} {
		opts := bridge.Options{Home: t.TempDir(), Sites: []bridge.Site{{URL: NewNotebook(t, auth).URL}}}
		first := ServeWith(t, opts)
		Lacks(t, first.Connect().OK("login", Credentials("ann")).Text, TicketPrefix)
		first.Close()

		agent := ServeWith(t, opts).Connect()
		Equal(t, agent.Names(), MemberTools)
		Equal(t, string(agent.OK("whoami", "{}").Data), `"ann"`)
		agent.OK("logout", "{}")
		agent.Fails("signed_out", "whoami", "{}") // the site would still take the old ticket
	}
}

func TestOnlyTheNamedCapabilityAndPointerGiveAToken(t *testing.T) {
	site := NewSite(t, Manifest(`{"authHint":"bearer"}`, Cap{ID: "login_history", Route: "POST /in"},
		Cap{ID: "enter", Route: "POST /in"}, Cap{ID: "read", Route: "GET /it"}))
	site.Handle("/in", Respond(200, `{"token":"the-wrong-one","data":{"pass":"the-right-one"}}`))
	agent := Serve(t, bridge.Site{URL: site.URL, Login: bridge.Login{Capability: "enter", TokenPointer: "/data/pass"}}).Connect()
	for i, c := range []struct{ tool, want string }{{"login_history", ""}, {"enter", "Bearer the-right-one"}} {
		agent.OK(c.tool, "{}")
		agent.OK("read", "{}")
		Equal(t, site.Hits("/it")[i].Header.Get("Authorization"), c.want)
	}
}

func TestAnEchoedSecretIsMasked(t *testing.T) {
	const key = "a-long-header-value"
	for _, auth := range []string{"cookie", "bearer"} {
		site := NewNotebook(t, auth)
		site.Handle("/browse", func(w http.ResponseWriter, r *http.Request) {
			echo := fmt.Sprint(r.Header, Password)
			Respond(500, `{"echo":`+Quote(echo)+`,"page_token":"plain data","lang":"en"}`, "Location", "/?"+url.QueryEscape(echo),
				"Aura-State", State(`{"context":{"echo":`+Quote(echo)+"}}"))(w, r)
		})
		agent := Serve(t, bridge.Site{URL: site.URL, Headers: map[string]string{"X-Key": key, "X-Lang": "en"}}).Connect()
		agent.OK("login", Credentials("ann"))
		said := agent.Fails("site_error", "browse", "{}").Text
		Contains(t, said, `"page_token":"plain data","lang":"en"`, "[hidden]")
		Lacks(t, said+agent.OK("aura_describe", "{}").Text, TicketPrefix, "c0rrect", key)
	}
}

func TestSigningInWithoutTheModel(t *testing.T) {
	site := NewNotebook(t, "bearer")
	r := ServeWith(t, bridge.Options{
		Sites:      []bridge.Site{{Name: "n", URL: site.URL, Allow: []string{"whoami"}}},
		SignInHelp: func(name string, _ bridge.Site) string { return "visit the page for " + name },
	})
	ann, agent := bridge.WithUser(t.Context(), "ann"), r.ConnectAs("ann", Legacy, nil)
	Equal(t, agent.Fails("signed_out", "n_whoami", "{}").Error, "n needs a sign-in. To sign in, ask the user to visit the page for n.")
	Equal(t, errors.Is(r.SignIn(ann, "other", bridge.Credentials{}), bridge.ErrUnknownSite), true)
	Contains(t, r.SignIn(ann, "n", bridge.Credentials{Arguments: json.RawMessage(`{"user":"ann","password":"no"}`)}),
		"refused the sign-in", "is wrong")

	for _, credentials := range []bridge.Credentials{{Arguments: json.RawMessage(Credentials("ann"))}, {Token: site.Issue("ann")}} {
		Must(t, r.SignIn(ann, "n", credentials))
		Equal(t, agent.Names(), []string{"n_whoami"})
		agent.OK("n_whoami", "{}")
		site.Handle("/logout", Drop)
		Must(t, r.SignOut(ann, "n"))
		agent.Fails("signed_out", "n_whoami", "{}")
	}
}

func TestTheOwnersCredentialsServeOthersOnlyIfShared(t *testing.T) {
	site := NewNotebook(t, "cookie")
	config := WithLogin(site, Credentials("service"))
	ann := Serve(t, config).ConnectAs("ann", Legacy, nil)
	Equal(t, ann.Names(), []string{})
	ann.Fails("not_allowed", "whoami", "{}")

	config.Shared = true
	r := Serve(t, config)
	for _, user := range []string{"ann", "bob"} {
		agent := r.ConnectAs(user, Legacy, nil)
		Equal(t, string(agent.OK("whoami", "{}").Data), `"service"`)
		agent.Fails("not_allowed", "logout", "{}")
		agent.Fails("not_allowed", "login", Credentials(user))
		Contains(t, r.SignOut(bridge.WithUser(t.Context(), user), ""), "one session for all")
	}
	Equal(t, len(site.Hits("/login")), 1)
}

func TestARefusalThatSetsACookieIsNoSignIn(t *testing.T) {
	site := NewNotebook(t, "cookie")
	site.Handle("/login", Respond(200, "{}", "Aura-State", StateFor(""), "Set-Cookie", "visit=1"))
	Serve(t, bridge.Site{URL: site.URL}).Connect().Fails("signed_out", "login", Credentials("ann"))
}

func TestNoSignInReplyShowsAToken(t *testing.T) {
	const token = "a-token-of-some-length"
	site := NewNotebook(t, "cookie")
	agent := Serve(t, bridge.Site{URL: site.URL}).Connect()
	for _, reply := range []http.HandlerFunc{
		Respond(403, `{"mfa_token":"`+token+`1"}`),
		Respond(303, "", "Location", "/app#access_token="+token+"2"),
		Respond(200, "scope=all&access_token="+token+"3", "Content-Type", "application/x-www-form-urlencoded"),
	} {
		site.Handle("/login", reply)
		said := agent.Call("login", Credentials("ann")).Text
		Contains(t, said, "[hidden]")
		Lacks(t, said, token)
	}
}

func TestASignOutThatFindsNoSessionWhileTheSiteIsDownSaysSo(t *testing.T) {
	site := NewNotebook(t, "cookie")
	opts := bridge.Options{Store: session.NewMemoryStore(), Sites: []bridge.Site{{URL: site.URL + "/a/page"}}}
	Must(t, ServeWith(t, opts).SignIn(t.Context(), "", bridge.Credentials{Token: site.Issue("ann")}))
	site.Handle(aura.WellKnownPath, Respond(503, ""))
	Contains(t, ServeWith(t, opts).SignOut(t.Context(), ""), "until the site answers")
}

func TestAUsersTokenBeatsAConfiguredHeader(t *testing.T) {
	site := NewNotebook(t, "bearer")
	r := Serve(t, bridge.Site{URL: site.URL, Headers: map[string]string{"Authorization": "Bearer " + site.Issue("owner")}})
	Must(t, r.SignIn(bridge.WithUser(t.Context(), "bob"), "", bridge.Credentials{Token: "Bearer " + site.Issue("bob")}))
	Equal(t, string(r.ConnectAs("bob", Legacy, nil).OK("whoami", "{}").Data), `"bob"`)
}
