package testkit

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"testing"
)

// OAuthSecret starts each code, token and secret of an [OAuthServer].
const OAuthSecret = "oauth-secret-"

// OAuthServer is an issuer that checks PKCE, rotates refresh tokens, and ends the
// grant if one is used twice. Its client is "aura". It also guards an API at /it.
type OAuthServer struct {
	*Site

	mu                         sync.Mutex
	challenge, access, refresh string
	// life is the expires_in of each token.
	life int
}

// NewOAuthServer starts one, whose manifest has a read at /it. Its tokens last so many seconds.
func NewOAuthServer(t testing.TB, life int) *OAuthServer {
	s := &OAuthServer{Site: NewSite(t, Manifest("", Cap{ID: "read", Route: "GET /it"})), life: life}
	s.Handle("/.well-known/oauth-authorization-server", Respond(http.StatusOK, fmt.Sprintf(
		`{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",`+
			`"authorization_response_iss_parameter_supported":true}`, s.URL)))
	s.handleLocked("/authorize", func(w http.ResponseWriter, r *http.Request) {
		s.challenge = r.FormValue("code_challenge")
		answer := url.Values{"code": {OAuthSecret + "code"}, "state": {r.FormValue("state")}, "iss": {s.URL}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	})
	s.handleLocked("/token", s.token)
	s.handleLocked("/it", func(w http.ResponseWriter, r *http.Request) {
		if s.access == "" || r.Header.Get("Authorization") != "Bearer "+s.access {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, Quote(s.access+" "+s.refresh))
	})
	return s
}

func (s *OAuthServer) handleLocked(path string, handler http.HandlerFunc) {
	s.Handle(path, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		handler(w, r)
	})
}

func (s *OAuthServer) token(w http.ResponseWriter, r *http.Request) {
	verifier := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	_, secret, _ := r.BasicAuth()
	granted := map[string]bool{
		"authorization_code": base64.RawURLEncoding.EncodeToString(verifier[:]) == s.challenge,
		"refresh_token":      s.refresh != "" && r.FormValue("refresh_token") == s.refresh,
		"client_credentials": secret == OAuthSecret+"client",
	}[r.FormValue("grant_type")]
	s.challenge = ""
	s.access = ""
	s.refresh = ""
	if !granted {
		Respond(http.StatusBadRequest, `{"error":"invalid_grant","error_description":`+Quote(r.PostForm.Encode())+"}")(w, r)
		return
	}
	s.access = OAuthSecret + rand.Text()
	s.refresh = OAuthSecret + rand.Text()
	_, _ = fmt.Fprintf(w, `{"token_type":"Bearer","access_token":%q,"refresh_token":%q,"expires_in":%d}`, s.access, s.refresh, s.life)
}

// Expire ends the access token or, with grant, the refresh token too.
func (s *OAuthServer) Expire(grant bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.access = ""
	if grant {
		s.refresh = ""
	}
}
