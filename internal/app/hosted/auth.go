package hosted

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

const metadataPath = "/.well-known/oauth-protected-resource"

var errUnknownKey = errors.New("the API key is not known")

type authenticator struct {
	// Keys are looked up by hash, so the time taken tells nothing about them.
	keys   map[[sha256.Size]byte]string
	issuer *issuer // or nil
}

func newAuthenticator(settings config.Server) *authenticator {
	a := &authenticator{keys: map[[sha256.Size]byte]string{}}
	for name, key := range settings.APIKeys {
		a.keys[sha256.Sum256([]byte(key))] = name
	}
	if settings.OAuth.Issuer != "" {
		a.issuer = newIssuer(settings.OAuth)
	}
	return a
}

// authenticate returns a request's user, or refuses it. A key's user is its name,
// which cannot hold "://"; a token's is "ISSUER#SUBJECT", which always does.
func (s *Server) authenticate(w http.ResponseWriter, r *http.Request) (user string, ok bool) {
	if !s.HasUsers() {
		return "", true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		s.challenge(w, r, "")
		s.refuse(w, http.StatusUnauthorized, "send an API key or an access token as Authorization: Bearer")
		return "", false
	}
	if name, ok := s.users.keys[sha256.Sum256([]byte(token))]; ok {
		return name, true
	}
	err := errUnknownKey
	if s.users.issuer != nil && (len(s.users.keys) == 0 || strings.Count(token, ".") == 2) {
		if user, err = s.users.issuer.verify(r.Context(), token); err == nil {
			return user, true
		}
	}
	switch {
	case errors.Is(err, errIssuerDown):
		s.Log.Warn("access tokens cannot be checked", "error", err)
		s.refuse(w, http.StatusServiceUnavailable, "%v", errIssuerDown)
	case errors.Is(err, errScope):
		s.challenge(w, r, "insufficient_scope")
		s.refuse(w, http.StatusForbidden, "%v", err)
	default:
		s.challenge(w, r, "invalid_token")
		s.refuse(w, http.StatusUnauthorized, "%v", err)
	}
	return "", false
}

func (s *Server) challenge(w http.ResponseWriter, r *http.Request, code string) {
	value := `Bearer realm="aura-mcp"`
	if code != "" {
		value += fmt.Sprintf(`, error=%q`, code)
	}
	if s.users.issuer != nil {
		// RFC 9728 would put this above the prefix, where a proxy may not route it. Both places are served.
		value += fmt.Sprintf(`, resource_metadata=%q`, s.publicURL(r)+metadataPath+"/mcp")
	}
	if len(s.OAuth.Scopes) > 0 {
		value += fmt.Sprintf(`, scope=%q`, strings.Join(s.OAuth.Scopes, " "))
	}
	w.Header().Set("WWW-Authenticate", value)
}

func (s *Server) publicURL(r *http.Request) string {
	switch {
	case s.PublicURL != nil:
		return s.PublicURL.String()
	case r.Header.Get("X-Forwarded-Proto") == "https":
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// serveMetadata answers with the protected resource metadata of RFC 9728.
func (s *Server) serveMetadata(w http.ResponseWriter, r *http.Request) {
	if s.users.issuer == nil {
		http.NotFound(w, r)
		return
	}
	resource := s.OAuth.Audience
	if !upstream.IsURL(resource) {
		resource = s.publicURL(r) + "/mcp"
	}
	writeJSON(w, http.StatusOK, struct {
		Resource string   `json:"resource"`
		Servers  []string `json:"authorization_servers"`
		Scopes   []string `json:"scopes_supported,omitempty"`
		Methods  []string `json:"bearer_methods_supported"`
	}{resource, []string{s.OAuth.Issuer}, s.OAuth.Scopes, []string{"header"}})
}
