package call_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

var (
	readPost = Cap{ID: "read", Route: "GET /posts/{id}", Strings: "id"}
	tagPost  = Cap{ID: "tag", Route: "POST /posts/{id}", Strings: "id tag why", Action: `"encoding":"json"`}
)

// posts answers with a post's id, and has no post "gone".
func posts(t *testing.T, policy string) (*Site, *Rig) {
	site := NewSite(t, "")
	site.Otherwise(func(w http.ResponseWriter, r *http.Request) { Respond(200, Quote(path.Base(r.URL.Path)))(w, r) })
	site.Handle("/posts/gone", Respond(404, `"no such post"`))
	manifest := WriteText(t, t.TempDir()+"/aura.json", Manifest(policy, readPost, tagPost, DropPost))
	return site, Serve(t, bridge.Site{URL: site.URL, Manifest: manifest})
}

// forIDs writes the arguments that run a tool once for each id.
func forIDs(tool string, ids ...string) string {
	var sets []string
	for _, id := range ids {
		sets = append(sets, `{"id":`+Quote(id)+`}`)
	}
	return `{"tool":"` + tool + `","each":[` + strings.Join(sets, ",") + `]}`
}

func numbers(n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint(i))
	}
	return ids
}

func itemsOf(t *testing.T, list Result) (items []Result) {
	Must(t, json.Unmarshal(list.Data, &items))
	return items
}

func outcomesOf(t *testing.T, list Result) (outcomes []string) {
	for _, item := range itemsOf(t, list) {
		outcomes = append(outcomes, fmt.Sprintf("%d %s %s", item.Status, item.Code, item.Data))
	}
	return outcomes
}

func sentTo(site *Site) (sent []string) {
	for _, hit := range site.Hits("") {
		sent = append(sent, path.Base(hit.Path)+hit.Body)
	}
	return sent
}

func TestEachSetIsLaidOverTheArguments(t *testing.T) {
	site, r := posts(t, "")
	done := r.Connect().OK("aura_call", `{"tool":"tag","arguments":{"tag":"old"},"each":[{"id":"1"},{"id":2,"tag":"new","why":"x"}]}`)
	Equal(t, outcomesOf(t, done), []string{`200  "1"`, `200  "2"`})
	Equal(t, sentTo(site), []string{`1{"tag":"old"}`, `2{"tag":"new","why":"x"}`})
	r.Connect().OK("aura_call", `{"tool":"tag","each":"[{\"id\":\"3\"}]"}`) // as some models send a list
}

func TestWritesStopAtTheFirstFailure(t *testing.T) {
	site, r := posts(t, "")
	stopped := r.Connect().Fails("site_error", "aura_call", forIDs("tag", "1", "2", "gone", "4", "5"))
	Equal(t, outcomesOf(t, stopped), []string{`200  "1"`, `200  "2"`, `404 site_error "no such post"`})
	Contains(t, stopped.Error, "Calls 1 to 2 were done", "Call 3 failed")
	Equal(t, stopped.Note, "Calls 4 to 5 were not sent.")
	Equal(t, len(site.Hits("")), 3)

	site.Handle("/posts/lost", Drop)
	Equal(t, r.Connect().Fails("outcome_unknown", "aura_call", forIDs("tag", "lost", "2")).Note, "Call 2 was not sent.")
}

func TestReadsRunTogetherAndFailAlone(t *testing.T) {
	site, r := posts(t, "")
	var both sync.WaitGroup
	both.Add(2)
	for _, id := range []string{"a", "b"} {
		site.Handle("/posts/"+id, func(w http.ResponseWriter, r *http.Request) {
			both.Done()
			both.Wait()
			Respond(200, `{"id":"`+id+`","more":1}`)(w, r)
		})
	}
	agent := r.Connect()
	read := agent.OK("aura_read", `{"tool":"read","fields":["id"],"each":[{"id":"a"},{"id":"gone"},{"id":"b"}]}`)
	Equal(t, outcomesOf(t, read), []string{`200  {"id":"a"}`, `404 site_error "no such post"`, `200  {"id":"b"}`})
	Equal(t, read.Note, "Of the 3 calls, these failed: 2.")
	agent.Fails("site_error", "aura_read", forIDs("read", "gone", "gone"))
}

func TestAListIsCheckedWholeBeforeAnyIsSent(t *testing.T) {
	site, r := posts(t, "")
	agent := r.ConnectAs("", Modern, Yes)
	Contains(t, agent.Fails("invalid_arguments", "aura_call", `{"tool":"tag","each":[{"id":"1"},{"id":"2","x":1}]}`).Error, "Call 2 of 2")
	for _, each := range []string{`[]`, `[1]`, `{}`, `[null]`, `[{"id":"1"},{"id":".."}]`} {
		agent.Fails("invalid_arguments", "aura_call", `{"tool":"tag","each":`+each+`}`)
	}
	agent.Fails("invalid_arguments", "aura_call", forIDs("tag", numbers(51)...))
	agent.Fails("not_allowed", "aura_read", forIDs("tag", "1"))
	large := strings.Replace(forIDs("tag", numbers(50)...), `"each"`, `"arguments":{"why":"`+strings.Repeat("x", 100<<10)+`"},"each"`, 1)
	agent.Fails("too_large", "aura_call", large)
	Equal(t, len(site.Hits("")), 0)
}

func TestSigningInAndOutRefuseAList(t *testing.T) {
	site := NewNotebook(t, "cookie")
	agent := Serve(t, bridge.Site{URL: site.URL}).Connect()
	agent.Fails("invalid_arguments", "aura_call", `{"tool":"login","each":[`+Credentials("ann")+`]}`)
	agent.Fails("invalid_arguments", "aura_call", `{"tool":"logout","each":[{}]}`)
	Equal(t, len(site.Hits("/login")), 0)
}

func TestOneQuestionCoversAList(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		site, r := posts(t, "")
		agent := r.ConnectAs("", era, Yes)
		agent.OK("aura_call", `{"tool":"drop","arguments":{"reason":"spam","password":"pw"},"each":[{"id":"1"},{"id":"2"}]}`)
		Equal(t, len(site.Hits("")), 2)
		Equal(t, len(agent.Questions()), 1)
		Contains(t, agent.Questions()[0], "Drop, 2 times\n\nReason: spam\nPassword: [hidden]\nNo. 1: Id: 1\nNo. 2: Id: 2\n",
			"2. DELETE "+site.URL+"/posts/2\n    "+`{"reason":"spam","password":"[hidden]"}`)
	})
}

func TestANoToAListCoversEachItem(t *testing.T) {
	site, r := posts(t, "")
	r.ConnectAs("", Modern, func(string) bool { return false }).Fails("declined", "aura_call", forIDs("drop", "1", "2"))
	agent := r.Connect()
	agent.Fails("declined", "drop", `{"id":"2"}`)
	agent.Fails("declined", "aura_call", forIDs("drop", "3", "1"))
	Equal(t, len(site.Hits("")), 0)
}

func TestAListThatCannotBeShownWholeIsRefused(t *testing.T) {
	site, r := posts(t, "")
	agent := r.ConnectAs("", Modern, Yes)
	withReason := func(length int) string {
		return `{"tool":"drop","arguments":{"reason":"` + strings.Repeat("x", length) + `"},"each":[{"id":"1"},{"id":"2"}]}`
	}
	agent.Fails("too_large", "aura_call", withReason(9000))
	Equal(t, len(site.Hits(""))+len(agent.Questions()), 0)
	agent.OK("aura_call", withReason(7000))
	Equal(t, strings.Count(agent.Questions()[0], strings.Repeat("x", 7000)), 2)
}

func TestEachCallOfAListIsAuditedAndCounted(t *testing.T) {
	site, r := posts(t, `{"rateLimit":{"limit":2,"window":"hour"}}`)
	r.Connect().Fails("rate_limited", "aura_call", forIDs("tag", "1", "2", "3", "4"))
	var outcomes []string
	for _, record := range r.Audited() {
		outcomes = append(outcomes, record.Capability+" "+record.Outcome)
	}
	Equal(t, outcomes, []string{"tag ok", "tag ok", "tag rate_limited"})
	Equal(t, r.Audited()[1].RequestID, site.Last("/posts/2").Header.Get("X-Request-Id"))
}

func TestNoResultOfALongListLosesItsStatus(t *testing.T) {
	site, r := posts(t, "")
	rows := `[` + strings.Repeat(`{"title":"Größe 漢字","n":1},`, 9000) + `0]`
	site.Otherwise(Respond(200, rows, "Link", `</posts?page=2>; rel="next"`))
	site.Handle("/posts/1", Respond(500, Quote(strings.Repeat("a long trace ", 9000))))
	site.Handle("/posts/2", Respond(200, "\x89PNG\r\n\x1a\n", "Content-Type", "image/png"))
	for _, n := range []int{3, 50} {
		read := r.Connect().OK("aura_read", forIDs("read", numbers(n)...))
		items := itemsOf(t, read)
		Equal(t, len(items), n)
		Equal(t, []int{items[0].Status, items[1].Status, items[n-1].Status}, []int{200, 500, 200})
		Contains(t, string(items[0].Data), "Größe")
		Contains(t, items[0].Note, "Cut to fit")
		Contains(t, items[2].Note, "image/png")
		Equal(t, len(read.Text) < 40_000, true)
	}
}

func TestLargeRepliesOfAListDoNotWaitForEachOther(t *testing.T) {
	site, r := posts(t, "")
	site.Otherwise(Respond(200, Quote(strings.Repeat("x", 4<<20)))) // a user's memory holds only four of these
	Lacks(t, r.Connect().OK("aura_read", forIDs("read", numbers(8)...)).Note, "failed")
}

func TestAListOfForms(t *testing.T) {
	site, r := wiki(t, nil)
	agent := r.ConnectAs("", Modern, Yes)
	save := submitOf(t, agent, 0, "")
	agent.Fails("not_allowed", "aura_read", `{"tool":"submit","each":[`+submitOf(t, agent, 1, "")+`,`+save+`]}`)
	done := agent.OK("aura_call", `{"tool":"submit","arguments":`+save+`,"each":[{"values":{"text":"One"}},{"values":{"text":"Two"}}]}`)
	Equal(t, len(site.Hits("/wiki/save")), 2)
	Contains(t, agent.Questions()[0], "Save, on the page Start, 2 times", "to “One”", "to “Two”")
	opened := agent.OK("aura_read", `{"tool":"open","each":[{"path":"edit"},{"path":"other"}]}`)
	Contains(t, opened.Text, "Old words", "Done")
	Lacks(t, done.Text+opened.Text+agent.Questions()[0], pageToken, "a-stored-password")
}

func TestEachWriteOfAListKeepsItsIdAndItsLocation(t *testing.T) {
	site, _ := posts(t, "")
	const location = "/api/v1/repos/an-owner/a-repository/issues/12345"
	site.Otherwise(Respond(201, `{"id":12345,"body":"`+strings.Repeat("x", 2000)+`"}`, "Location", location))
	manifest := WriteText(t, t.TempDir()+"/aura.json", Manifest("", tagPost))
	for maxChars, want := range map[int][]string{30_000: {`"id":12345`, location}, 8000: {location}, 1000: {`"status":201`}} {
		r := ServeWith(t, bridge.Options{MaxResultChars: maxChars, Sites: []bridge.Site{{URL: site.URL, Manifest: manifest}}})
		done := r.Connect().OK("aura_call", forIDs("tag", numbers(50)...))
		for _, part := range want {
			Equal(t, strings.Count(done.Text, part), 50)
		}
		Equal(t, len(done.Text) <= maxChars, true)
	}
}

func TestAListSavesItsImagesWhereThereIsAFolder(t *testing.T) {
	site := NewSite(t, Manifest("", readPost))
	site.Handle("/posts/1", Respond(200, "\x89PNG\r\n\x1a\n", "Content-Type", "image/png"))
	Contains(t, Serve(t, bridge.Site{URL: site.URL, Files: t.TempDir()}).Connect().OK("aura_read", forIDs("read", "1")).Text, `"file":{`)
}

func TestOneItemsPasswordHidesNothingOfAnother(t *testing.T) {
	_, r := posts(t, "")
	agent := r.ConnectAs("", Modern, Yes)
	agent.OK("aura_call", `{"tool":"drop","each":[{"id":"production"},{"id":"2","password":"production"}]}`)
	Contains(t, agent.Questions()[0], "/posts/production", "No. 1: Id: production", `{"password":"[hidden]"}`)
}

func TestAListOutlastsARenewalOfItsAccount(t *testing.T) {
	site := NewNotebook(t, "cookie")
	var deletes atomic.Int32
	var usual http.HandlerFunc
	usual = site.Handle("/note", func(w http.ResponseWriter, r *http.Request) {
		if deletes.Add(1) == 2 {
			site.Expire()
		}
		usual(w, r)
	})
	w := Serve(t, WithLogin(site, Credentials("ann"))).Wire("") // which lists no tools, and so is not signed in yet
	call := `{"name":"aura_call","arguments":{"tool":"delete_note","each":[{},{},{}]},` + ModernMeta
	state := regexp.MustCompile(`"requestState":"\w+"`).FindString(w.Ask("tools/call", call+"}"))
	Lacks(t, w.Ask("tools/call", call+","+state+`,"inputResponses":{"confirm":{"action":"accept","content":{"confirm":true}}}}`), "isError")
	Equal(t, []int{len(site.Hits("/login")), len(site.Hits("/note"))}, []int{2, 4})
}

func TestAListStartsNoWriteOnceTheHostMayHaveGivenUp(t *testing.T) {
	site, _ := posts(t, "")
	manifest := WriteText(t, t.TempDir()+"/aura.json", Manifest(`{"rateLimit":{"limit":1,"window":"second"}}`, tagPost))
	site.Otherwise(Respond(200, "{}", "Connection", "close")) // an open socket would stop the bubble's clock
	synctest.Test(t, func(t *testing.T) {
		w := Serve(t, bridge.Site{URL: site.URL, Manifest: manifest}).Wire("")
		result := w.Ask("tools/call", `{"name":"aura_call","arguments":`+forIDs("tag", numbers(50)...)+`}`)
		Contains(t, result, "Calls 1 to 47 were done", "after 45s", "Calls 48 to 50 were not sent")
	})
}

func TestAListStartsNoWriteOnceTheBridgeIsToldToEnd(t *testing.T) {
	site, r := posts(t, "")
	ctx, quit := context.WithCancel(t.Context())
	site.Handle("/posts/2", func(http.ResponseWriter, *http.Request) { quit() })
	var out Buffer
	in := strings.NewReader(Message(1, "tools/call", `{"name":"aura_call","arguments":`+forIDs("tag", "1", "2", "3")+`}`))
	Must(t, r.ServeStdio(ctx, in, &out))
	Contains(t, out.String(), "Calls 1 to 2 were done", "Call 3 was not sent")
}

func TestAListOfFormsStopsWhereOneComesBack(t *testing.T) {
	site, r := wiki(t, nil)
	site.Handle("/wiki/save", webPage("That text is too short."+editPage))
	agent := r.ConnectAs("", Modern, Yes)
	stopped := agent.Fails("site_error", "aura_call", `{"tool":"submit","arguments":`+submitOf(t, agent, 0, "")+`,"each":[{},{}]}`)
	Contains(t, stopped.Text, "Call 1 was sent,", "form came back", "Call 2 was not sent", "too short")
}
