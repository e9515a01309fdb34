package pages_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

func withDrop(t *testing.T) (*Site, bench) {
	site := NewSite(t, Manifest("", DropPost))
	return site, serve(t, bridge.Site{URL: site.URL, Consent: bridge.ConsentRequire})
}

func TestAnApprovalIsForOneUserOneRequestAndOneTime(t *testing.T) {
	site, b := withDrop(t)
	const post = `{"id":"1","reason":"<b>spam\u202e","password":"a secret word"}`
	ann, bob := b.ConnectAs("ann", Modern, nil), b.ConnectAs("bob", Legacy, nil)
	refused := ann.Fails("consent_needed", "drop", post)
	Contains(t, refused.Error, "Nothing was sent", "Give the user the link in url")
	link := refused.Link()

	b.visitor("bob").Open(link).Is(404, "This link does not work")
	page := b.visitor("ann").Open(link).Is(200, "<h1><bdi>Drop<", ">Reason<", ">drop<",
		"Your AI assistant (test)", "DELETE "+site.URL+"/posts/1",
		`&lt;b&gt;spam\u202e`, "[hidden]")
	Lacks(t, page.Body, "a secret word")
	action, form := page.Form("Approve")
	b.visitor("bob").Post(action, form, "Origin", base).Is(404)
	Equal(t, ann.Fails("consent_needed", "drop", post).Link(), link) // looking at the page approved nothing

	page.Submit("Approve").Is(200, "Approved")
	page.Submit("Decline").Is(410, "Approved") // which is what a double click shows
	bob.Fails("consent_needed", "drop", post)
	ann.Fails("consent_needed", "drop", strings.Replace(post, "secret", "second", 1))
	Equal(t, len(site.Hits("")), 0)

	Together(10, func(int) { ann.Call("drop", post) })
	Equal(t, len(site.Hits("")), 1)
	b.visitor("ann").Open(link).Is(410, "already been used")
}

func TestANoStandsByAnyNameUntilAYes(t *testing.T) {
	edit := Cap{ID: "edit", Route: "POST /posts/{id}", Strings: "id state why", Action: `"encoding":"json"`}
	cancel := edit
	cancel.ID = "cancel"
	site := NewSite(t, Manifest("", edit, cancel))
	b := serve(t, bridge.Site{URL: site.URL})
	const arguments, reordered = `{"id":"1","state":"off","why":"x"}`, `{"why":"x","state":"off","id":"1"}`
	ann := b.ConnectAs("ann", Legacy, nil)
	asked := ann.Fails("consent_needed", "aura_call", `{"tool":"cancel","arguments":`+arguments+`}`)
	b.visitor("ann").Open(asked.Link()).Submit("Decline").Is(200, "Declined")
	for range 2 {
		ann.Fails("declined", "cancel", reordered)
		ann.Fails("declined", "edit", arguments)
	}
	Equal(t, len(site.Hits("")), 0)
	ann.OK("cancel", `{"id":"2"}`)
	b.ConnectAs("bob", Legacy, nil).OK("cancel", arguments)

	b.visitor("ann").Open(ann.Fails("declined", "cancel", arguments).Link()).Submit("Approve")
	ann.OK("cancel", arguments)
	Equal(t, len(site.Hits("/posts/1")), 2)
}

func TestANoFromAQuestionStandsForAClientThatCannotAsk(t *testing.T) {
	site := NewSite(t, Manifest("", DropPost))
	r := Serve(t, bridge.Site{URL: site.URL})
	r.ConnectAs("", Modern, func(string) bool { return false }).Fails("declined", "drop", `{"id":"1"}`)
	r.Connect().Fails("declined", "drop", `{"id":"1"}`)
	r.ConnectAs("", Modern, Yes).OK("drop", `{"id":"1"}`)
	r.Connect().OK("drop", `{"id":"1"}`)
}

func TestAnApprovalOfAListIsForThatListAlone(t *testing.T) {
	site, b := withDrop(t)
	agent := b.Connect()
	list := func(first, second int) string {
		return fmt.Sprintf(`{"tool":"drop","each":[{"id":"%d"},{"id":"%d"}]}`, first, second)
	}
	page := b.open(agent.Fails("consent_needed", "aura_call", list(1, 2)).Link())
	page.Is(200, "Drop, 2 times", "/posts/1", "/posts/2", "exactly these requests").Submit("Approve")
	agent.Fails("consent_needed", "drop", `{"id":"1"}`)
	agent.Fails("consent_needed", "aura_call", list(2, 1))
	agent.OK("aura_call", list(1, 2))
	b.open(agent.Fails("consent_needed", "aura_call", list(1, 2)).Link()).Submit("Decline")
	agent.Fails("declined", "drop", `{"id":"2"}`)
	Equal(t, len(site.Hits("")), 2)
}

func TestAYesToAListIsSpentOnceAPartOfItIsDone(t *testing.T) {
	site, b := withDrop(t)
	agent := b.Connect()
	const list = `{"tool":"drop","each":[{"id":"1"},{"id":"2"}]}`
	b.open(agent.Fails("consent_needed", "aura_call", list).Link()).Submit("Approve")
	site.Handle("/posts/1", Respond(401, "{}"))
	Contains(t, agent.Fails("signed_out", "aura_call", list).Note, "approval still holds")
	site.Handle("/posts/1", Respond(200, "{}"))
	site.Handle("/posts/2", Respond(401, "{}"))
	Lacks(t, agent.Fails("signed_out", "aura_call", list).Note, "approval still holds")
	agent.Fails("consent_needed", "aura_call", list)
}

func TestNewerLinksPushOutNoApproval(t *testing.T) {
	site, b := withDrop(t)
	drop := func(id int) *toolgen.Result { return b.call("", "drop", fmt.Sprintf(`{"id":"%d"}`, id)) }
	for id := range 20 {
		b.open(drop(id).URL).Submit("Approve")
	}
	for id := range 40 {
		drop(100 + id)
	}
	for id := range 20 {
		drop(id)
	}
	Equal(t, len(site.Hits("")), 20)
}

func TestAYesWaitsForASignInAndStaysWithItsAccount(t *testing.T) {
	site := NewNotebook(t, "cookie")
	b := serve(t, bridge.Site{URL: site.URL, Consent: bridge.ConsentRequire})
	agent := b.Connect()
	approve := func() { b.open(agent.Fails("consent_needed", "delete_note", "{}").Link()).Submit("Approve") }
	approve()
	Contains(t, agent.Fails("signed_out", "delete_note", "{}").Text, "approval still holds")
	agent.OK("login", Credentials("ann"))
	agent.OK("delete_note", "{}")

	site.Handle("/browse", Respond(401, "{}")) // one refusal does not make the session anyone's
	agent.Fails("signed_out", "browse", "{}")
	approve()
	agent.OK("login", Credentials("bob"))
	agent.Fails("consent_needed", "delete_note", "{}")
	agent.OK("login", Credentials("ann"))
	agent.OK("delete_note", "{}")
}

func TestAYesLapsesIfTheAccountChangesDuringTheQuestion(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		site := NewNotebook(t, "cookie")
		r := Serve(t, bridge.Site{URL: site.URL})
		r.Connect().OK("login", Credentials("ann"))
		var asked int
		r.ConnectAs("", era, func(string) bool {
			asked++
			Must(t, r.SignIn(t.Context(), "", bridge.Credentials{Arguments: []byte(Credentials("bob"))}))
			return asked == 1
		}).Call("delete_note", "{}")
		Equal(t, len(site.Hits("/note")), 0)
	})
}

func TestThePageReadsAsWords(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "dropFile", Route: "DELETE /files/{file_path}", Action: `"encoding":"json"`, Schema: `{
		"type":"object","required":["file_path"],
		"properties":{"file_path":{"type":"string"},"author":{"type":"object"},"tags":{"type":"array"},"days":{"type":"integer"}}}`}))
	b := serve(t, bridge.Site{URL: site.URL, Capabilities: []bridge.Fit{{Match: "*", Description: "delete a file. It is gone for good."}}})
	link := b.call("", "dropFile", `{"file_path":"café menu","author":{"name":"A\nB"},"tags":["x",true],"days":""}`).URL
	shown, folded, _ := strings.Cut(b.open(link+"/").Body, "<details>")
	Contains(t, regexp.MustCompile(`(<[^>]*>)+`).ReplaceAllString(shown, "|"),
		"|Delete a file|It is gone for good.|File path|café menu|Author name|A ↵ B|Tags|x, yes|Left out, as empty|days|")
	Contains(t, folded, "/files/caf%C3%A9%20menu")
}

func TestAPostNeedsThePagesOwnFieldAndOrigin(t *testing.T) {
	_, b := withDrop(t)
	v, link := b.visitor(""), b.call("", "drop", `{"id":"1"}`).URL
	page := v.Open(link)
	Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "form-action 'self';", "frame-ancestors 'none'")
	Equal(t, page.Header.Get("Cache-Control"), "no-store")
	action, form := page.Form("Approve")
	for _, headers := range [][]string{
		nil, {"Origin", "null"}, {"Origin", "http://other.invalid"}, {"Origin", base + ":81"},
		{"Origin", base, "Sec-Fetch-Site", "same-site"},
	} {
		v.Post(action, form, headers...).Is(403, "not accepted")
	}
	_, othersForm := v.Open(b.call("", "drop", `{"id":"2"}`).URL).Form("Approve")
	v.Post(action, othersForm, "Origin", base).Is(403)
	v.Post(action+"?"+form.Encode(), nil, "Origin", base).Is(403)
	v.Open(link + "?" + form.Encode()).Is(200)
	form.Set("more", strings.Repeat("x", 64<<10))
	v.Post(action, form, "Origin", base).Is(413, "64 KiB")
	Equal(t, b.call("", "drop", `{"id":"1"}`).URL, link)
}

func TestAnApprovalSealsAFilesContent(t *testing.T) {
	folder := t.TempDir()
	site := NewSite(t, strings.Replace(Manifest("", Cap{
		ID: "upload", Route: "POST /files", Action: `"encoding":"multipart"`,
		Schema: `{"type":"object","properties":{"file":{"type":"string","format":"binary"}}}`,
	}), `"capabilities":`, `"capabilities":{},"x-capabilities":`, 1))
	b := serve(t, bridge.Site{URL: site.URL, Files: folder, Confirm: []string{"upload"}})
	const upload = `{"file":{"path":"a.txt"}}`
	WriteText(t, filepath.Join(folder, "a.txt"), "agreed")
	b.open(b.call("", "upload", upload).URL).Is(200, "a.txt", "SHA-256").Submit("Approve")
	WriteText(t, filepath.Join(folder, "a.txt"), "edited")
	Equal(t, b.call("", "upload", upload).Failure.Code, toolgen.ConsentNeeded)
	WriteText(t, filepath.Join(folder, "a.txt"), "agreed")
	Equal(t, b.call("", "upload", upload).Failure, nil)
	Contains(t, site.Hits("/files")[0].Body, "agreed")
}

func TestALongRequestIsShownWholeUpToALimit(t *testing.T) {
	_, b := withDrop(t)
	show := func(size int) Page {
		return b.open(b.call("", "drop", `{"id":"1","reason":"`+strings.Repeat("x", size)+`the end"}`).URL)
	}
	show(30_000).Is(200, "the end")
	show(40_000).Is(200, "(39507 more characters)")
}

func TestTheHomeHoldsNeitherALinkNorItsRequest(t *testing.T) {
	opts := bridge.Options{Home: t.TempDir(), Sites: []bridge.Site{{URL: NewSite(t, Manifest("", DropPost)).URL}}}
	b := serveWith(t, opts)
	link := b.call("", "drop", `{"id":"1","reason":"a private matter"}`).URL
	files, _ := fs.Glob(os.DirFS(opts.Home), "sessions/*.json")
	stored := ""
	for _, name := range files {
		stored += ReadText(t, filepath.Join(opts.Home, name))
	}
	Contains(t, stored, `"once/links/`)
	Lacks(t, stored+b.Log.String(), link[strings.LastIndex(link, "-"):], "private matter", "/posts/1")
	serveWith(t, opts).open(link).Is(200, "a private matter") // another process can serve it
}

// inBubble runs a test on a fake clock. Nothing listens at its site.
func inBubble(t *testing.T, test func(*testing.T, bench)) {
	manifest := WriteText(t, t.TempDir()+"/aura.json", Manifest("", DropPost))
	synctest.Test(t, func(t *testing.T) { test(t, serve(t, bridge.Site{URL: "http://127.0.0.1:0", Manifest: manifest})) })
}

func TestALinkLastsTenMinutesAndSoDoesAnApproval(t *testing.T) {
	inBubble(t, func(t *testing.T, b bench) {
		drop := func(id int) *toolgen.Result { return b.call("", "drop", fmt.Sprintf(`{"id":"%d"}`, id)) }
		first, second, third := b.open(drop(1).URL).Is(200, "10 more minutes"), b.open(drop(2).URL), b.open(drop(3).URL)
		time.Sleep(10*time.Minute - time.Second)
		first.Submit("Approve").Is(200)
		second.Submit("Approve").Is(200)
		b.open(drop(3).URL).Is(200, "10 more minutes") // a link that is about to expire is not given again
		time.Sleep(time.Second)
		third.Submit("Approve").Is(410, "has expired")
		time.Sleep(10*time.Minute - 2*time.Second)
		Equal(t, drop(1).Failure.Code, toolgen.Unreachable)
		time.Sleep(time.Second)
		Equal(t, drop(2).Failure.Code, toolgen.ConsentNeeded)
		time.Sleep(24 * time.Hour)
		b.open(third.URL.String()).Is(410, "has expired")
	})
}

func TestAUserKeepsTheirNewestLinks(t *testing.T) {
	_, b := withDrop(t)
	bobs, statuses := b.call("bob", "drop", `{"id":"1"}`).URL, []int{}
	var links []string
	for i := range 20 {
		links = append(links, b.call("ann", "drop", fmt.Sprintf(`{"id":"%d"}`, i)).URL)
	}
	for _, link := range links {
		statuses = append(statuses, b.visitor("ann").Open(link).Status)
	}
	Equal(t, statuses, slices.Concat(slices.Repeat([]int{404}, 4), slices.Repeat([]int{200}, 16)))
	b.visitor("bob").Open(bobs).Is(200)
}

func TestAYesOutlastsARenewalOfItsAccount(t *testing.T) {
	site := NewNotebook(t, "cookie")
	r := Serve(t, WithLogin(site, Credentials("ann")))
	Must(t, r.SignIn(t.Context(), "", bridge.Credentials{}))
	var working http.HandlerFunc
	working = site.Handle("/note", func(w http.ResponseWriter, _ *http.Request) {
		site.Handle("/note", working)
		w.WriteHeader(http.StatusUnauthorized)
	})
	r.ConnectAs("", Legacy, Yes).OK("delete_note", "{}")
}

func TestANoCoversAnotherSpellingAndAnotherToolsUpload(t *testing.T) {
	upload := Cap{
		ID: "upload", Route: "POST /files/{n}", Action: `"encoding":"multipart"`,
		Schema: `{"type":"object","properties":{"n":{"type":"integer"},"file":{"type":"string","format":"binary"}}}`,
	}
	put := upload
	put.ID = "put"
	site := NewSite(t, strings.Replace(Manifest("", upload, put), `"capabilities":`, `"capabilities":{},"x-capabilities":`, 1))
	file := WriteText(t, filepath.Join(t.TempDir(), "a.txt"), "private")
	b := serve(t, bridge.Site{URL: site.URL, Files: filepath.Dir(file), Confirm: []string{"upload"}})
	b.open(b.call("", "upload", `{"n":20,"file":{"path":"a.txt"}}`).URL).Submit("Decline")
	b.Connect().Fails("declined", "put", `{"file":{"path":"a.txt"},"n":20.0}`)
	Equal(t, b.call("", "put", `{"n":2,"file":{"path":"a.txt"}}`).Failure, nil)
}
