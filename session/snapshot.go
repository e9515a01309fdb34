package session

import (
	"encoding/json"

	"github.com/aura-mcp/aura-mcp/aura"
)

// Snapshot is a session at one moment. It does not change.
type Snapshot struct {
	session *Session
	data    json.RawMessage
	record  record
}

// Token returns the token to send, or "".
func (s *Snapshot) Token() string {
	if s.record.Token == "" && !s.record.Held {
		return s.session.opts.Token
	}
	return s.record.Token
}

// SendAs returns how the token travels, or the zero value if its sign-in did not settle that.
func (s *Snapshot) SendAs() aura.SendToken {
	return aura.SendToken{Header: s.record.SendAs.Header, Prefix: s.record.SendAs.Prefix}
}

// RefreshToken returns the token that gets the next one from an OAuth server, or "".
func (s *Snapshot) RefreshToken() string { return s.record.RefreshToken }

// CookieValues returns the value of every cookie.
func (s *Snapshot) CookieValues() []string {
	values := make([]string, len(s.record.Cookies))
	for i, c := range s.record.Cookies {
		values[i] = c.Value
	}
	return values
}

// CookieSecrets returns the values to mask: those of all cookies but the ones that are plainly settings.
func (s *Snapshot) CookieSecrets() []string { return secretValues(s.record.Cookies) }

// Anonymous reports whether the session has nothing by which a site could know it.
func (s *Snapshot) Anonymous() bool { return s.Token() == "" && len(s.record.Cookies) == 0 }

// SignedIn reports whether a sign-in succeeded, and the site has not refused it since.
func (s *Snapshot) SignedIn() bool { return s.record.SignedIn }

// State returns the last state, or nil. fresh is false if it was seen with
// other credentials, or with a manifest other than the one that has this digest.
func (s *Snapshot) State(digest string) (state *aura.State, fresh bool) {
	return s.record.State, s.record.State != nil && s.record.StateOf == s.session.stateOf(digest)
}

func (s *Session) stateOf(digest string) string { return digest + "/" + s.configured }
