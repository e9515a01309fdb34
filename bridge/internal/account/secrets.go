package account

import (
	"slices"
	"sync"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/session"
)

const (
	maxRemembered      = 16
	maxRememberedBytes = 4096
)

// secrets holds what an account's results must not show.
type secrets struct {
	mu         sync.Mutex
	remembered []string // passwords and tokens that the session does not hold
	set        secret.Set
	setOf      *session.Snapshot
}

// Secrets returns the secrets of the config and of a session.
func (a *Account) Secrets(snapshot *session.Snapshot) secret.Set {
	s := a.secrets
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.setOf != snapshot {
		s.set = a.Site.Secrets.Clone()
		s.setOf = snapshot
		s.set.AddCredentials(snapshot.Token(), snapshot.RefreshToken())
		if basic, ok := auth.BasicOf(snapshot); ok {
			s.set.AddBasic(basic.User, basic.Password)
		}
		s.set.AddCredentials(s.remembered...)
		s.set.AddOthers(snapshot.CookieSecrets()...)
	}
	return s.set.Clone()
}

// remember keeps secrets from a sign-in, so that a later reply cannot echo them.
func (s *secrets) remember(values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values[max(0, len(values)-maxRemembered):] {
		if len(value) <= maxRememberedBytes && !slices.Contains(s.remembered, value) {
			s.remembered = append(s.remembered, value)
			s.setOf = nil
		}
	}
	s.remembered = s.remembered[max(0, len(s.remembered)-maxRemembered):]
}

// mask hides the exchange's secrets in every part of its result.
func mask(x *auth.Exchange) {
	r := x.Result
	if r.Media != nil && x.Secrets.In(r.Media) {
		r.Media = nil
		r.AddNote("The body was left out, as it holds a credential.")
	}
	r.Data = []byte(x.Secrets.JSON(jsondoc.Raw(r.Data)))
	r.Note = x.Secrets.Text(r.Note)
	for name, value := range r.Headers {
		r.Headers[name] = x.Secrets.Text(value)
	}
	if r.Failure != nil {
		r.Failure.Message = x.Secrets.Text(r.Failure.Message)
	}
}
