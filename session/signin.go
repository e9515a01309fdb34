package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

const (
	// A wrong password, tried again and again, gets an account locked.
	pauseAfterRefusal = time.Minute
	pauseAfterFault   = 5 * time.Second
	// leaseTime is how long other processes watch one that is signing in, and has gone quiet. It may have been killed.
	leaseTime = 5 * time.Second
	leasePoll = 50 * time.Millisecond
)

// ErrRefused marks a sign-in that was turned down, as opposed to one that
// did not get through.
var ErrRefused = errors.New("the configured sign-in was refused")

// ErrHeld is why [Snapshot.SignInOnce] does not sign in after a sign-out.
var ErrHeld = errors.New("it was signed out on purpose")

// attempt is a sign-in from Options.Login that is under way, or that failed.
// It is stored so that other processes, and the next one, hold back too.
type attempt struct {
	Configured string    `json:"configured"`
	Until      time.Time `json:"until"`
	Failure    string    `json:"failure,omitempty"`
}

func (s *Session) activeAttempt(r *record) *attempt {
	if a := r.Attempt; a != nil && a.Configured == s.configured && !expired(a.Until) {
		return a
	}
	return nil
}

// NeedsSignIn reports whether the caller should sign in by itself before a call.
func (s *Snapshot) NeedsSignIn() bool {
	return s.session.opts.Login != nil && (!s.record.SignedIn || expired(s.record.RenewAt)) && !s.record.Held && s.Paused() == nil
}

// Paused returns why Options.Login must not be tried just now, or nil. The error wraps [ErrRefused] if its cause did.
func (s *Snapshot) Paused() error {
	if a := s.session.activeAttempt(&s.record); a != nil && a.Failure != "" {
		cause := errors.New(a.Failure)
		if rest, refused := strings.CutPrefix(a.Failure, ErrRefused.Error()); refused {
			cause = fmt.Errorf("%w%s", ErrRefused, rest)
		}
		return fmt.Errorf("%w; it will not be tried again for %v", cause, time.Until(a.Until).Round(time.Second))
	}
	return nil
}

// Pause records that signing in from Options.Login failed, and holds back the
// next try: for a minute if the cause is [ErrRefused]. The cause is stored.
func (s *Session) Pause(ctx context.Context, cause error) error { return s.pause(ctx, cause, nil) }

// pause does nothing if someone has signed in or out on purpose since began, which may be nil.
func (s *Session) pause(ctx context.Context, cause error, began *Snapshot) error {
	pause := pauseAfterFault
	if errors.Is(cause, ErrRefused) {
		pause = pauseAfterRefusal
	}
	_, err := s.update(ctx, func(r *record) bool {
		if began != nil && !r.Decided.Equal(began.record.Decided) {
			return false
		}
		r.Attempt = &attempt{s.configured, expiry(pause), cause.Error()}
		return true
	})
	return err
}

// SignInOnce has signIn run once for all the callers, in any process, who found
// the session wanting at this snapshot. signIn finishes its [Exchange] with
// [SignedInAgain], or returns why it could not. It is not run after a sign-out
// on purpose, or while [Snapshot.Paused]. Any error but [context.Canceled] starts a pause.
func (s *Snapshot) SignInOnce(ctx context.Context, signIn func(ctx context.Context) error) error {
	// One caller's cancellation must not fail the others.
	detached := context.WithoutCancel(ctx)
	select {
	case result := <-s.session.signIns.DoChan(strconv.Itoa(s.record.Epoch), func() (any, error) { return nil, s.signIn(detached, signIn) }):
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Snapshot) signIn(ctx context.Context, signIn func(context.Context) error) error {
	session := s.session
	var watch leaseWatch
	for {
		var leased bool
		now, err := session.update(ctx, func(r *record) bool {
			leased = r.Epoch == s.record.Epoch && !r.Held && watch.mayBegin(session, r)
			if leased {
				r.Attempt = &attempt{Configured: session.configured, Until: expiry(leaseTime)}
			}
			return leased
		})
		switch {
		case err != nil:
			return err
		case leased:
			return now.outcome(ctx, session.underLease(ctx, now, signIn))
		case now.record.Held:
			return ErrHeld
		case now.record.Epoch != s.record.Epoch:
			return nil
		case now.Paused() != nil:
			return now.Paused()
		}
		time.Sleep(leasePoll)
	}
}

// leaseWatch times another process's lease from when it was first seen as it is, and not by its own date. That may
// have passed while the store was down, when its holder could neither renew it nor store the tokens that it got.
type leaseWatch struct {
	until, seen time.Time
}

func (w *leaseWatch) mayBegin(s *Session, r *record) bool {
	a := r.Attempt
	if a == nil || a.Failure != "" || a.Configured != s.configured {
		return s.activeAttempt(r) == nil
	}
	if w.seen.IsZero() || !a.Until.Equal(w.until) {
		*w = leaseWatch{a.Until, time.Now()}
	}
	return time.Since(w.seen) >= leaseTime
}

// outcome is how a sign-in that began at this snapshot ended. A sign-in or a sign-out on purpose meanwhile stands in its place.
func (s *Snapshot) outcome(ctx context.Context, signInErr error) error {
	switch now, err := s.session.Load(ctx); {
	case err != nil:
		return cmp.Or(signInErr, err)
	case now.record.Held:
		return ErrHeld
	case !now.record.Decided.Equal(s.record.Decided):
		return nil
	}
	return signInErr
}

// underLease runs signIn, renews the lease meanwhile, and records a failure.
func (s *Session) underLease(ctx context.Context, began *Snapshot, signIn func(context.Context) error) error {
	replaceLease := func(lease *attempt) { // if this fails, the lease runs out by itself
		_, _ = s.update(ctx, func(r *record) bool {
			ours := r.Attempt != nil && r.Attempt.Failure == ""
			if ours {
				r.Attempt = lease
			}
			return ours
		})
	}
	err := tasks.ErrPanic
	done := tasks.Go(slog.Default(), func() { err = signIn(ctx) })
	for {
		select {
		case <-time.After(leaseTime / 2):
			replaceLease(&attempt{Configured: s.configured, Until: expiry(leaseTime)})
		case <-done:
			switch {
			case errors.Is(err, context.Canceled): // the next process may try at once
				replaceLease(nil)
			case err != nil:
				return errors.Join(err, s.pause(ctx, err, began))
			}
			return err
		}
	}
}

// Reset forgets the session's cookies and state. With [SignedIn] it then holds
// token, or falls back to Options.Token if that is empty; with [SignedOut], nothing.
// A sign-out leaves no copy in the store, and deletes the session if the store cannot be written.
func (s *Session) Reset(ctx context.Context, event Event, token string) error {
	write := s.update
	if event == SignedOut {
		write = s.signOut
	}
	_, err := write(ctx, func(r *record) bool {
		*r = record{
			Version: recordVersion, States: r.States + 1, Epoch: r.Epoch + 1, Decided: time.Now().UTC(),
			Token: token, SignedIn: event != SignedOut, Held: event == SignedOut, Configured: s.configured,
		}
		return true
	})
	return err
}
