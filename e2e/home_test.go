package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestProcessesOnOneHomeLoseNoUpdateAndSignInOnce(t *testing.T) {
	t.Parallel()
	const processes, calls = 4, 10
	home, site := t.TempDir(), NewNotebook(t, "cookie")
	writeConfig(t, home, "sites: {n: {url: %q, login: {arguments: %s}}}", site.URL, Credentials("ann"))
	var set atomic.Int32
	site.Handle("/browse", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: fmt.Sprint("c", set.Add(1)), Value: "1", Path: "/"})
	})
	agents := make([]*Agent, processes)
	for i := range agents {
		agents[i] = start(t, home, nil, "serve").connect(Legacy, nil)
	}
	Together(processes*calls, func(i int) { agents[i%processes].OK("n_browse", "{}") })
	agents[0].OK("n_whoami", "{}")
	Equal(t, strings.Count(site.Hits("/whoami")[0].Header.Get("Cookie"), "=1"), processes*calls)
	Equal(t, len(site.Hits("/login")), 1)
}

func TestTheHomeIsWholeAfterProcessesAreKilledMidWrite(t *testing.T) {
	t.Parallel()
	home, site := t.TempDir(), NewNotebook(t, "cookie")
	run(t, home, "ann\n"+Password+"\n", "login", site.URL)
	var replies atomic.Int64
	site.Handle("/browse", func(w http.ResponseWriter, _ *http.Request) { // so that every call writes
		http.SetCookie(w, &http.Cookie{Name: "rolling", Value: fmt.Sprint(replies.Add(1), strings.Repeat("x", 3000))})
	})
	for round := range int64(8) {
		pair, target := []*process{start(t, home, nil, "serve", site.URL),
			start(t, home, nil, "serve", site.URL)}, replies.Load()+20+7*round
		for id := range 120 {
			pair[id%2].Send(Message(id, "tools/call", `{"name":"browse"}`))
		}
		Eventually(t, "a queue of writes", func() bool { return replies.Load() >= target })
		for _, p := range pair {
			p.kill()
			Lacks(t, &p.log, "damaged")
		}
	}
	site.Handle(aura.WellKnownPath, Drop) // the last good manifest must be whole too
	agent := start(t, home, nil, "serve", site.URL).connect(Legacy, nil)
	Equal(t, string(agent.OK("whoami", "{}").Data), `"ann"`)
	agent.OK("logout", "{}") // no lock is left held
	for line := range strings.Lines(ReadText(t, filepath.Join(home, "audit.jsonl"))) {
		Equal(t, json.Valid([]byte(line)), true)
	}
}
