package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

var errFull = errors.New("the store is full")

// fullStore refuses to write, but not to delete, while full is set.
type fullStore struct {
	session.Store
	full atomic.Bool
}

func (s *fullStore) Update(ctx context.Context, key string, ttl time.Duration,
	change func(json.RawMessage) (json.RawMessage, error)) error {
	return s.Store.Update(ctx, key, ttl, func(old json.RawMessage) (json.RawMessage, error) {
		value, err := change(old)
		if value != nil && s.full.Load() {
			return nil, errFull
		}
		return value, err
	})
}

// outage returns two processes' handles on one signed-in session. The first cannot write.
func outage(t *testing.T) (store *fullStore, ours, theirs *session.Session) {
	opts := options()
	theirs, store = session.New(opts), &fullStore{Store: opts.Store}
	finish(t, load(t, theirs).Begin(), session.Outcome{Event: session.SignedIn, Token: "old"}, "sid=0", "lang=en", "flash=1")
	opts.Store = store
	store.full.Store(true)
	return store, session.New(opts), theirs
}

func finishUnsaved(t *testing.T, s *session.Session, o session.Outcome, cookies ...string) {
	t.Helper()
	e := load(t, s).Begin()
	e.Receive(httptest.NewRequest("POST", site+"/api/login", nil), &http.Response{Header: http.Header{"Set-Cookie": cookies}})
	_, err := e.Finish(t.Context(), o)
	Equal(t, err, errFull)
}

func credentials(t *testing.T, s *session.Session) string {
	t.Helper()
	now := load(t, s)
	return now.Token() + " " + sent(now, "GET", site+"/api/").Get("Cookie")
}

func TestWhatCouldNotBeStoredIsUsedAndStoredWithTheNextReply(t *testing.T) {
	store, ours, theirs := outage(t)
	for i := range 300 {
		finishUnsaved(t, ours, session.Outcome{Token: "new", State: only("a")}, "sid="+strconv.Itoa(i+1), "flash=; Max-Age=0")
	}
	Equal(t, credentials(t, ours), "new sid=300; lang=en")
	Equal(t, credentials(t, theirs), "old sid=0; lang=en; flash=1")
	store.full.Store(false)
	finish(t, load(t, ours).Begin(), session.Outcome{})
	Equal(t, credentials(t, theirs), "new sid=300; lang=en")
	state, _ := load(t, theirs).State("")
	Equal(t, state.Only, []string{"a"})
}

func TestSaveWaitsForTheStoreAndEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, ours, theirs := outage(t)
		finishUnsaved(t, ours, session.Outcome{Event: session.SignedInAgain, Token: "new"}, "sid=1")
		brief, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		Equal(t, ours.Save(brief), errFull)
		time.AfterFunc(time.Hour, func() { store.full.Store(false) })
		Together(3, func(int) { Equal(t, ours.Save(t.Context()), nil) })
		Equal(t, credentials(t, theirs), "new sid=1; lang=en; flash=1")
	})
}

func TestWhatAnotherProcessStoredMeanwhileStands(t *testing.T) {
	for want, meanwhile := range map[string]func(theirs *session.Session){
		"new sid=theirs; lang=ko; flash=1": func(s *session.Session) { finish(t, load(t, s).Begin(), session.Outcome{}, "sid=theirs") },
		" ":                                func(s *session.Session) { Must(t, s.Reset(t.Context(), session.SignedOut, "")) },
		"bob's ":                           func(s *session.Session) { Must(t, s.Reset(t.Context(), session.SignedIn, "bob's")) },
	} {
		store, ours, theirs := outage(t)
		finishUnsaved(t, ours, session.Outcome{Token: "new"}, "sid=ours", "lang=ko")
		meanwhile(theirs)
		store.full.Store(false)
		Must(t, ours.Save(t.Context()))
		Equal(t, credentials(t, theirs), want)
	}
}

func TestASignOutThatCannotBeWrittenDeletesTheSession(t *testing.T) {
	store, ours, theirs := outage(t)
	finishUnsaved(t, ours, session.Outcome{}, "sid=1")
	Must(t, ours.Reset(t.Context(), session.SignedOut, ""))
	Equal(t, []string{credentials(t, ours), credentials(t, theirs)}, []string{" ", " "})

	opts := options()
	opts.Store, opts.Token = store, "configured"
	configured := session.New(opts)
	Contains(t, configured.Reset(t.Context(), session.SignedOut, ""), "the config will sign in again", "full")
	Equal(t, credentials(t, configured), " ")
}
