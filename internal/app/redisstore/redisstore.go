// Package redisstore is a session.Store that replicas share through Redis.
//
// Redis learns nothing but sizes and times: keys are hashed and values sealed,
// both under the secret. A replica with another secret therefore uses other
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

// swap sets a key only if it still holds what was read, and tells the other replicas.
var swap = redis.NewScript(`
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '' then redis.call('DEL', KEYS[1])
elseif ARGV[3] == '0' then redis.call('SET', KEYS[1], ARGV[2])
else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
redis.call('PUBLISH', ARGV[4], ARGV[5])
return 1`)

// Store is safe for concurrent use.
type Store struct {
	client  *redis.Client
	cipher  cipher.AEAD
	hashKey []byte
	log     *slog.Logger
}

// Open prepares a store. It does not connect, so that a server can start while Redis is down.
func Open(address, secret string, log *slog.Logger) (*Store, error) {
	opts, err := redis.ParseURL(address)
	if err != nil {
		return nil, fmt.Errorf("server.redis: %w", err)
	}
	// A retried swap could be applied twice, and a call should fail fast.
	opts.MaxRetries, opts.DialerRetries, opts.ContextTimeoutEnabled = -1, 1, true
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
	return &Store{client: redis.NewClient(opts), cipher: sealer, hashKey: keys[32:], log: log}, nil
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

// Ping reports whether Redis answers.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return wrap(s.client.Ping(ctx).Err())
}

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

func (s *Store) get(ctx context.Context, name string) (value json.RawMessage, sealed []byte, err error) {
	sealed, err = s.client.Get(ctx, name).Bytes()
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
	value, _, err := s.get(ctx, s.name(key))
	return value, err
}

// Update implements session.Store, by compare-and-swap.
func (s *Store) Update(ctx context.Context, key string, ttl time.Duration, change func(json.RawMessage) (json.RawMessage, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 2*timeout)
	defer cancel()
	name := s.name(key)
	if ttl > 0 {
		ttl = max(ttl, time.Millisecond)
	}
	for try := 1; ; try++ {
		old, sealed, err := s.get(ctx, name)
		if err != nil {
			return err
		}
		value, err := change(old)
		if err != nil || bytes.Equal(value, old) {
			return err
		}
		swapped, err := swap.Run(ctx, s.client, []string{name}, sealed, s.seal(name, value),
			ttl.Milliseconds(), channel, s.seal(channel, []byte(key))).Bool()
		if err != nil || swapped {
			return wrap(err)
		}
		if err := pace.Sleep(ctx, rand.N(time.Duration(min(try, 20))*time.Millisecond)); err != nil {
			return wrap(err)
		}
	}
}

// Watch implements session.Store, by pub/sub.
func (s *Store) Watch(ctx context.Context, changed func(key string)) {
	subscription := s.client.Subscribe(ctx, channel)
	defer func() { _ = subscription.Close() }()
	for events := subscription.ChannelWithSubscriptions(redis.WithChannelSize(4096)); ; {
		select {
		case <-ctx.Done():
			return
		case event, open := <-events:
			message, isMessage := event.(*redis.Message)
			if !open {
				return
			} else if !isMessage { // it has subscribed, perhaps again, and may have missed anything
				changed("")
			} else if key, err := s.open(channel, []byte(message.Payload)); err == nil {
				changed(string(key))
			}
		}
	}
}
