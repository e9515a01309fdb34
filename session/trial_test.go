package session_test

import (
	"encoding/json"
	"net/url"
	"testing"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

func TestATrialYieldsOnlyToALaterSignIn(t *testing.T) {
	store, ctx := session.NewMemoryStore(), t.Context()
	s := session.New(session.Options{Store: store, Site: &url.URL{Scheme: "https", Host: "blog.example"}})
	Must(t, store.Update(ctx, s.Key(), 0, func(json.RawMessage) (json.RawMessage, error) { // from a clock that runs ahead
		return json.RawMessage(`{"version":1,"token":"old","decided":"2999-01-01T00:00:00Z"}`), nil
	}))
	try := func(token string) *session.Trial {
		trial, err := s.Trial(ctx)
		Must(t, err)
		Must(t, trial.Reset(ctx, session.SignedIn, token))
		time.Sleep(20 * time.Millisecond) // a clock may tick slowly
		return trial
	}
	earlier, later := try("earlier"), try("later")
	Equal(t, load(t, s).Token(), "old")
	Must(t, later.Adopt(ctx))
	Must(t, earlier.Adopt(ctx))
	Equal(t, load(t, s).Token(), "later")
}
