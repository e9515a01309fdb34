package rig

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/aura-mcp/aura-mcp/session"
)

// BrokenStore is a store in memory that fails while it is Down.
type BrokenStore struct {
	session.Store
	Down atomic.Bool
}

var errDown = errors.New("the store is down")

// NewBrokenStore returns one that is up.
func NewBrokenStore() *BrokenStore { return &BrokenStore{Store: session.NewMemoryStore()} }

// Load implements session.Store.
func (s *BrokenStore) Load(ctx context.Context, key string) (json.RawMessage, error) {
	if s.Down.Load() {
		return nil, errDown
	}
	return s.Store.Load(ctx, key)
}

// Update implements session.Store.
func (s *BrokenStore) Update(
	ctx context.Context, key string, ttl time.Duration, change func(json.RawMessage) (json.RawMessage, error),
) error {
	if s.Down.Load() {
		return errDown
	}
	return s.Store.Update(ctx, key, ttl, change)
}
