package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

func TestOneSignInServesAllWhoWaitInAnyProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := options()
		opts.Login = json.RawMessage("{}")
		processes := []*session.Snapshot{load(t, session.New(opts)), load(t, session.New(opts))}
		var tries atomic.Int32
		Together(20, func(i int) {
			Equal(t, processes[i%2].SignInOnce(t.Context(), func(ctx context.Context) error {
				tries.Add(1)
				time.Sleep(20 * time.Second) // longer than a lease
				_, err := processes[i%2].Begin().Finish(ctx, session.Outcome{Event: session.SignedInAgain})
				return err
			}), nil)
		})
		Equal(t, tries.Load(), 1)
		Equal(t, load(t, session.New(opts)).NeedsSignIn(), false)
	})
}

func TestARefusedPasswordRestsForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts, tries := options(), 0
		opts.Login = json.RawMessage("{}")
		try := func() error { // as a new process each time
			return load(t, session.New(opts)).SignInOnce(t.Context(), func(context.Context) error { tries++; return session.ErrRefused })
		}
		Equal(t, errors.Is(try(), session.ErrRefused), true)
		time.Sleep(59 * time.Second)
		Contains(t, try(), "not be tried again for 1s")
		Equal(t, tries, 1)
		time.Sleep(time.Second)
		_ = try()
		opts.Login = json.RawMessage(`{"corrected":true}`)
		_ = try()
		Equal(t, tries, 3)
	})
}

func TestASignOutStopsASignInThatWasWaitingItsTurn(t *testing.T) {
	opts := options()
	opts.Login = json.RawMessage("{}")
	s := session.New(opts)
	Contains(t, load(t, s).SignInOnce(t.Context(), func(ctx context.Context) error {
		Must(t, s.Reset(ctx, session.SignedOut, ""))
		finish(t, load(t, s).Begin(), session.Outcome{Event: session.SignedInAgain}, "sid=1")
		return nil
	}), "signed out on purpose")
	Equal(t, load(t, s).Anonymous(), true)
}

func TestACancelledSignInHoldsBackNoOther(t *testing.T) {
	opts := options()
	opts.Login = json.RawMessage("{}")
	Contains(t, load(t, session.New(opts)).SignInOnce(t.Context(), func(context.Context) error { return context.Canceled }), "canceled")
	Equal(t, load(t, session.New(opts)).NeedsSignIn(), true)
}

// downStore fails every write while it is down.
type downStore struct {
	session.Store
	down *atomic.Bool
}

func (s downStore) Update(ctx context.Context, key string, ttl time.Duration, change func(json.RawMessage) (json.RawMessage, error)) error {
	if s.down.Load() {
		return errors.New("it is down")
	}
	return s.Store.Update(ctx, key, ttl, change)
}

func TestALeaseOutlastsAnOutageOfTheStoreButNotItsHolder(t *testing.T) {
	for holderLives, want := range map[bool]int{true: 1, false: 2} {
		synctest.Test(t, func(t *testing.T) {
			opts := options()
			opts.Login = json.RawMessage("{}")
			other := load(t, session.New(opts))
			store := downStore{opts.Store, new(atomic.Bool)}
			opts.Store = store
			holder := session.New(opts)
			began := load(t, holder)
			tries := 0
			Contains(t, began.SignInOnce(t.Context(), func(ctx context.Context) error {
				tries++
				store.down.Store(true)
				_, err := began.Begin().Finish(ctx, session.Outcome{Event: session.SignedInAgain, RefreshToken: "new"})
				return err
			}), "it is down")
			time.Sleep(time.Hour)
			time.AfterFunc(2*time.Second, func() {
				store.down.Store(!holderLives)
				if holderLives {
					Equal(t, holder.Save(t.Context()), nil)
				}
			})
			Must(t, other.SignInOnce(t.Context(), func(context.Context) error { tries++; return nil }))
			Equal(t, tries, want)
		})
	}
}
