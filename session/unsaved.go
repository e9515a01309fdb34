package session

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
)

const (
	saveEvery = 500 * time.Millisecond
	// lastSaveTimeout bounds how long a store that is still down can hold up an exit.
	lastSaveTimeout = time.Second
)

// unsaved is what replies have changed while the store could not be written. A site that
// has rotated a cookie or a token will not send it again, so it must not be lost.
// It does not change, and its size does not grow with the number of replies.
type unsaved struct {
	base record // as it was last seen in the store
	ours record // base, with the changes
}

// merge brings the changes into what is stored now. Where another process has changed the same thing, that stands.
func (u *unsaved) merge(stored *record) {
	base, ours := &u.base, &u.ours
	overtaken := stored.Epoch != base.Epoch
	decidedLast := ours.Decided.After(base.Decided) && ours.Decided.After(stored.Decided)
	switch {
	case overtaken && !decidedLast:
		return
	case ours.Epoch != base.Epoch:
		epoch := max(ours.Epoch, stored.Epoch+1)
		states := max(ours.States, stored.States)
		*stored = *ours
		stored.Epoch = epoch
		stored.States = states
		return
	}
	theirs := cookieChanges(base.Cookies, stored.Cookies)
	stored.Cookies, _ = withCookies(stored.Cookies, slices.DeleteFunc(cookieChanges(base.Cookies, ours.Cookies),
		func(c cookie) bool { return !stored.Used.IsZero() && slices.ContainsFunc(theirs, c.replaces) }))
	if stored.Token == base.Token {
		stored.Token = ours.Token
	}
	if stored.States == base.States {
		stored.State = ours.State
		stored.StateOf = ours.StateOf
		stored.States = ours.States
	}
	stored.SignedIn = stored.SignedIn && ours.SignedIn
}

// cookieChanges returns the updates that turn one jar into another.
func cookieChanges(before, after []cookie) []cookie {
	changes := slices.DeleteFunc(slices.Clone(after), func(c cookie) bool { return slices.Contains(before, c) })
	for _, c := range before {
		if !expired(c.Expires) && !slices.ContainsFunc(after, c.replaces) {
			c.Expires = time.Unix(0, 0)
			changes = append(changes, c)
		}
	}
	return changes
}

// keep makes a change in memory, and returns the session as it then is.
func (s *Session) keep(change func(r *record) bool) *Snapshot {
	for {
		var next unsaved
		old := s.unsaved.Load()
		if old != nil {
			next = *old
		} else if latest := s.latest.Load(); latest != nil {
			next = unsaved{latest.record, latest.record}
		} else {
			next.ours.Version = recordVersion
		}
		change(&next.ours)
		if s.unsaved.CompareAndSwap(old, &next) {
			return &Snapshot{session: s, record: next.ours}
		}
	}
}

// saved notes that u is in the store. Whatever was kept meanwhile stays unsaved.
func (s *Session) saved(u *unsaved) {
	for !s.unsaved.CompareAndSwap(u, nil) {
		if now := s.unsaved.Load(); now == nil || s.unsaved.CompareAndSwap(now, &unsaved{u.ours, now.ours}) {
			return
		}
	}
}

// withUnsaved returns a stored record as it will be once the store can be written.
func (s *Session) withUnsaved(data json.RawMessage) (json.RawMessage, error) {
	u := s.unsaved.Load()
	if u == nil {
		return data, nil
	}
	r, err := s.decode(data)
	if err != nil {
		return nil, err
	}
	u.merge(&r)
	return json.Marshal(r)
}

// Save stores what [Exchange.Finish] could not, so that other processes see it. It tries until it
// succeeds or ctx ends, and then once more. It returns nil at once if another Save is at work.
// Without Save, the changes are stored with the next reply.
func (s *Session) Save(ctx context.Context) error {
	for s.unsaved.Load() != nil && s.saving.CompareAndSwap(false, true) {
		err := s.flush(ctx)
		for err != nil && pace.Sleep(ctx, saveEvery) == nil {
			err = s.flush(ctx)
		}
		if err != nil {
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
			err = s.flush(last)
			cancel()
		}
		s.saving.Store(false)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) flush(ctx context.Context) error {
	_, err := s.update(ctx, func(*record) bool { return false })
	return err
}
