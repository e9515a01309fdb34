package toollist_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

// The snapshots show in review any change to what a model sees.
func TestToolSnapshots(t *testing.T) {
	for name, manifest := range map[string]string{
		"demo": Testdata(t, "../internal/app/demo/aura.json"), "awkward": Testdata(t, "manifests/awkward.json"),
		"ferry-v2": Testdata(t, "manifests/ferry-v2.json"),
	} {
		out, in := Serve(t, bridge.Site{URL: FerryOrigin, Manifest: manifest}).Pipe("")
		var list struct {
			Result struct{ Tools []json.RawMessage }
		}
		Must(t, json.Unmarshal([]byte(NewWire(t, out, in).Ask("tools/list", "{}")), &list))
		if name != "demo" { // one copy of the built-in tools is enough
			list.Result.Tools = slices.DeleteFunc(list.Result.Tools,
				func(tool json.RawMessage) bool { return strings.Contains(string(tool), `"name":"aura_`) })
		}
		snapshot, err := json.MarshalIndent(list.Result.Tools, "", "  ")
		Must(t, err)
		Snapshot(t, "tools/"+name+".json", string(snapshot)+"\n")
	}
}

func TestTheListFollowsEachUsersState(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		site := NewNotebook(t, "cookie")
		r := Serve(t, bridge.Site{URL: site.URL})
		ann, annElsewhere, bob := r.ConnectAs("ann", era, nil), r.ConnectAs("ann", Legacy, nil), r.ConnectAs("bob", era, nil)
		Equal(t, ann.Names(), VisitorTools)
		Equal(t, bob.Names(), VisitorTools)

		Equal(t, ann.OK("login", Credentials("ann")).Note, "Now available: delete_note, logout, whoami, write_note.")
		annElsewhere.AwaitChanges(1)
		Equal(t, annElsewhere.Names(), MemberTools)
		for range 5 { // each reply has a new context, which is no change
			Equal(t, ann.OK("whoami", "{}").Text, `{"status":200,"data":"ann"}`)
		}
		bob.Fails("signed_out", "whoami", "{}") // not listed, and yet the site decides

		site.Expire()
		Contains(t, ann.Fails("signed_out", "whoami", "{}").Note, "No longer available: delete_note")
		Equal(t, ann.Names(), VisitorTools)
		ann.AwaitChanges(2)
		Equal(t, bob.Changes(), 0)
	})
}

func TestToolModes(t *testing.T) {
	for mode, want := range map[bridge.ToolMode]string{
		bridge.ToolsState:  "aura_call aura_describe aura_read browse login",
		bridge.ToolsAll:    "aura_describe aura_read browse delete_note login logout whoami write_note",
		bridge.ToolsSearch: "aura_call aura_describe aura_read",
	} {
		agent := ServeWith(t, bridge.Options{Tools: mode, Sites: []bridge.Site{{URL: NewNotebook(t, "cookie").URL}}}).Connect()
		Equal(t, slices.Sorted(maps.Keys(agent.Tools())), strings.Fields(want))
		agent.OK("login", Credentials("ann"))
		agent.OK("aura_read", `{"tool":"whoami"}`)
		if mode != bridge.ToolsState {
			Equal(t, slices.Sorted(maps.Keys(agent.Tools())), strings.Fields(want))
			Equal(t, agent.Changes(), 0)
		}
	}
}

func TestAReplyThatComesLateDoesNotUndoASignIn(t *testing.T) {
	site, release := NewNotebook(t, "cookie"), make(chan struct{})
	site.Handle("/browse", func(w http.ResponseWriter, r *http.Request) {
		<-release
		Respond(200, "[]", aura.StateHeader, StateFor(""), "Set-Cookie", "sid=a-visitor; Path=/")(w, r)
	})
	agent := Serve(t, bridge.Site{URL: site.URL}).Connect()
	Together(2, func(i int) {
		if i == 0 {
			agent.OK("browse", "{}")
			return
		}
		defer close(release)
		Eventually(t, "the slow call", func() bool { return len(site.Hits("/browse")) == 1 })
		agent.OK("login", Credentials("ann"))
	})
	Equal(t, agent.Names(), MemberTools)
	agent.OK("whoami", "{}")
}

func TestAStateThatNamesSomethingNewBringsTheNewManifest(t *testing.T) {
	old := Cap{ID: "old", Route: "GET /old"}
	site, agent := SiteWith(t, old)
	Equal(t, agent.Names(), []string{"old"})
	site.Publish(Manifest("", old, Cap{ID: "new", Route: "GET /new"}))
	site.Handle("/old", Respond(200, "{}", aura.StateHeader, State(`{"capabilities":["old","new"]}`)))
	agent.OK("old", "{}")
	agent.AwaitChanges(1)
	Equal(t, agent.Names(), []string{"new", "old"})
}

func TestALongListWarns(t *testing.T) {
	caps := make([]Cap, 101)
	for i := range caps {
		caps[i] = Cap{ID: fmt.Sprint("read_", i), Route: "GET /read"}
	}
	r := Serve(t, bridge.Site{URL: NewSite(t, Manifest("", caps...)).URL})
	Equal(t, len(r.Connect().Names()), 101)
	Contains(t, &r.Log, "--tools search")
}

func TestMemberToolsAppearWhenASiteThatWasDownReturns(t *testing.T) {
	t.Parallel()
	site := NewNotebook(t, "bearer")
	var down atomic.Bool
	down.Store(true)
	for _, path := range []string{aura.WellKnownPath, "/login"} {
		working := site.Handle(path, nil)
		site.Handle(path, func(w http.ResponseWriter, r *http.Request) {
			if down.Load() && (path == "/login" || r.Header.Get("Authorization") != "") {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			working(w, r)
		})
	}
	agents := []*Agent{Serve(t, bridge.Site{URL: site.URL, Token: site.Issue("ann")}).Connect(),
		Serve(t, WithLogin(site, Credentials("ann"))).Connect()}
	for _, agent := range agents {
		Equal(t, agent.Names(), VisitorTools)
	}
	down.Store(false)
	for _, agent := range agents {
		agent.AwaitChanges(1)
		Equal(t, agent.Names(), MemberTools)
	}
}

// watchedStore runs a function after its first update.
type watchedStore struct {
	session.Store
	once  sync.Once
	after func()
}

func (s *watchedStore) Update(ctx context.Context, key string, ttl time.Duration,
	change func(json.RawMessage) (json.RawMessage, error)) error {
	defer s.once.Do(s.after)
	return s.Store.Update(ctx, key, ttl, change)
}

func TestOneUsersListKeepsNoChangeOfASharedSiteFromAnother(t *testing.T) {
	site, store := NewSite(t, Manifest("", ReadAndWrite...)), &watchedStore{Store: session.NewMemoryStore()}
	site.Handle("/it", Respond(200, "{}", aura.StateHeader, State(`{"capabilities":["read"]}`)))
	r := ServeWith(t, bridge.Options{Store: store, Sites: []bridge.Site{{URL: site.URL, Shared: true}}})
	var agents []*Agent
	for _, user := range []string{"caller", "lister", "bystander"} {
		agents = append(agents, r.ConnectAs(user, Legacy, nil))
		agents[len(agents)-1].Names()
	}
	store.after = func() { agents[1].Names() }
	agents[0].OK("write", "{}")
	for _, agent := range agents {
		agent.AwaitChanges(1)
	}
}

// brokenStore panics at the first read after it is armed.
type brokenStore struct {
	session.Store
	armed atomic.Bool
}

func (s *brokenStore) Load(ctx context.Context, key string) (json.RawMessage, error) {
	if s.armed.Swap(false) {
		panic("a bug")
	}
	return s.Store.Load(ctx, key)
}

func TestChangesAreStillAnnouncedAfterAPanic(t *testing.T) {
	store, site := &brokenStore{Store: session.NewMemoryStore()}, bridge.Site{URL: NewSite(t, Manifest("", ReadAndWrite...)).URL}
	r := ServeWith(t, bridge.Options{Store: store, Sites: []bridge.Site{site}})
	r.MayPanic = true
	agent := r.Connect()
	Equal(t, agent.Names(), []string{"read", "write"})
	Eventually(t, "a panic in the loop", func() bool {
		store.armed.Store(true)
		Must(t, r.SetSites([]bridge.Site{site}))
		return strings.Contains(r.Log.String(), "Follow")
	})
	store.armed.Store(false)
	site.Deny = []string{"write"}
	Must(t, r.SetSites([]bridge.Site{site}))
	agent.AwaitChanges(1)
}

func TestEachSiteHasItsOwnMode(t *testing.T) {
	notes := bridge.Site{Name: "n", URL: NewNotebook(t, "cookie").URL, Tools: bridge.ToolsSearch, List: []string{"log*"}}
	other := bridge.Site{Name: "o", URL: NewSite(t, Manifest("", ReadAndWrite...)).URL}
	r := ServeWith(t, bridge.Options{Tools: bridge.ToolsAll, Sites: []bridge.Site{notes, other}})
	agent := r.Connect()
	Equal(t, agent.Names(), []string{"n_login", "o_read", "o_write"})
	agent.OK("n_login", Credentials("ann"))
	agent.AwaitChanges(1)
	Equal(t, agent.Names(), []string{"n_login", "n_logout", "o_read", "o_write"})
	Contains(t, r.Wire("").Ask("initialize", `{"protocolVersion":"2025-06-18"}`), "capabilities of n are not listed")

	notes.Tools = ""
	Must(t, r.SetSites([]bridge.Site{notes, other}))
	agent.AwaitChanges(2)
	Equal(t, len(agent.Names()), len(MemberTools)+2)
}
