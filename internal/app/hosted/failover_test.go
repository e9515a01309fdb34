package hosted_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestAFailoverUnderLoadKeepsSignInsAndSpendsNoConsentTwice(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) Failover{
		"sentinel": NewSentinel,
		"cluster":  func(t testing.TB) Failover { f, _ := NewCluster(t); return f },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			users := []string{"ann", "bob", "cat", "dan", "eve", "fay"}
			redis, site, settings := start(t), NewNotebook(t, "cookie"), keyed(users...)
			settings.Redis = redis.URL
			a, b := host(t, site.URL, settings), host(t, site.URL, settings)
			for _, user := range users {
				a.signIn(user)
			}
			listener := b.dial("ann", SSE, nil)
			stopLoad := load(t, []*replica{a, b}, users[1:])
			defer stopLoad()

			// The replica gets the sign-ins and the question, and is cut off before the yes is spent.
			yes := a.askToDelete("ann")
			awaitReplica(t, redis)
			redis.Replica.Do("config", "set", "masteruser", "nobody", "masterauth", "wrong")
			redis.Primary.Do("client", "kill", "type", "replica")
			b.call("ann", "n_delete_note", yes)
			Equal(t, len(site.Hits("/note")), 1)
			redis.Primary.Stop()

			for _, r := range []*replica{a, b} {
				Eventually(t, "the failover", func() bool {
					time.Sleep(50 * time.Millisecond)
					return Fetch(t, "GET", r.url+"/readyz", "").Status == 200
				})
				Contains(t, r.call("ann", "n_delete_note", yes).Body, "requestState") // she is asked again
				for _, user := range users {
					Contains(t, r.call(user, "n_whoami", "").Body, `"data":`+Quote(user))
				}
			}
			Equal(t, len(site.Hits("/note")), 1)
			b.call("ann", "n_delete_note", a.askToDelete("ann"))
			Equal(t, len(site.Hits("/note")), 2)
			Equal(t, Fetch(t, "DELETE", a.url+"/sessions/n", "", as("ann")...).Status, 204)
			listener.AwaitChanges(1)
		})
	}
}

// awaitReplica waits until the replica has all that the primary has now.
func awaitReplica(t *testing.T, redis Failover) {
	offset := func(r *Redis) (n int) {
		_, rest, _ := strings.Cut(r.Do("info", "replication"), "master_repl_offset:")
		_, _ = fmt.Sscan(rest, &n)
		return n
	}
	wanted := offset(redis.Primary)
	Eventually(t, "the replica", func() bool { return offset(redis.Replica) >= wanted })
}

// load has users sign in again and call, on the replicas by turns. A call may fail, but never as signed out or as another user.
func load(t *testing.T, replicas []*replica, users []string) (stop func()) {
	var stopped atomic.Bool
	var running sync.WaitGroup
	for _, user := range users {
		running.Go(func() {
			for i := 0; !stopped.Load(); i++ {
				Fetch(t, "PUT", replicas[i%2].url+"/sessions/n", `{"arguments":`+Credentials(user)+"}", as(user)...)
				if result := replicas[(i+1)%2].call(user, "n_whoami", "").Body; !strings.Contains(result, "unreachable") {
					Contains(t, result, `"data":`+Quote(user))
				}
				time.Sleep(50 * time.Millisecond)
			}
		})
	}
	return func() { stopped.Store(true); running.Wait() }
}

func TestListChangesCrossReplicasAfterAPrimaryHangs(t *testing.T) {
	t.Parallel()
	redis := NewSentinel(t)
	site := NewNotebook(t, "cookie")
	settings := keyed("ann")
	settings.Redis = redis.URL
	a := host(t, site.URL, settings)
	b := host(t, site.URL, settings)
	a.signIn("ann")
	listener := b.dial("ann", SSE, nil)
	listener.Names()
	awaitReplica(t, redis)
	redis.Primary.Hang()
	redis.Replica.Await("role:master", "info", "replication")
	Eventually(t, "the sign-out", func() bool { return Fetch(t, "DELETE", a.url+"/sessions/n", "", as("ann")...).Status == 204 })
	listener.AwaitChanges(1)
}
