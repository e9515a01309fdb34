package auth_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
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
	for name, trouble := range map[string]http.HandlerFunc{
		"503": Respond(503, "{}"), "dropped": Drop, "a proxy's page": page(403, "No"),
		"its own fault": Respond(400, `{"error":"server_error"}`),
	} {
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
	Contains(t, authorize(t, r, "", func(q url.Values) { q.Set("iss", "https://other.invalid") }), "is not where the answer is from")
	Contains(t, authorize(t, r, "", func(q url.Values) { q.Del("iss") }), "is not where the answer is from")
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

// holdTokenRequest makes the next request for a token wait. The function that it returns lets that go on.
func holdTokenRequest(t *testing.T, issuer *OAuthServer, send func()) (finish func()) {
	arrived, release := make(chan struct{}), make(chan struct{})
	working := issuer.Handle("/token", nil)
	issuer.Handle("/token", func(w http.ResponseWriter, r *http.Request) {
		issuer.Handle("/token", working)
		close(arrived)
		<-release
		working(w, r)
	})
	var sender sync.WaitGroup
	sender.Go(send)
	<-arrived
	finish = sync.OnceFunc(func() { close(release); sender.Wait() })
	t.Cleanup(finish)
	return finish
}

func TestARefusedRefreshDoesNotUndoASignInThatIsUnderWay(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	r := withOAuth(t, issuer, bridge.OAuth{})
	Must(t, authorize(t, r, "", asItIs))
	issuer.Expire(true)
	finish := holdTokenRequest(t, issuer, func() { Must(t, authorize(t, r, "", asItIs)) })
	working, agent := issuer.Handle("/token", Respond(400, `{"error":"invalid_grant"}`)), r.Connect()
	agent.Fails("signed_out", "read", "{}")
	issuer.Handle("/token", working)
	finish()
	agent.OK("read", "{}")
}

func TestASignInMendsACallWhoseRefreshIsThenRefused(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	r := withOAuth(t, issuer, bridge.OAuth{})
	Must(t, authorize(t, r, "", asItIs))
	issuer.Expire(true)
	working, agent := issuer.Handle("/token", Respond(400, `{"error":"invalid_grant"}`)), r.Connect()
	finish := holdTokenRequest(t, issuer, func() { agent.OK("read", "{}") })
	issuer.Handle("/token", working)
	Must(t, authorize(t, r, "", asItIs))
	finish()
	issuer.Expire(false)
	agent.OK("read", "{}")
}

func TestARefreshDoesNotUndoASignOut(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	r := withOAuth(t, issuer, bridge.OAuth{})
	Must(t, authorize(t, r, "", asItIs))
	issuer.Expire(false)
	agent := r.Connect()
	finish := holdTokenRequest(t, issuer, func() { agent.Fails("signed_out", "read", "{}") })
	Must(t, r.SignOut(t.Context(), ""))
	finish()
	agent.Fails("signed_out", "read", "{}")
	Equal(t, len(issuer.Hits("/token")), 2)
}

// fullStore fails each write while it is full.
type fullStore struct {
	session.Store
	full atomic.Bool
}

func (s *fullStore) Update(ctx context.Context, key string, ttl time.Duration, f func(json.RawMessage) (json.RawMessage, error)) error {
	if s.full.Load() {
		return errors.New("no space left")
	}
	return s.Store.Update(ctx, key, ttl, f)
}

func TestAStoreThatIsDownLosesNoGrant(t *testing.T) {
	issuer, store := NewOAuthServer(t, 3600), &fullStore{Store: session.NewMemoryStore()}
	r := ServeWith(t, bridge.Options{Store: store,
		Sites: []bridge.Site{{URL: issuer.URL, Login: bridge.Login{OAuth: &bridge.OAuth{Issuer: issuer.URL, ClientID: "aura"}}}}})
	Must(t, authorize(t, r, "", asItIs))
	agent := r.Connect()
	issuer.Expire(false)
	finish := holdTokenRequest(t, issuer, func() { agent.Fails("unreachable", "read", "{}") })
	store.full.Store(true)
	finish()
	agent.OK("read", "{}")

	issuer.Expire(false)
	agent.Fails("unreachable", "read", "{}")
	Equal(t, len(issuer.Hits("/token")), 2) // no refresh token is spent while the next cannot be stored
	store.full.Store(false)
	agent.OK("read", "{}")
}

func TestRefusedClientCredentialsAreNoSignOut(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	agent := withOAuth(t, issuer, bridge.OAuth{Grant: "client_credentials", ClientSecret: OAuthSecret + "disabled"}).Connect()
	said := agent.Fails("signed_out", "read", "{}").Error
	Contains(t, said, "invalid_grant", "will not be tried again for")
	Lacks(t, said, "on purpose")
}

func TestServersThatKeepARefreshTokenOrGiveNone(t *testing.T) {
	for refresh, want := range map[string]string{"lasting-token": "", "": "signed_out"} {
		issuer := NewOAuthServer(t, 3600)
		r := withOAuth(t, issuer, bridge.OAuth{ClientSecret: OAuthSecret + "client"})
		var current atomic.Int32
		issuer.Handle("/token", func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.FormValue("client_secret") == "":
				Respond(400, `{"error":"invalid_request","error_description":"client_secret is missing"}`)(w, r)
			case r.FormValue("code") != "":
				_, _ = fmt.Fprintf(w, `{"access_token":"t%d","refresh_token":%q,"expires_in":"3600"}`, current.Load(), refresh)
			case r.FormValue("refresh_token") == refresh:
				_, _ = fmt.Fprintf(w, `{"access_token":"t%d"}`, current.Load())
			}
		})
		issuer.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != fmt.Sprint("Bearer t", current.Load()) {
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		Must(t, authorize(t, r, "", asItIs))
		agent := r.Connect()
		agent.OK("read", "{}")
		for range 2 {
			current.Add(1)
			Equal(t, agent.Call("read", "{}").Code, want)
		}
		Must(t, r.SignIn(t.Context(), "", bridge.Credentials{Token: "Bearer t2"}))
		agent.OK("read", "{}")
	}
}

func TestMetadataBehindARedirectOrACatchAll(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	issuer.Handle("/.well-known/openid-configuration", Respond(200, `{"message":"no such route"}`))
	issuer.Handle("/moved", issuer.Handle("/.well-known/oauth-authorization-server", Respond(301, "", "Location", "/moved")))
	Must(t, authorize(t, withOAuth(t, issuer, bridge.OAuth{}), "", asItIs))
}

func TestACodeGoesOnlyToTheServerThatWasAsked(t *testing.T) {
	issuer, other := NewOAuthServer(t, 3600), NewOAuthServer(t, 3600)
	r := withOAuth(t, issuer, bridge.OAuth{})
	Contains(t, authorize(t, r, "", func(url.Values) {
		o := bridge.OAuth{AuthorizeURL: other.URL + "/authorize", TokenURL: other.URL + "/token", ClientID: "aura"}
		Must(t, r.SetSites([]bridge.Site{{URL: issuer.URL, Login: bridge.Login{OAuth: &o}}}))
	}), "has changed")
	Equal(t, len(other.Hits("/token")), 0)
}

func TestARefusalShowsNeitherTheCodeNorItsVerifier(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	err := authorize(t, withOAuth(t, issuer, bridge.OAuth{}), "", func(url.Values) {
		Fetch(t, "POST", issuer.URL+"/token", "") // this ends the authorization
	})
	sent, _ := url.ParseQuery(issuer.Hits("/token")[1].Body)
	Contains(t, err, "invalid_grant", "code_verifier=")
	Lacks(t, err, OAuthSecret, sent.Get("code_verifier"))
}

func TestARefreshIsStoredThoughItsCallerLeavesAndTheBridgeCloses(t *testing.T) {
	issuer := NewOAuthServer(t, 3600)
	opts := bridge.Options{Store: session.NewMemoryStore(),
		Sites: []bridge.Site{{URL: issuer.URL, Login: bridge.Login{OAuth: &bridge.OAuth{Issuer: issuer.URL, ClientID: "aura"}}}}}
	r := ServeWith(t, opts)
	Must(t, authorize(t, r, "", asItIs))
	issuer.Expire(false)
	ctx, leave := context.WithCancel(t.Context())
	left := make(chan struct{})
	finish := holdTokenRequest(t, issuer, func() {
		r.Call(ctx, bridge.Call{Capability: "read"})
		close(left)
		r.Close()
	})
	leave()
	<-left
	finish()
	ServeWith(t, opts).Connect().OK("read", "{}")
	Equal(t, len(issuer.Hits("/token")), 2)
}
