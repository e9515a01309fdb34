package session

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"sync"
	"time"
)

// Store keeps small JSON documents by key. Its methods are safe for concurrent
// use, also by several processes where they share the storage.
type Store interface {
	// Load returns the latest value, or nil if there is none or it has expired.
	// The caller must not modify it.
	Load(ctx context.Context, key string) (json.RawMessage, error)

	// Update replaces a value with what change makes of it, so that no other
	// update is lost. change gets nil for no value, and returns nil to delete it.
	// It may be called more than once. If it returns an error or the same bytes,
	// nothing is written. A value that is written expires after ttl, unless that is 0.
	Update(ctx context.Context, key string, ttl time.Duration, change func(old json.RawMessage) (json.RawMessage, error)) error

	// Watch reports what other processes change, within a second or two, until ctx ends.
	// It may also report this process's changes. An empty key stands for any key.
	Watch(ctx context.Context, changed func(key string))
}

// NewMemoryStore returns a Store that lasts as long as the process.
func NewMemoryStore() Store { return &memoryStore{entries: map[string]memoryEntry{}} }

type memoryStore struct {
	mu      sync.RWMutex
	entries map[string]memoryEntry
	sweepAt int // the size at which expired entries are next dropped
}

type memoryEntry struct {
	value   json.RawMessage
	expires time.Time
}

func expiry(ttl time.Duration) time.Time {
	if ttl == 0 {
		return time.Time{}
	}
	return time.Now().Add(ttl).UTC()
}

func expired(at time.Time) bool { return !at.IsZero() && !time.Now().Before(at) }

func (s *memoryStore) Load(_ context.Context, key string) (json.RawMessage, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.loadLocked(key), nil
}

func (s *memoryStore) loadLocked(key string) json.RawMessage {
	if entry := s.entries[key]; !expired(entry.expires) {
		return entry.value
	}
	return nil
}

func (s *memoryStore) Update(_ context.Context, key string, ttl time.Duration,
	change func(json.RawMessage) (json.RawMessage, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.loadLocked(key)
	value, err := change(old)
	switch {
	case err != nil || bytes.Equal(value, old):
		return err
	case value == nil:
		delete(s.entries, key)
	default:
		s.entries[key] = memoryEntry{value, expiry(ttl)}
	}
	if len(s.entries) > s.sweepAt {
		maps.DeleteFunc(s.entries, func(_ string, entry memoryEntry) bool { return expired(entry.expires) })
		s.sweepAt = 2 * len(s.entries)
	}
	return nil
}

func (s *memoryStore) Watch(ctx context.Context, _ func(string)) { <-ctx.Done() }
