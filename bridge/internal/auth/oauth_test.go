package auth_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func withOAuth(t *testing.T, issuer *OAuthServer, o bridge.OAuth) *Rig {
	o.Issuer, o.ClientID = issuer.URL, "aura"
	r := Serve(t, bridge.Site{URL: issuer.URL, Login: bridge.Login{OAuth: &o}})
	t.Cleanup(func() { Lacks(t, &r.Log, OAuthSecret) })
	return r
}

// authorize plays a person's browser. change may alter what the OAuth server sends it back with.
func authorize(t *testing.T, r *Rig, user string, change func(url.Values)) error {
	return r.AskToSignIn(bridge.WithUser(t.Context(), user), "", bridge.Person{Visit: func(address string) {
		response, err := http.DefaultTransport.RoundTrip(NewRequest(t, "GET", address, ""))
		Must(t, err)
		Must(t, response.Body.Close())
		back, err := response.Location()
		Must(t, err)
		query := back.Query()
		back.RawQuery = "code=forged&state=another"
		Equal(t, Fetch(t, "GET", back.String(), "").Status, 400)
		change(query)
		back.RawQuery = query.Encode()
		Lacks(t, Fetch(t, "GET", back.String(), "").Body, OAuthSecret)
	}})
}

func asItIs(url.Values) {}

func TestEachUserHasTheirOwnGrantWhichIsRefreshedOnce(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	r := withOAuth(t, issuer, bridge.OAuth{Scopes: []string{"read", "write"}})
	Must(t, authorize(t, r, "ann", asItIs))
	Contains(t, issuer.Hits("/authorize")[0].URI, "code_challenge_method=S256", "scope=read+write", "redirect_uri=http%3A%2F%2F127.0.0.1")
	ann := r.ConnectAs("ann", Legacy, nil)
	Lacks(t, ann.OK("read", "{}").Text, OAuthSecret)
	r.ConnectAs("bob", Legacy, nil).Fails("signed_out", "read", "{}")

	issuer.Expire(false)
	Together(20, func(int) { ann.OK("read", "{}") })
	Equal(t, len(issuer.Hits("/token")), 2)

	issuer.Expire(true)
	for range 2 {
		Lacks(t, ann.Fails("signed_out", "read", "{}").Text, OAuthSecret, "on purpose")
	}
	Equal(t, len(issuer.Hits("/token")), 3)
	Must(t, authorize(t, r, "ann", asItIs))
	ann.OK("read", "{}")
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	issuer := NewOAuthServer(t, 1)
	r := withOAuth(t, issuer, bridge.OAuth{})
	Must(t, authorize(t, r, "", asItIs))
	Eventually(t, "a renewal, though the site refuses nothing", func() bool {
		Equal(t, r.Call(t.Context(), bridge.Call{Capability: "read"}).Failure, nil)
		return len(issuer.Hits("/token")) == 2
	})
}

func TestAnOAuthServerThatIsDownSignsNoOneOut(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]http.HandlerFunc{"503": Respond(503, "{}"), "dropped": Drop, "a proxy's page": page(403, "No")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			issuer := NewOAuthServer(t, 3600)
			r := withOAuth(t, issuer, bridge.OAuth{ClientSecret: OAuthSecret + "client"})
			Must(t, authorize(t, r, "", asItIs))
			working, agent := issuer.Handle("/token", trouble), r.Connect()
			issuer.Expire(false)
			for range 2 {
				Contains(t, agent.Fails("unreachable", "read", "{}").Error, "The sign-in is kept")
			}
			Equal(t, len(issuer.Hits("/token")), 2) // the refresh token was not sent twice
			issuer.Handle("/token", working)
			Eventually(t, "a new token", func() bool { return agent.Call("read", "{}").Code == "" })
		})
	}
}

func TestACallbackFromAnotherServerOrWithNoCodeIsRefused(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	r := withOAuth(t, issuer, bridge.OAuth{})
	Contains(t, authorize(t, r, "", func(q url.Values) { q.Set("iss", "https://other.invalid") }), "is not from")
	Contains(t, authorize(t, r, "", func(q url.Values) { q.Del("iss") }), "is not from")
	Contains(t, authorize(t, r, "", func(q url.Values) { q.Del("code"); q.Set("error", "access_denied") }), "access_denied")
	Equal(t, len(issuer.Hits("/token")), 0)
}

func TestClientCredentials(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	r := withOAuth(t, issuer, bridge.OAuth{Grant: "client_credentials", ClientSecret: OAuthSecret + "client"})
	agent := r.Connect()
	agent.OK("read", "{}")
	issuer.Expire(true)
	agent.OK("read", "{}")
	Equal(t, len(issuer.Hits("/token")), 2)
	r.ConnectAs("bob", Legacy, nil).Fails("not_allowed", "read", "{}")

	// This server wants the secret in the body, and then echoes it.
	issuer.Handle("/token", func(w http.ResponseWriter, r *http.Request) {
		Respond(401,
			`{"error":"invalid_client","error_description":`+Quote(r.Header.Get("Authorization")+r.FormValue("client_secret"))+"}")(w, r)
	})
	issuer.Expire(true)
	for range 3 {
		said := agent.Fails("signed_out", "read", "{}").Error
		Contains(t, said, "invalid_client")
		Lacks(t, said, OAuthSecret)
	}
	Equal(t, len(issuer.Hits("/token")), 4)
	Contains(t, issuer.Hits("/token")[3].Body, "client_secret=")
}

func TestAGrantNeverGoesToAnotherIssuer(t *testing.T) {
	issuer, other := NewOAuthServer(t, 3600), NewOAuthServer(t, 3600)
	r := withOAuth(t, issuer, bridge.OAuth{})
	Must(t, authorize(t, r, "", asItIs))
	issuer.Expire(false)
	Must(t, r.SetSites([]bridge.Site{{URL: issuer.URL, Login: bridge.Login{OAuth: &bridge.OAuth{Issuer: other.URL, ClientID: "aura"}}}}))
	r.Connect().Fails("signed_out", "read", "{}")
	Equal(t, len(other.Hits("/token")), 0)
}
