package session

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Trial is a session in memory, in which a sign-in can be tried with no harm to the real one.
type Trial struct {
	*Session
	// Replaces is set if the real session has a credential.
	Replaces bool

	target *Session
	epoch  int // the target's, when the trial began
	began  time.Time
}

// Trial starts one. It has no credential of an earlier sign-in, only the cookies that a site may want with a new one.
func (s *Session) Trial(ctx context.Context) (*Trial, error) {
	earlier, err := s.Load(ctx)
	if errors.Is(err, errDamaged) { // a new sign-in repairs it
		earlier, err = s.snapshot(nil)
	}
	if err != nil {
		return nil, err
	}
	opts := s.opts
	opts.Store = NewMemoryStore()
	t := &Trial{Session: New(opts), Replaces: earlier.HasCredential(), target: s, epoch: earlier.record.Epoch, began: time.Now().UTC()}
	_, err = t.update(ctx, func(r *record) bool {
		r.Configured = t.configured
		r.Cookies = earlier.record.Cookies
		if earlier.record.SignedIn || earlier.record.Account != "" {
			r.Cookies = csrfCookies(r.Cookies)
		}
		return true
	})
	return t, err
}

// Adopt makes the trial the real session, unless a sign-in or a sign-out on purpose has begun since it did.
// If the store fails, the change is held in memory as by [Exchange.Finish].
func (t *Trial) Adopt(ctx context.Context) error {
	tried, err := t.Load(ctx)
	if err != nil {
		return err
	}
	change := func(r *record) bool {
		if r.Epoch != t.epoch && t.began.Before(r.Decided) {
			return false
		}
		adopted := tried.record
		adopted.Epoch = r.Epoch + 1
		adopted.States = r.States + 1
		adopted.Decided = t.began
		*r = adopted
		return true
	}
	if _, err := t.target.update(ctx, change); err != nil {
		t.target.keep(change)
		return err
	}
	return nil
}

// HasCredential reports whether the session has a token of its own, or a cookie that could stand for a sign-in.
func (s *Snapshot) HasCredential() bool {
	return s.record.Token != "" || len(csrfCookies(s.record.Cookies)) < len(s.record.Cookies)
}

func csrfCookies(cookies []cookie) []cookie {
	return slices.DeleteFunc(slices.Clone(cookies), func(c cookie) bool { return csrfHeaders[c.Name] == "" })
}
