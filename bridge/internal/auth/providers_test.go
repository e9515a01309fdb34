package auth_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// publish has an issuer call itself by a path under its URL, with more members in its metadata.
func publish(issuer *OAuthServer, at, name, more string) {
	issuer.Handle(at+"/.well-known/openid-configuration", Respond(200, fmt.Sprintf(
		`{"issuer":"%s%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token"%[3]s}`, issuer.URL, name, more)))
}

func TestASecretGoesWhereTheServerWantsIt(t *testing.T) {
	for metadata, requests := range map[string]int{"": 2, `,"token_endpoint_auth_methods_supported":["client_secret_post"]`: 1} {
		issuer := NewOAuthServer(t, 3600)
		publish(issuer, "", "", metadata)
		issuer.Handle("/it", Guard("Bearer", "Bearer a-new-token"))
		issuer.Handle("/token", func(w http.ResponseWriter, r *http.Request) {
			if r.PostFormValue("client_secret") == "" || r.Header.Get("Accept") != "application/json" {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			Respond(200, `{"access_token":"a-new-token"}`)(w, r)
		})
		withOAuth(t, issuer, bridge.OAuth{ClientSecret: OAuthSecret + "client", Grant: "client_credentials"}).Connect().OK("read", "{}")
		Equal(t, len(issuer.Hits("/token")), requests)
	}
}

func TestAnIssuerMayStandForManyTenants(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	publish(issuer, "/common/v2", "/{tenantid}/v2", "")
	r := Serve(t,
		bridge.Site{URL: issuer.URL, Login: bridge.Login{OAuth: &bridge.OAuth{Issuer: issuer.URL + "/common/v2", ClientID: "aura"}}})
	for from, taken := range map[string]bool{"/acme/v2": true, "/acme/other/v2": false, ".evil.invalid/acme/v2": false} {
		err := authorize(t, r, "", func(query url.Values) { query.Set("iss", issuer.URL+from) })
		Equal(t, err == nil, taken)
	}
}

func TestATokenIsTakenFromItsPointerWithItsRefreshToken(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	issuer.Handle("/token", Respond(200, `{"access_token":"the-bots-token","user":{"token":"the-users-token","refresh_token":"theirs"}}`))
	issuer.Handle("/it", Guard("Bearer", "Bearer the-users-token"))
	r := Serve(t, bridge.Site{
		URL: issuer.URL, Login: bridge.Login{TokenPointer: "/user/token", OAuth: &bridge.OAuth{Issuer: issuer.URL, ClientID: "aura"}},
	})
	Must(t, authorize(t, r, "", asItIs))
	issuer.Handle("/token", Respond(200, `{"access_token":"the-next-token"}`))
	issuer.Handle("/it", Guard("Bearer", "Bearer the-next-token"))
	r.Connect().OK("read", "{}")
	Contains(t, issuer.Last("/token").Body, "refresh_token=theirs")
}

func TestARefreshThatIsRefusedInAnyWordsEndsTheGrant(t *testing.T) {
	for _, refusal := range []http.HandlerFunc{Respond(200, `{"error":"token_is_stale"}`), Respond(400, `{"message":"No such token"}`)} {
		issuer := NewOAuthServer(t, 3600)
		r := withOAuth(t, issuer, bridge.OAuth{})
		Must(t, authorize(t, r, "", asItIs))
		issuer.Handle("/token", refusal)
		issuer.Expire(false)
		r.Connect().Fails("signed_out", "read", "{}")
		Lacks(t, r.Connect().Fails("signed_out", "read", "{}").Error, "tried again")
		Equal(t, issuer.Last("/it").Header.Get("Authorization"), "")
	}
}

func TestASignOutRevokesAGrantAndNoPastedToken(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	publish(issuer, "", "", `,"revocation_endpoint":"`+issuer.URL+`/revoke"`)
	r := withOAuth(t, issuer, bridge.OAuth{})
	for _, status := range []int{200, 503} {
		issuer.Handle("/revoke", Respond(status, ""))
		Must(t, authorize(t, r, "", asItIs))
		Must(t, r.SignOut(t.Context(), ""))
		r.Connect().Fails("signed_out", "read", "{}")
	}
	Contains(t, issuer.Last("/revoke").Body, "client_id=aura", "token="+OAuthSecret)
	Contains(t, &r.Log, "could not be revoked", "503")

	issuer.Handle("/it", Guard("Bearer", "Bearer a-pasted-token"))
	Must(t, r.SignIn(t.Context(), "", bridge.Credentials{Token: "a-pasted-token"}))
	Must(t, r.SignOut(t.Context(), ""))
	Equal(t, len(issuer.Hits("/revoke")), 2)
}
