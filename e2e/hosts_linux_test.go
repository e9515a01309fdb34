package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// TestRealHosts checks what reaches the model in Codex, Gemini CLI and Claude Code.
// A host takes seconds to start, so each has one conversation over stdio, and one with a hosted bridge.
func TestRealHosts(t *testing.T) {
	for _, program := range []string{"codex", "gemini", "claude", "gitea"} {
		Need(t, program)
	}
	if !offline(t) {
		return
	}
	gitea := NewGitea(t)
	Equal(t, Fetch(t, "POST", gitea.URL+"/api/v1/user/repos", `{"name":"notes"}`, "Authorization", "Bearer "+gitea.Token).Status, 201)
	for _, a := range assistants {
		t.Run(a.name+"/stdio", func(t *testing.T) {
			home, site := t.TempDir(), NewNotebook(t, "cookie")
			odd := NewSite(t, Manifest("", Cap{ID: "get-item", Route: "GET /item"}))
			writeConfig(t, filepath.Join(home, ".aura-mcp"), "sites:\n  n: {url: %q, consent: require}\n  odd: %s\n", site.URL, odd.URL)
			run(t, filepath.Join(home, ".aura-mcp"), gitea.Token+"\n", "add", gitea.URL, "--name", "git", "--token")
			m, first := a.start(t, home, nil)
			c := conversation{t, a, m, site}
			c.signInThenPost(first)
			c.seeAnImage()
			c.readLongJapanese()
			c.getOneCopy()
			c.useAHyphenatedName()
			c.createAnIssueBySearch(first, gitea)
			c.deleteWithConsent()
		})
		t.Run(a.name+"/hosted", func(t *testing.T) {
			server, site := t.TempDir(), NewNotebook(t, "cookie")
			writeConfig(t, server, "sites: {n: %q}\nserver: {api_keys: {ann: her-key}}\ntools: all", site.URL)
			_, url := host(t, server)
			m, _ := a.start(t, t.TempDir(), []string{"AURA_MCP_KEY=her-key"}, "--url", url, "--key-env", "AURA_MCP_KEY")
			m.call("n_login", Credentials("ann"))
			Contains(t, m.call("n_write_note", `{"text":"hello"}`).text(), "ann")
			Contains(t, ReadText(t, filepath.Join(server, "audit.jsonl")), `"user":"ann","site":"n","capability":"write_note","status":200`)
		})
	}
}

type conversation struct {
	t *testing.T
	assistant
	*model
	site *Notebook
}

// result is a turn's text without any further layer of escapes, such as that of a script's output.
func result(t turn) string { return strings.ReplaceAll(t.text(), `\`, "") }

func (c conversation) signInThenPost(first turn) {
	signedIn := c.call("n_login", Credentials("ann"))
	if c.follows {
		Lacks(c.t, first.tools, "n_write_note")
		// The bridge waits 300 ms at most for the host to list again, which a busy machine can miss. With no wait, every try misses.
		for try := 1; try < 10 && !strings.Contains(signedIn.tools, "n_write_note"); try++ {
			c.t.Log("the new tools came late")
			for next := c.call("aura_call", `{"tool":"n_logout"}`); strings.Contains(next.tools, "n_write_note"); {
				next = c.call("n_browse", "{}")
			}
			signedIn = c.call("n_login", Credentials("ann"))
		}
		Contains(c.t, signedIn.tools, "n_write_note")
	}
	Contains(c.t, result(c.call("n_write_note", `{"text":"こんにちは"}`)), `"data":"ann"`)
	Equal(c.t, len(c.site.Hits("/notes")), 1)
}

func (c conversation) seeAnImage() {
	var picture bytes.Buffer
	Must(c.t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
	c.site.Handle("/browse", Respond(200, picture.String(), "Content-Type", "image/png"))
	news := c.call("n_browse", "{}").news
	Contains(c.t, news, base64.StdEncoding.EncodeToString(picture.Bytes()))
	find(c.t, `("type":"(input_)?image"|"inlineData")`, news)
}

// readLongJapanese checks that the model has every row that the note tells it to skip.
func (c conversation) readLongJapanese() {
	rows := make([]string, 1000)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"row":%d,"text":%q}`, i, strings.Repeat("日本語の長い文章です。", 6))
	}
	c.site.Handle("/browse", Respond(200, "["+strings.Join(rows, ",")+"]"))
	got := result(c.call("n_browse", "{}"))
	shown, _ := strconv.Atoi(find(c.t, `skip\W+(\d+)`, got))
	Equal(c.t, strings.Count(got, `"row":`), shown)
	Contains(c.t, got, rows[:shown]...)
	Contains(c.t, result(c.call("aura_read", fmt.Sprintf(`{"tool":"n_browse","skip":%d}`, shown))), rows[shown])
}

func (c conversation) getOneCopy() {
	for _, status := range []int{200, 404} {
		c.site.Handle("/browse", Respond(status, `{"said":"just once"}`))
		if got := result(c.call("n_browse", "{}")); strings.Count(got, `"said"`) != 1 {
			c.t.Errorf("the reply is not there once: %s", got)
		}
	}
}

// useAHyphenatedName is for Codex, which offers such a tool with an underscore.
func (c conversation) useAHyphenatedName() {
	name := "odd_get-item"
	if c.host == "codex" {
		name = "odd_get_item"
	}
	Contains(c.t, result(c.call(name, "{}")), `"status":200`)
	Contains(c.t, result(c.call("aura_read", `{"tool":"`+name+`"}`)), `"status":200`)
}

func (c conversation) createAnIssueBySearch(first turn, gitea Gitea) {
	Lacks(c.t, first.tools, "git_issueCreateIssue")
	Contains(c.t, result(c.call("aura_describe", `{"query":"create an issue"}`)), "git_issueCreateIssue", `"title"`)
	arguments := fmt.Sprintf(`{"owner":%q,"repo":"notes","title":"From %s."}`, AppUser, c.name)
	Contains(c.t, result(c.call("aura_call", `{"tool":"git_issueCreateIssue","arguments":`+arguments+"}")), `"status":201`)
	Contains(c.t, Fetch(c.t, "GET", gitea.URL+"/api/v1/repos/"+AppUser+"/notes/issues", "").Body, "From "+c.name+".")
}

// deleteWithConsent has no one to answer a question, so the user approves on the page.
func (c conversation) deleteWithConsent() {
	got := result(c.call("n_delete_note", `{"id":"1"}`))
	Contains(c.t, got, `"code":"consent_needed"`)
	Equal(c.t, strings.Contains(got, "dismissed"), c.asks)
	Equal(c.t, len(c.site.Hits("/note")), 0)
	NewVisitor(c.t).Open(find(c.t, `"url":"([^"]+)"`, got)).Submit("Approve")
	Contains(c.t, result(c.call("n_delete_note", `{"id":"1"}`)), `"status":200`)
	Contains(c.t, result(c.call("n_delete_note", `{"id":"1"}`)), `"code":"consent_needed"`)
	Equal(c.t, len(c.site.Hits("/note")), 1)
}

// find returns what a pattern's group matches.
func find(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("%s is not in %.1000s", pattern, text)
	}
	return match[1]
}
