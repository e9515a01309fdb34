package hosted_test

import (
	"regexp"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func twoReplicas(t *testing.T) (a, b *replica, site *Notebook, redis *Redis) {
	t.Helper()
	redis, site = NewRedis(t), NewNotebook(t, "cookie")
	settings := keyed("ann", "bob")
	settings.Redis = redis.URL
	return host(t, site.URL, settings), host(t, site.URL, settings), site, redis
}

func TestReplicasShareSignInsSessionsAndChanges(t *testing.T) {
	t.Parallel()
	a, b, _, _ := twoReplicas(t)
	ann, bob := b.dial("ann", SSE, nil), b.dial("bob", SSE, nil)
	a.signIn("ann")
	ann.AwaitChanges(1)
	Equal(t, bob.Changes(), 0)

	id, call := a.initialize("ann"), Message(2, "tools/call", `{"name":"n_whoami"}`)
	Contains(t, Fetch(t, "POST", b.url+"/mcp", call, as("ann", "Mcp-Session-Id", id)...).Body, `"data":"ann"`)
	Equal(t, Fetch(t, "POST", b.url+"/mcp", call, as("bob", "Mcp-Session-Id", id)...).Status, 404)
	Fetch(t, "DELETE", b.url+"/mcp", "", as("ann", "Mcp-Session-Id", id)...)
	Equal(t, Fetch(t, "POST", a.url+"/mcp", call, as("ann", "Mcp-Session-Id", id)...).Status, 404)
}

// askToDelete gets a consent question, and returns the members of a call that says yes to it.
func (r *replica) askToDelete(user string) (yes string) {
	state := regexp.MustCompile(`"requestState":"[^"]+"`).FindString(r.call(user, "n_delete_note", "").Body)
	return state + `,"inputResponses":{"confirm":{"action":"accept","content":{"confirm":true}}},`
}

func TestAConsentIsSpentOnceAcrossReplicas(t *testing.T) {
	t.Parallel()
	a, b, site, _ := twoReplicas(t)
	a.signIn("ann")
	yes := a.askToDelete("ann")
	b.signIn("bob")
	b.call("bob", "n_delete_note", yes)
	Equal(t, len(site.Hits("/note")), 0)
	Together(10, func(i int) { []*replica{a, b}[i%2].call("ann", "n_delete_note", yes) })
	Equal(t, len(site.Hits("/note")), 1)
}

func TestAnOutageOfRedisLosesNothing(t *testing.T) {
	t.Parallel()
	a, b, site, redis := twoReplicas(t)
	a.signIn("ann")
	ann := b.dial("ann", Route(Modern), nil)

	redis.Stop()
	before := len(site.Hits(""))
	Contains(t, ann.Fails("unreachable", "n_whoami", "{}").Error, "session store is unavailable", "Nothing was sent")
	Equal(t, len(site.Hits("")), before)
	Equal(t, len(ann.Names()), len(MemberTools))
	Contains(t, Fetch(t, "GET", b.url+"/readyz", "").Body, "not ready: redis")
	Equal(t, Fetch(t, "GET", b.url+"/healthz", "").Status, 200)

	redis.Start()
	for _, r := range []*replica{a, b} {
		Eventually(t, "readiness", func() bool { return Fetch(t, "GET", r.url+"/readyz", "").Status == 200 })
	}
	Equal(t, string(ann.OK("n_whoami", "{}").Data), `"ann"`)
	Equal(t, Fetch(t, "DELETE", a.url+"/sessions/n", "", as("ann")...).Status, 204)
	ann.AwaitChanges(1)
}

func TestASessionDroppedForRoomIsGoneFromEveryReplica(t *testing.T) {
	t.Parallel()
	a, b, _, _ := twoReplicas(t)
	first := a.initialize("ann")
	for range 512 {
		a.initialize("ann")
	}
	Equal(t, Fetch(t, "POST", b.url+"/mcp", Message(2, "ping", "{}"), as("ann", "Mcp-Session-Id", first)...).Status, 404)
}
