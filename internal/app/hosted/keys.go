package hosted

import (
	"context"
	"crypto/sha256"
)

// keyring is the API keys at one time. It is replaced, and never changed.
type keyring struct {
	// Keys are looked up by hash, so the time taken tells nothing about them.
	byHash map[[sha256.Size]byte]*apiKey
	// owner stands for every client of a server that has no users.
	owner *apiKey
}

type apiKey struct {
	identity
	revoke context.CancelFunc
}

func newAPIKey(user string) *apiKey {
	valid, revoke := context.WithCancel(context.Background())
	return &apiKey{identity{user: user, valid: valid}, revoke}
}

func (k *keyring) find(key string) (*identity, error) {
	if found := k.byHash[sha256.Sum256([]byte(key))]; found != nil {
		return &found.identity, nil
	}
	return nil, errUnknownKey
}

// SetAPIKeys replaces the keys, given by their users' names, and closes the streams of those that are gone.
// A server that has had users never lets everyone in again: with no keys left, it accepts none.
// Only one goroutine may call it at a time.
func (s *Server) SetAPIKeys(keys map[string]string) {
	old := s.keys.Load()
	next := &keyring{byHash: map[[sha256.Size]byte]*apiKey{}}
	if old.owner != nil && len(keys) == 0 {
		return
	}
	for user, key := range keys {
		hash := sha256.Sum256([]byte(key))
		next.byHash[hash] = old.byHash[hash]
		if next.byHash[hash] == nil || next.byHash[hash].user != user {
			next.byHash[hash] = newAPIKey(user)
		}
	}
	s.keys.Store(next)
	if old.owner != nil {
		old.owner.revoke()
	}
	for hash, key := range old.byHash {
		if next.byHash[hash] != key {
			s.Log.Info("an API key was removed", "user", key.user)
			key.revoke()
		}
	}
}
