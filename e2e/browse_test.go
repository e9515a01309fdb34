package e2e

import (
	"encoding/json"
	"fmt"
	"html"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// reader uses a site by its pages.
type reader struct {
	*Agent
	t *testing.T
}

type shownPage struct {
	Result
	Markdown string
	Forms    []struct {
		ID     string
		Fields []struct{ Name string }
	}
}

func browsing(t *testing.T, address string) reader {
	home := t.TempDir()
	Contains(t, run(t, home, AppUser+"\n"+AppPassword+"\n", "add", address, "--name", "s", "--browse", "--login"), "Signed in.")
	return reader{start(t, home, nil, "serve").connect(Modern, Yes), t}
}

func (r reader) page(tool, arguments string) shownPage {
	r.t.Helper()
	result := r.OK("s_"+tool, arguments)
	var page shownPage
	Must(r.t, json.Unmarshal(result.Data, &page))
	page.Result = result
	return page
}

func (r reader) open(path string) shownPage { return r.page("open", `{"path":"`+path+`"}`) }

// submit sends the last form of a page that has the field or, for "", the last of all.
func (r reader) submit(page shownPage, field, more string) shownPage {
	r.t.Helper()
	for _, form := range slices.Backward(page.Forms) {
		if field == "" || slices.Contains(form.Fields, struct{ Name string }{field}) {
			return r.page("submit", `{"form":"`+form.ID+`"`+more+"}")
		}
	}
	r.t.Fatalf("no form has %s in %s", field, page.Text)
	return page
}

func TestDjangosAdminByItsPages(t *testing.T) {
	t.Parallel()
	app := NewDjango(t)
	admin := browsing(t, app.URL+"/admin")
	add := func(name string) shownPage {
		return admin.submit(admin.open("/admin/auth/group/add/"), "name", `,"values":{"name":"`+name+`"}`)
	}
	Contains(t, add("Éditeurs").Markdown, "was added successfully", "☐1")
	refused := add("Éditeurs")
	Contains(t, refused.Markdown, "already exists")
	Contains(t, refused.Note, "refusal")

	attached := admin.submit(admin.open("/admin/papers/paper/add/"), "file", `,"values":{"file":{"name":"a.txt","text":"déjà"}}`)
	Contains(t, attached.Markdown, "was added successfully")
	Equal(t, ReadText(t, filepath.Join(app.Dir, "a.txt")), "déjà")

	sure := admin.submit(admin.open("/admin/auth/group/"), "action",
		`,"values":{"action":"Delete selected groups","_selected_action":["1"]}`)
	Contains(t, admin.submit(sure, "", "").Markdown, "Successfully deleted 1 group")
	Equal(t, len(admin.Questions()), 5)
}

func TestDokuWikiByItsPages(t *testing.T) {
	t.Parallel()
	app := NewDokuWiki(t)
	wiki := browsing(t, app.URL)
	const editor = "/doku.php?id=start&do=edit"
	mine, theirs := wiki.open(editor), wiki.open(editor)
	Contains(t, wiki.submit(theirs, "wikitext", `,"values":{"wikitext":"Their words"},"button":"Save"`).Markdown, "Their words")
	Contains(t, wiki.submit(mine, "wikitext", `,"values":{"wikitext":"My words"},"button":"Save"`).Markdown, "A newer version exists")
	Equal(t, ReadText(t, filepath.Join(app.Dir, "data/pages/start.txt")), "Their words")
}

// TestAPageCostsAModelLessThanItsHTML logs the figures for the manual.
func TestAPageCostsAModelLessThanItsHTML(t *testing.T) {
	t.Parallel()
	gitea := NewGitea(t)
	Fetch(t, http.MethodPost, gitea.URL+"/api/v1/user/repos", `{"name":"notes","auto_init":true}`, "Authorization", "Bearer "+gitea.Token)
	for name, visit := range map[string][]string{
		"Gitea":    {gitea.URL, "/", "/ann/notes", "/ann/notes/issues", "/ann/notes/issues/new", "/ann/notes/settings"},
		"DokuWiki": {NewDokuWiki(t).URL, "/doku.php", "/doku.php?do=edit", "/doku.php?do=index", "/doku.php?do=recent"},
		"Django":   {NewDjango(t).URL + "/admin", "/admin/", "/admin/auth/user/", "/admin/auth/user/1/change/"},
	} {
		home := t.TempDir()
		run(t, home, AppUser+"\n"+AppPassword+"\n", "add", visit[0], "--name", "s", "--browse", "--login")
		shown, whole := 0, 0
		for _, path := range visit[1:] {
			saved := filepath.Join(home, "page.html")
			run(t, home, "", "call", "s", "open", "path="+path, "--output", saved)
			info, err := os.Stat(saved)
			Must(t, err)
			whole += int(info.Size())
			shown += len(run(t, home, "", "call", "s", "open", "path="+path))
		}
		t.Logf("%s: %d of %d bytes, %d%%", name, shown, whole, 100*shown/whole)
		Equal(t, shown < whole/2, true)
	}
}

// control draws the markup of one control of a form.
var control = rapid.Custom(func(t *rapid.T) string {
	words := rapid.SampledFrom([]string{"", "a", " b c ", "é&=+*~", "1\n2", `"<한>'`, "%41"})
	value := func() string { return html.EscapeString(words.Draw(t, "text")) }
	flag := func(name string) string { return rapid.SampledFrom([]string{"", "", " " + name}).Draw(t, name) }
	name := ` name="` + rapid.SampledFrom([]string{"a", "a", "b[]", "é c", "q&quot;", ""}).Draw(t, "name") + `"`
	common := name + flag("disabled")
	option := func() string {
		return "<option" + flag("selected") + flag("disabled") + flag(`value="`+value()+`"`) + ">" + value() + "</option>"
	}
	switch kind := rapid.SampledFrom([]string{
		"text", "hidden", "password", "email", "checkbox", "radio", "file", "reset", "select", "textarea", "button", "submit",
	}).Draw(t, "kind"); kind {
	case "select":
		return "<select" + common + flag("multiple") + ">" + option() + option() + option() + "</select>"
	case "textarea":
		return "<textarea" + common + ">" + flag("\n") + value() + "</textarea>"
	case "button":
		return "<button" + name + ` value="` + value() + `">Other</button>`
	default:
		return `<input type="` + kind + `"` + common + flag("checked") + flag(`value="`+value()+`"`) + ">"
	}
})

func TestSubmitSendsWhatChromiumSends(t *testing.T) {
	t.Parallel()
	tab, site, home := newTab(t), NewSite(t, ""), t.TempDir()
	site.Otherwise(Respond(200, "Taken", "Content-Type", "text/html"))
	writeConfig(t, home, "sites: {s: {url: %q, browse: true, consent: 'off'}}", site.URL)
	bridge := reader{start(t, home, nil, "serve").connect(Modern, nil), t}
	sent := func() string {
		r := site.Last("/take")
		mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		if boundary := parameters["boundary"]; boundary != "" {
			r.Body = strings.ReplaceAll(r.Body, boundary, "boundary")
		}
		return fmt.Sprintf("%s %s %s %q", r.Method, r.URI, mediaType, r.Body)
	}
	manner := rapid.SampledFrom([]string{
		"", "method=post", "method=POST enctype=multipart/form-data", "method=post enctype=text/plain", "method=post accept-charset=euc-kr",
	})
	for seed := range 40 {
		controls := rapid.SliceOfN(control, 1, 8).Example(seed)
		form := `<form novalidate action="/take?old=1" ` + manner.Example(seed) + ">" + strings.Join(controls, "") +
			"<button id=go name=go>Go</button></form>"
		site.Handle("/form", Respond(200, "<!doctype html>Fill in"+form, "Content-Type", "text/html; charset=utf-8"))
		tab.open(site.URL + "/form")
		tab.await("Fill in")
		tab.read(`document.getElementById("go").click()`)
		tab.await("Taken")
		want := sent()
		bridge.submit(bridge.open("/form"), "", `,"button":"Go"`)
		if got := sent(); got != want {
			t.Errorf("%s\nsubmit:   %s\nChromium: %s", form, got, want)
		}
	}
}
