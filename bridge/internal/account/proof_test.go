package account_test

import (
	"net/http"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const earlierToken, newToken = "the-earlier-token", "the-new-token"

// byToken answers the new token with one handler, and a visitor with another.
func byToken(withToken, without http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Authorization") {
		case "Bearer " + newToken:
			withToken(w, r)
		case "":
			without(w, r)
		}
	}
}

func TestEachOutcomeOfAProof(t *testing.T) {
	ok, unknown := Respond(200, `{"ok":true}`), Respond(401, "{}")
	failed := Respond(200, `{"ok":false}`)
	for name, c := range map[string]struct {
		me, list http.HandlerFunc
		want     string
	}{
		"a read works":                {byToken(ok, unknown), ok, "checked"},
		"a read is hidden":            {byToken(ok, Respond(404, "")), ok, "checked"},
		"one read needs another role": {byToken(unknown, unknown), byToken(ok, unknown), "checked"},
		"a read says signed out":      {byToken(unknown, unknown), ok, "refused"},
		"a rule matches":              {byToken(failed, failed), ok, "refused"},
		"a read leads to the form":    {byToken(Respond(302, "", "Location", "/login"), unknown), ok, "refused"},
		"the token is narrow":         {byToken(unknown, unknown), byToken(Respond(403, ""), unknown), "unchecked"},
		"every read is public":        {ok, ok, "unchecked"},
		"the site is in trouble":      {byToken(Respond(500, ""), unknown), byToken(Drop, unknown), "unchecked"},
	} {
		t.Run(name, func(t *testing.T) {
			site := NewSite(t,
				Manifest("", Cap{ID: "me", Route: "GET /me"}, Cap{ID: "list", Route: "GET /list"}, Cap{ID: "w", Route: "POST /w"}))
			r := Serve(t,
				bridge.Site{URL: site.URL, Capabilities: []bridge.Fit{{Match: "*", Fails: []byte(`[{"at":"/ok","is":false}]`)}}})
			Must(t, r.SignIn(t.Context(), "", bridge.Credentials{Token: earlierToken}))
			site.Handle("/me", c.me)
			site.Handle("/list", c.list)
			proof, err := r.SignInWithProof(t.Context(), "", bridge.Credentials{Token: newToken})
			got, kept := "unchecked", newToken
			if err != nil {
				Contains(t, err, "refused the sign-in")
				got = "refused"
				kept = earlierToken
			} else if proof.Checked {
				got = "checked"
			}
			Equal(t, got, c.want)
			Equal(t, len(site.Hits("/w"))+len(site.Hits("/login")), 0)
			r.Connect().OK("w", "{}")
			Equal(t, site.Last("/w").Header.Get("Authorization"), "Bearer "+kept)
		})
	}
}

func TestAProofTriesThreeHarmlessReadsTheLikeliestFirst(t *testing.T) {
	var caps []Cap
	for _, id := range []string{"about", "admin_users", "auth_revoke", "user_logout",
		"user_exit", "me_denied", "list_all", "user_info", "whoami"} {
		caps = append(caps, Cap{ID: id, Route: "GET /" + id})
	}
	caps = append(caps, Cap{ID: "me_by_id", Route: "GET /me/{id}", Schema: `{"type":"object","required":["id"],"properties":{"id":{}}}`})
	site := NewSite(t, Manifest("", append(caps, Cap{ID: "current", Route: "GET /signOut"})...))
	Must(t, Serve(t, bridge.Site{URL: site.URL, Deny: []string{"me_denied"}}).SignIn(t.Context(), "", bridge.Credentials{Token: newToken}))
	var tried []string
	for _, hit := range site.Hits("") {
		if hit.Header.Get("Authorization") != "" {
			tried = append(tried, hit.URI)
		}
	}
	Equal(t, tried, []string{"/whoami", "/user_info", "/list_all"})
}

func TestAnUncheckedSignInNamesTheReadThatFailed(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "me", Route: "GET /me"}, Cap{ID: "version", Route: "GET /version"}))
	site.Handle("/me", Respond(403, "{}"))
	proof, err := Serve(t, bridge.Site{URL: site.URL}).SignInWithProof(t.Context(), "", bridge.Credentials{Token: newToken})
	Must(t, err)
	Equal(t, proof, bridge.Proof{Why: "me answered 403, just as it does with no sign-in"})
}

func TestAWrongBasicPasswordIsSentOnce(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "me", Route: "GET /it"}, Cap{ID: "list", Route: "GET /it"}))
	site.Handle("/it", Guard("Basic"))
	_, err := Serve(t, bridge.Site{URL: site.URL}).SignInWithProof(t.Context(), "", bridge.Basic{User: "ann", Password: "a wrong guess"})
	Contains(t, err, "refused")
	Equal(t, len(site.Hits("/it")), 1)
}

func TestAnIdleVisitReplacesNoSession(t *testing.T) {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	r := Serve(t, bridge.Site{URL: site.URL})
	idle := bridge.Visit{Cookies: []*http.Cookie{{Name: "seen", Value: "1"}}, Idle: true}
	_, err := r.SignInWithProof(t.Context(), "", idle)
	Must(t, err)
	Must(t, r.SignIn(t.Context(), "", bridge.Credentials{Token: earlierToken}))
	_, err = r.SignInWithProof(t.Context(), "", idle)
	Contains(t, err, "the earlier one is kept")

	_, err = r.SignInWithProof(t.Context(), "", bridge.Visit{Header: "X-Auth", Value: "JWT " + newToken})
	Must(t, err)
	r.Connect().OK("write", "{}")
	Equal(t, []string{site.Last("/it").Header.Get("X-Auth"), site.Last("/it").Header.Get("Authorization")}, []string{"JWT " + newToken, ""})
}

func TestAVisitThatIsTreatedAsAVisitorsReplacesNoSession(t *testing.T) {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	site.Handle("/it", Respond(403, "{}"))
	r := Serve(t, bridge.Site{URL: site.URL})
	Must(t, r.SignIn(t.Context(), "", bridge.Credentials{Token: earlierToken}))
	Contains(t, r.SignInWithCookies(t.Context(), "", []*http.Cookie{{Name: "seen", Value: "1"}}), "the earlier one is kept")
}

func TestTheConfigsOwnCredentialProvesNothingElse(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "me", Route: "GET /me"}, Cap{ID: "login", Route: "POST /login", Strings: "user password"}))
	site.Handle("/me", Guard("Basic", "Basic YTpi"))
	r := Serve(t, bridge.Site{URL: site.URL, Basic: bridge.Basic{User: "a", Password: "b"}, SendToken: aura.SendToken{Header: "X-Key"}})
	Contains(t, r.SignIn(t.Context(), "", bridge.Credentials{Arguments: []byte(Credentials("ann"))}), "no cookie or token")
	for token, want := range map[string]bool{"nonsense": false, "": true} {
		proof, err := r.SignInWithProof(t.Context(), "", bridge.Credentials{Token: token})
		Must(t, err)
		Equal(t, proof.Checked, want)
	}
}

func TestABearerIsTriedOnEachReadBeforeAnotherScheme(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "me", Route: "GET /me"}, Cap{ID: "list", Route: "GET /list"}))
	site.Handle("/me", Guard("Token"))
	site.Handle("/list", Guard("Token", "Bearer "+newToken))
	r := Serve(t, bridge.Site{URL: site.URL})
	Must(t, r.SignIn(t.Context(), "", bridge.Credentials{Token: newToken}))
	r.Connect().OK("list", "{}")
}
