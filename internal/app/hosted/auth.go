package hosted

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge"
)

var errUnknownKey = errors.New("the API key is not known")

// identity is whom a credential stands for, and for how long.
type identity struct {
	// user is an API key's name, which cannot hold "://", or a token's "ISSUER#SUBJECT", which always does.
	user    string
	valid   context.Context // ends when the key is removed
	expires time.Time       // zero for a key
}

type identityKey struct{}

func withIdentity(ctx context.Context, id *identity) context.Context {
	return context.WithValue(bridge.WithUser(ctx, id.user), identityKey{}, id)
}

func identityOf(r *http.Request) *identity { return r.Context().Value(identityKey{}).(*identity) }

func userOf(r *http.Request) string { return identityOf(r).user }

// authenticate returns a request's identity, or refuses the request and returns nil.
func (s *Server) authenticate(w http.ResponseWriter, r *http.Request) *identity {
	keys := s.keys.Load()
	if keys.owner != nil {
		return &keys.owner.identity
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	if token == "" || !strings.EqualFold(scheme, "Bearer") {
		s.challenge(w, r, "")
		s.refuse(w, http.StatusUnauthorized, "send an API key or an access token as Authorization: Bearer")
		return nil
	}
	id, err := keys.find(token)
	if err != nil && s.issuer != nil && (len(keys.byHash) == 0 || strings.Count(token, ".") == 2) {
		id, err = s.issuer.verify(r.Context(), token)
	}
	switch {
	case err == nil:
	case errors.Is(err, errIssuerDown):
		s.refuse(w, http.StatusServiceUnavailable, "%v", err)
	case errors.Is(err, errScope):
		s.challenge(w, r, "insufficient_scope")
		s.refuse(w, http.StatusForbidden, "%v", err)
	default:
		s.challenge(w, r, "invalid_token")
		s.refuse(w, http.StatusUnauthorized, "%v", err)
	}
	return id
}

func (s *Server) challenge(w http.ResponseWriter, r *http.Request, code string) {
	value := `Bearer realm="aura-mcp"`
	if code != "" {
		value += fmt.Sprintf(`, error=%q`, code)
	}
	if s.issuer != nil {
		value += fmt.Sprintf(`, resource_metadata=%q`, s.metadataURL(r))
	}
	if len(s.OAuth.Scopes) > 0 {
		value += fmt.Sprintf(`, scope=%q`, strings.Join(s.OAuth.Scopes, " "))
	}
	w.Header().Set("WWW-Authenticate", value)
}
