package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// eraser is a Store that can leave copies of a value behind, or be too broken to delete one through Update.
type eraser interface {
	// erase removes a key's copies and, if all is set, its value too.
	erase(ctx context.Context, key string, all bool) error
}

// signOut stores a change that signs out. If that cannot be written, as on a full disk, it deletes the session.
func (s *Session) signOut(ctx context.Context, change func(r *record) bool) (*Snapshot, error) {
	after, writeErr := s.update(ctx, change)
	if writeErr != nil {
		after = s.keep(change)
	}
	if errors.Is(writeErr, errNewer) {
		return after, writeErr
	}
	var err error
	if store, ok := s.opts.Store.(eraser); ok {
		err = store.erase(ctx, s.key, writeErr != nil)
	} else if writeErr != nil {
		err = s.opts.Store.Update(ctx, s.key, 0, func(json.RawMessage) (json.RawMessage, error) { return nil, nil })
	}
	switch {
	case err != nil:
		return after, fmt.Errorf("the credentials may still be stored: %w", err)
	case writeErr != nil && s.configured != "":
		return after, fmt.Errorf("the session was deleted, but the sign-out could not be stored, so the config will sign in again: %w",
			writeErr)
	}
	return after, nil
}
