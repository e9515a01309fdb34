// Package redisstore is a session.Store that several bridges share through Redis: one server, Sentinel or Cluster.
//
// Redis learns nothing but sizes and times: keys are hashed and values sealed,
// both under the secret. A bridge with another secret therefore uses other
// keys, and cannot overwrite a sign-in that it cannot read.
package redisstore

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
)

const (
	// formatVersion is the first byte of each value.
	formatVersion = 1
	prefix        = "aura-mcp:"
	channel       = prefix + "changed"
	timeout       = 2 * time.Second
)

// Store is safe for concurrent use.
type Store struct {
	client     redis.UniversalClient
	replicated bool // Sentinel or Cluster
	cipher     cipher.AEAD
	hashKey    []byte
	log        *slog.Logger
}

// Open prepares a store. It does not connect, so that a server can start while Redis is down.
func Open(address, secret string, log *slog.Logger) (*Store, error) {
	keys, err := hkdf.Key(sha256.New, []byte(secret), nil, "aura-mcp redis store", 64)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[:32])
	if err != nil {
		return nil, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	client, replicated, err := newClient(address)
	if err != nil {
		return nil, fmt.Errorf("server.redis: %w", err)
	}
	return &Store{client: client, replicated: replicated, cipher: sealer, hashKey: keys[32:], log: log}, nil
}

// LogTo sends go-redis's own messages, which are global and repeat the errors
// that it returns, to a logger's debug level.
func LogTo(log *slog.Logger) { redis.SetLogger(debugLog{log}) }

type debugLog struct{ log *slog.Logger }

func (d debugLog) Printf(ctx context.Context, format string, args ...any) {
	d.log.DebugContext(ctx, fmt.Sprintf(format, args...))
}

// Close drops the connections.
func (s *Store) Close() error { return s.client.Close() }

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("redis: %w", err)
}

func (s *Store) name(key string) string {
	mac := hmac.New(sha256.New, s.hashKey)
	mac.Write([]byte(key))
	return prefix + hex.EncodeToString(mac.Sum(nil)[:20])
}

// seal binds a value to its place, so that one user's cannot be copied over another's.
func (s *Store) seal(place string, plain []byte) []byte {
	if plain == nil {
		return nil
	}
	return s.cipher.Seal([]byte{formatVersion}, nil, plain, []byte(place))
}

var errNewer = errors.New("the session in Redis was written by a newer aura-mcp; upgrade this replica")

func (s *Store) open(place string, sealed []byte) ([]byte, error) {
	if len(sealed) == 0 || sealed[0] < formatVersion {
		return nil, errors.New("it has no known version")
	} else if sealed[0] > formatVersion {
		return nil, errNewer
	}
	return s.cipher.Open(nil, nil, sealed[1:], []byte(place))
}

func (s *Store) get(ctx context.Context, names []string) (value json.RawMessage, sealed []byte, err error) {
	name := names[0]
	if len(names) == 1 {
		sealed, err = s.client.Get(ctx, name).Bytes()
	} else {
		var text string
		text, err = getOnce.Run(ctx, s.client, names).Text()
		sealed = []byte(text)
	}
	if errors.Is(err, redis.Nil) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, wrap(err)
	}
	if value, err = s.open(name, sealed); err != nil && !errors.Is(err, errNewer) {
		s.log.Warn("a value in Redis is damaged, and counts as absent", "key", name, "error", err)
		return nil, sealed, nil
	}
	return value, sealed, err
}

// Load implements session.Store.
func (s *Store) Load(ctx context.Context, key string) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	value, _, err := s.get(ctx, s.names(key))
	return value, err
}

// Update implements session.Store, by compare-and-swap.
func (s *Store) Update(ctx context.Context, key string, ttl time.Duration, change func(json.RawMessage) (json.RawMessage, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 2*timeout)
	defer cancel()
	names := s.names(key)
	if ttl > 0 {
		ttl = max(ttl, time.Millisecond)
	}
	for try := 1; ; try++ {
		old, sealed, err := s.get(ctx, names)
		if err != nil {
			return err
		}
		value, err := change(old)
		if err != nil || bytes.Equal(value, old) {
			return err
		}
		swapped, err := swap.Run(ctx, s.client, names, sealed, s.seal(names[0], value),
			ttl.Milliseconds(), channel, s.seal(channel, []byte(key))).Bool()
		if err != nil || swapped {
			return wrap(err)
		}
		if err := pace.Sleep(ctx, rand.N(time.Duration(min(try, 20))*time.Millisecond)); err != nil {
			return wrap(err)
		}
	}
}
