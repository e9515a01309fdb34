package e2e

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestAllNineCapabilitiesOfTheDemo(t *testing.T) {
	t.Parallel()
	for _, era := range Eras {
		home := t.TempDir()
		agent := start(t, home, nil, "serve", "--demo").connect(era, Yes)
		Equal(t, agent.Names(), []string{"list_posts", "login", "read_post"})
		agent.OK("login", `{"email":"demo@aura.dev","password":"password123"}`)
		agent.AwaitChanges(1)
		Equal(t, len(agent.Names()), 9)
		for _, step := range [][3]string{
			{"create_post", `{"title":"Ünï","content":"c","tags":["日本"]}`, `"Location":"/api/posts/3"`},
			{"update_post", `{"id":3,"title":"New"}`, `"title":"New","content":"c"`},
			{"list_posts", `{"tags":"[\"日本\"]","limit":"5"}`, `"total":1`},
			{"read_post", `{"id":"3"}`, `"title":"New"`},
			{"delete_post", `{"id":"3"}`, `{"status":204}`},
			{"update_profile", `{"bio":"b"}`, `"status":200`},
			{"get_profile", `{}`, `"bio":"b"`},
			{"logout", `{}`, "No longer available"},
		} {
			Contains(t, agent.OK(step[0], step[1]).Text, step[2])
		}
		agent.AwaitChanges(2)
		Equal(t, len(agent.Questions()), 1)
		audit := ReadText(t, filepath.Join(home, "audit.jsonl"))
		Equal(t, strings.Count(audit, `"outcome":"ok"`), 9)
		Lacks(t, audit, "password123", "Ünï")
	}
}

func TestTheClaudeDesktopExampleWorks(t *testing.T) {
	t.Parallel()
	var example struct {
		MCPServers map[string]struct{ Args []string }
	}
	Must(t, json.Unmarshal([]byte(ReadText(t, "../examples/claude-desktop.json")), &example))
	Equal(t, len(start(t, t.TempDir(), nil, example.MCPServers["aura"].Args...).connect(Legacy, nil).Names()), 9)
}

func TestARunningBridgeFollowsTheCommandsAndTheConfig(t *testing.T) {
	t.Parallel()
	home, notes, other := t.TempDir(), NewNotebook(t, "cookie"), NewNotebook(t, "bearer")
	run(t, home, "", "add", notes.URL, "--name", "n")
	p := start(t, home, nil, "serve")
	agent := p.connect(Modern, nil)
	Contains(t, agent.Fails("signed_out", "n_whoami", "{}").Error, "aura-mcp login n --home ")

	run(t, home, "ann\r\n"+Password+"\r\n", "login", "n")
	agent.AwaitChanges(1)
	run(t, home, "", "add", other.URL, "--name", "o")
	agent.AwaitChanges(2)
	writeConfig(t, home, "sites: [")
	Eventually(t, "the complaint", func() bool { return strings.Contains(p.log.String(), "the last good one stays") })
	Equal(t, len(agent.Names()), len(MemberTools)+len(VisitorTools))
	Equal(t, string(agent.OK("n_whoami", "{}").Data), `"ann"`)

	run(t, home, "", "logout", "n="+notes.URL, "--config", WriteText(t, filepath.Join(home, "empty.yaml"), ""))
	agent.AwaitChanges(3)
}

func TestProxyVariablesAreHonoured(t *testing.T) {
	t.Parallel()
	proxy := NewSite(t, Manifest("", Cap{ID: "read", Route: "GET /it"}))
	start(t, t.TempDir(), []string{"HTTP_PROXY=" + proxy.URL}, "serve", "http://behind.invalid").connect(Legacy, nil).OK("read", "{}")
	Equal(t, proxy.Hits("")[0].URI, "http://behind.invalid/it")
}

func TestTheEndOfInputFinishesTheCallsAndExitsCleanly(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Manifest("", Cap{ID: "write", Route: "POST /it"}))
	p := start(t, t.TempDir(), nil, "serve", site.URL, "--verbose")
	site.Handle("/it", func(http.ResponseWriter, *http.Request) { _ = p.in.Close() })
	Contains(t, p.Ask("tools/call", `{"name":"write"}`), `"structuredContent":{"status":200}`)
	Must(t, p.Wait())
	Equal(t, p.Next(), "")
}
