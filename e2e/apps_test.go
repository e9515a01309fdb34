package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// added runs `add URL --token` in a new home, and connects to the bridge that serves it as s.
func added(t *testing.T, app *App) (agent *Agent, home string) {
	home = t.TempDir()
	run(t, home, app.Token+"\n", "add", app.URL, "--name", "s", "--token")
	Lacks(t, ReadText(t, filepath.Join(home, "config.yaml")), app.Token)
	return start(t, home, nil, "serve").connect(Modern, Yes), home
}

func TestGiteaByOneCommand(t *testing.T) {
	t.Parallel()
	agent, _ := added(t, NewGitea(t).App)
	call := func(id, arguments string) json.RawMessage {
		t.Helper()
		return agent.OK("aura_call", fmt.Sprintf(`{"tool":"s_%s","arguments":{%s}}`, id, arguments)).Data
	}
	const repo = `"owner":"` + AppUser + `","repo":"notes"`
	Equal(t, agent.Names(), []string{})
	Contains(t, agent.OK("aura_describe", `{"query":"create an issue"}`).Data, `"s_issueCreateIssue"`)
	call("createCurrentUserRepo", `"name":"notes"`)
	call("issueCreateIssue", repo+`,"title":"Première"`)
	call("issueEditIssue", repo+`,"index":1,"body":"Edited"`)
	Contains(t, call("issueCreateIssueAttachment", repo+`,"index":1,"attachment":{"name":"a.txt","text":"four"}`), `"size":4`)
	Contains(t, call("issueListIssues", repo), `"title":"Première"`, `"body":"Edited"`, `"name":"a.txt"`)
	Contains(t, call("renderMarkdownRaw", `"body":"**bold**"`), "<strong>bold</strong>")
	call("repoCreateFile", repo+`,"filepath":"docs/a b.md","content":"aGVsbG8="`)
	Equal(t, string(call("repoGetRawFile", repo+`,"filepath":"docs/a b.md"`)), `"hello"`)
	call("repoDelete", repo)
	Equal(t, len(agent.Questions()), 1)
}

func TestJupyterByOneCommand(t *testing.T) {
	t.Parallel()
	app := NewJupyter(t)
	agent, _ := added(t, app)
	agent.OK("s_put_api_contents_path", `{"path":"notes","body":{"type":"directory"}}`)
	agent.OK("s_put_api_contents_path", `{"path":"notes/why?.txt","body":{"type":"file","format":"text","content":"déjà"}}`)
	agent.OK("s_patch_api_contents_path", `{"path":"notes/why?.txt","body":{"path":"moved.txt"}}`)
	Equal(t, ReadText(t, filepath.Join(app.Dir, "moved.txt")), "déjà")
	Contains(t, agent.OK("s_get_api_contents_path", `{"path":"moved.txt"}`).Data, `"content":"déjà"`)
}

func TestGrapheneByOneCommand(t *testing.T) {
	t.Parallel()
	app, home := NewGraphene(t), t.TempDir()
	said := run(t, home, AppUser+"\n"+AppPassword+"\n", "add", app.URL, "--name", "s", "--login")
	Contains(t, said, "Found GraphQL at "+app.URL+"/graphql.", "graphql: /graphql", "Signed in.")
	agent := start(t, home, nil, "serve").connect(Modern, Yes)
	for _, name := range []string{`a\"}`, "b", "c"} {
		Contains(t, agent.OK("s_createGroup", `{"input":{"name":"`+name+`"}}`).Data, `"name":"`+name+`"`)
	}
	Contains(t, agent.Fails("site_error", "s_createGroup", `{"input":{"name":"b"}}`).Data, "UNIQUE")
	all := agent.OK("aura_read", `{"tool":"s_groups","arguments":{"first":2},"pages":5,"fields":["node.name"]}`)
	Contains(t, all.Text, "Pages read: 2. There are no more.", `{"node":{"name":"b"}},{"node":{"name":"c"}}`)
	Equal(t, string(agent.OK("s_me", `{"select":"groups(last: 1) { edges { node { name } } }"}`).Data),
		`{"groups":{"edges":[{"node":{"name":"c"}}]}}`)
	Equal(t, len(agent.Questions()), 0)
	agent.OK("s_deleteGroup", `{"name":"c"}`)
	agent.Fails("site_error", "s_deleteGroup", `{"name":"c"}`)
	Equal(t, len(agent.Questions()), 2)
}

func TestDjangoRESTFrameworkByOneCommand(t *testing.T) {
	t.Parallel()
	app, refused := NewDjango(t), t.TempDir()
	for token, advice := range map[string]string{"": "add --token", "wrong": "did not take the token", "a\x01b": "nothing was added"} {
		p := start(t, refused, nil, "add", app.URL, fmt.Sprint("--token=", token != ""))
		_, _ = io.WriteString(p.in, token+"\n")
		Contains(t, p.Wait(), "exit status 1")
		Contains(t, &p.log, advice)
	}
	left, _ := os.ReadDir(refused)
	Equal(t, len(left), 0)

	agent, home := added(t, app)
	Contains(t, ReadText(t, filepath.Join(home, "config.yaml")), "manifest: s.openapi.yaml", "prefix: Token")
	agent.OK("s_createGroup", `{"name":"editors"}`)
	agent.OK("s_partialUpdateGroup", `{"id":"1","name":"authors"}`)
	Contains(t, agent.OK("s_listGroups", `{}`).Data, `[{"id":1,"name":"authors"}]`)

	saved := filepath.Join(home, "s.openapi.yaml")
	current := ReadText(t, saved)
	WriteText(t, saved, strings.ReplaceAll(current, "listGroups", "outOfDate"))
	run(t, home, app.Token+"\n", "add", app.URL, "--token")
	Equal(t, ReadText(t, saved), current)
}

func TestMailpitByOneCommand(t *testing.T) {
	t.Parallel()
	app := NewMailpit(t)
	home := t.TempDir()
	for flag, advice := range map[string]string{"--token": "add --login", "--login": "did not take the user and password"} {
		p := start(t, home, nil, "add", app.URL, flag)
		_, _ = io.WriteString(p.in, AppUser+"\nwrong\n")
		Contains(t, p.Wait(), "exit status 1")
		Contains(t, &p.log, advice)
	}
	Contains(t, run(t, home, AppUser+"\n"+AppPassword+"\n", "add", app.URL, "--name", "s", "--login"), "Checked with a read", "Signed in.")
	Lacks(t, ReadText(t, filepath.Join(home, "config.yaml")), AppPassword)
	agent := start(t, home, nil, "serve").connect(Modern, Yes)
	agent.OK("s_SendMessageParams", `{"From":{"Email":"a@example.com"},"To":[{"Email":"b@example.com"}],"Subject":"Première"}`)
	Contains(t, agent.OK("s_GetMessagesParams", "{}").Data, `"Subject":"Première"`)
}

func TestJupyterByItsForm(t *testing.T) {
	t.Parallel()
	app := NewJupyter(t)
	home := t.TempDir()
	Contains(t, run(t, home, app.Token+"\n", "add", app.URL, "--name", "s", "--login"), "login: {form: /login}", "Signed in.")
	agent := start(t, home, nil, "serve").connect(Modern, Yes)
	agent.OK("s_put_api_contents_path", `{"path":"notes","body":{"type":"directory"}}`)
}
