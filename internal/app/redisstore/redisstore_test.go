package redisstore_test

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/aura-mcp/aura-mcp/internal/app/redisstore"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// The rules that every store keeps are tested in package session.

const secret = "a secret for the test"

type rig struct {
	t      *testing.T
	server *Redis
	raw    *redis.Client
}

func newRig(t *testing.T) rig {
	t.Helper()
	server := NewRedis(t)
	raw := redis.NewClient(&redis.Options{Addr: server.Address})
	t.Cleanup(func() { _ = raw.Close() })
	return rig{t, server, raw}
}

func (r rig) open(secret string) *redisstore.Store {
	store, err := redisstore.Open(r.server.URL, secret, new(Buffer).Logger())
	Must(r.t, err)
	r.t.Cleanup(func() { _ = store.Close() })
	return store
}

func (r rig) put(s *redisstore.Store, key, value string) error {
	return s.Update(r.t.Context(), key, 0, func(json.RawMessage) (json.RawMessage, error) { return json.RawMessage(value), nil })
}

func (r rig) get(s *redisstore.Store, key string) string {
	value, err := s.Load(r.t.Context(), key)
	if err != nil {
		return err.Error()
	}
	return string(value)
}

func (r rig) names() []string { return r.raw.Keys(r.t.Context(), "*").Val() }

func TestRedisLearnsNothing(t *testing.T) {
	r := newRig(t)
	store := r.open(secret)
	Must(t, r.put(store, "session/alice", `"her cookie"`))
	hers := r.names()[0]
	Lacks(t, hers+r.raw.Get(t.Context(), hers).Val(), "alice", "cookie")

	Must(t, r.put(r.open("another secret altogether"), "session/alice", `"other"`))
	Equal(t, r.get(store, "session/alice"), `"her cookie"`)

	Must(t, r.put(store, "session/mallory", `"his"`))
	for _, name := range r.names() {
		Must(t, r.raw.Set(t.Context(), name, r.raw.Get(t.Context(), hers).Val(), 0).Err())
	}
	Equal(t, r.get(store, "session/mallory"), "")
}

// The sample must open in every release. It is a key's name, and its value in hex.
func TestTheStoredSampleOfVersion1Opens(t *testing.T) {
	r, sample := newRig(t), strings.Fields(ReadText(t, Testdata(t, "redis-v1.txt")))
	sealed, err := hex.DecodeString(sample[1])
	Must(t, err)
	Must(t, r.raw.Set(t.Context(), sample[0], sealed, 0).Err())
	Equal(t, r.get(r.open(secret), "session/alice/blog/https://blog.example"), `{"version":1,"token":"sample-token"}`)
}

func TestANewerValueIsNotOverwritten(t *testing.T) {
	r := newRig(t)
	store := r.open(secret)
	Must(t, r.put(store, "k", "1"))
	Must(t, r.raw.Set(t.Context(), r.names()[0], "\x02newer", 0).Err())
	Contains(t, r.put(store, "k", "2"), "newer aura-mcp")
	Equal(t, r.raw.Get(t.Context(), r.names()[0]).Val(), "\x02newer")
}

func TestAnOutageIsAnErrorAndNotAnEmptyStore(t *testing.T) {
	r := newRig(t)
	store := r.open(secret)
	Must(t, r.put(store, "k", "1"))
	r.server.Stop()
	Contains(t, r.get(store, "k"), "redis:")
	Contains(t, r.put(store, "k", "2"), "redis:")
	r.server.Start()
	Eventually(t, "the value", func() bool { return r.get(store, "k") == "1" })
}
