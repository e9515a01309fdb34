package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/app/redisstore"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

func openFiles(t *testing.T, dir string, log *Buffer) session.Store {
	t.Helper()
	store, err := session.NewFileStore(dir, session.FileOptions{Logger: log.Logger()})
	Must(t, err)
	return store
}

func put(t *testing.T, s session.Store, key, value string, ttl time.Duration) {
	t.Helper()
	Must(t, s.Update(t.Context(), key, ttl, func(json.RawMessage) (json.RawMessage, error) {
		if value == "" {
			return nil, nil
		}
		return json.RawMessage(value), nil
	}))
}

func get(t *testing.T, s session.Store, key string) string {
	t.Helper()
	value, err := s.Load(t.Context(), key)
	Must(t, err)
	return string(value)
}

// TestStores holds every store to the one contract, through two handles on the same storage.
func TestStores(t *testing.T) {
	t.Parallel()
	stores := map[string]func(t *testing.T) (a, b session.Store){
		"memory": func(*testing.T) (a, b session.Store) { a = session.NewMemoryStore(); return a, a },
		"files": func(t *testing.T) (a, b session.Store) {
			dir := t.TempDir()
			return openFiles(t, dir, new(Buffer)), openFiles(t, dir, new(Buffer))
		},
		"redis": func(t *testing.T) (a, b session.Store) {
			server := NewRedis(t)
			open := func() session.Store {
				store, err := redisstore.Open(server.URL, "a secret for the test", slog.Default())
				Must(t, err)
				t.Cleanup(func() { _ = store.Close() })
				return store
			}
			return open(), open()
		},
	}
	for name, open := range stores {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b := open(t)
			for rule, check := range storeRules {
				t.Run(rule, func(t *testing.T) { check(t, a, b) })
			}
		})
	}
}

var storeRules = map[string]func(t *testing.T, a, b session.Store){
	"any key keeps its exact bytes": func(t *testing.T, a, b session.Store) {
		keys := []string{"k", "K", "../../k", "k/", "鍵\x00"}
		for _, key := range keys {
			Equal(t, get(t, b, key), "")
			put(t, a, key, `{"z":1.10,"a":"\u003c","key":`+Quote(key)+"}", 0)
		}
		for _, key := range keys {
			Equal(t, get(t, b, key), `{"z":1.10,"a":"\u003c","key":`+Quote(key)+"}")
			put(t, a, key, "", 0)
			Equal(t, get(t, b, key), "")
		}
	},
	"a load sees the latest write": func(t *testing.T, a, b session.Store) {
		for i := 100; i < 150; i++ { // all of one size, and some old enough to be cached
			put(t, a, "latest", strconv.Itoa(i), 0)
			if i%10 == 0 {
				time.Sleep(30 * time.Millisecond)
			}
			Equal(t, get(t, b, "latest"), strconv.Itoa(i))
		}
	},
	"no update is lost": func(t *testing.T, a, b session.Store) {
		Together(40, func(i int) {
			err := []session.Store{a, b}[i%2].Update(t.Context(), "count", 0, func(old json.RawMessage) (json.RawMessage, error) {
				n, _ := strconv.Atoi(string(old))
				return json.Marshal(n + 1)
			})
			Equal(t, err, nil)
		})
		Equal(t, get(t, a, "count"), "40")
	},
	"an error writes nothing": func(t *testing.T, a, _ session.Store) {
		put(t, a, "kept", "1", 0)
		refusal := errors.New("no")
		Equal(t, a.Update(t.Context(), "kept", 0,
			func(json.RawMessage) (json.RawMessage, error) { return json.RawMessage("2"), refusal }), refusal)
		Equal(t, get(t, a, "kept"), "1")
	},
	"values expire": func(t *testing.T, a, b session.Store) {
		put(t, a, "lasting", "1", time.Hour)
		put(t, a, "brief", "1", 50*time.Millisecond)
		Eventually(t, "the value to expire", func() bool { return get(t, b, "brief") == "" })
		Equal(t, get(t, b, "lasting"), "1")
	},
	"others hear of a change": func(t *testing.T, a, b session.Store) {
		if a == b {
			return
		}
		ctx, stop := context.WithCancel(t.Context())
		heard := make(chan string, 100)
		var watching sync.WaitGroup
		watching.Go(func() { b.Watch(ctx, func(key string) { heard <- key }) })
		Equal(t, <-heard, "") // whatever happened before it began
		put(t, a, "watched", "1", 0)
		if key := <-heard; key != "" && key != "watched" {
			t.Errorf("heard of %q", key)
		}
		stop()
		watching.Wait()
	},
}
