package redisstore_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/app/redisstore"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func open(t *testing.T, address string) *redisstore.Store {
	t.Helper()
	store, err := redisstore.Open(address, secret, new(Buffer).Logger())
	Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func TestAUserWithoutARightIsToldWhichAtTheStart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	as := func(password, rules string) *redisstore.Store {
		r.server.Do(strings.Fields("acl setuser bridge reset on >right " + rules)...)
		return open(t, "redis://bridge:"+password+"@"+r.server.Address)
	}
	const enough = "~aura-mcp:* &aura-mcp:changed +@all -@dangerous"
	for _, less := range []string{"resetchannels", "-publish", "-subscribe", "-@scripting", "-set", "resetkeys"} {
		err := as("right", enough+" "+less).Check(t.Context())
		Equal(t, errors.Is(err, redisstore.ErrSetup), true)
		Contains(t, err, "the channel &aura-mcp:changed")
	}
	Contains(t, as("wrong", enough).Check(t.Context()), "check its user and password")

	store := as("right", enough)
	Must(t, store.Check(t.Context()))
	Must(t, r.put(store, "consent/v1/ann", "1"))
	Equal(t, r.get(store, "consent/v1/ann"), "1")

	r.server.Stop()
	err := store.Check(t.Context())
	Equal(t, err != nil && !errors.Is(err, redisstore.ErrSetup), true)
}

func TestARedisThatAnswersButTakesNoWriteFailsTheProbe(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	store := r.open(secret)
	for setting, want := range map[string]string{"maxmemory": "OOM", "min-replicas-to-write": "NOREPLICAS"} {
		r.server.Do("config", "set", setting, "1")
		Contains(t, store.Probe(t.Context()), want)
		Contains(t, r.put(store, "k", "1"), want)
		r.server.Do("config", "set", setting, "0")
		Must(t, store.Probe(t.Context()))
	}
	Equal(t, r.names(), []string{})
}

func TestEveryPrimaryOfAClusterIsProbed(t *testing.T) {
	t.Parallel()
	cluster, others := NewCluster(t)
	Contains(t, open(t, cluster.Primary.URL).Check(t.Context()), "add ?cluster=true")
	store := open(t, cluster.Primary.URL+"?cluster=true")
	Must(t, store.Check(t.Context()))
	others[1].Do("config", "set", "maxmemory", "1")
	Contains(t, store.Probe(t.Context()), "OOM")
}

func TestAnAddressThatWouldReadStaleSessionsIsRefused(t *testing.T) {
	for _, query := range []string{"master_name=m&route_randomly=true", "cluster=true&read_only=true"} {
		_, err := redisstore.Open("redis://:hunter2@127.0.0.1:1?"+query, secret, nil)
		Contains(t, err, "latest sign-in")
		Lacks(t, err, "hunter2")
	}
}

func TestAConsentThatAnOlderReleaseStoredOpens(t *testing.T) {
	r := newRig(t)
	store := r.open(secret)
	Must(t, r.put(store, "consent/v1/ann", "1"))
	Equal(t, r.raw.Del(t.Context(), r.raw.Keys(t.Context(), "aura-mcp:primary:*").Val()...).Val(), 1) // which that release did not write
	Equal(t, r.get(store, "consent/v1/ann"), "1")
}
