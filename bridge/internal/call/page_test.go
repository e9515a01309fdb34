package call_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

const (
	pageToken = "the-token-of-this-page"
	editPage  = `<title>Start</title><a href="?do=undo&t=` + pageToken + `">Undo</a><form name=editor method=post action=save>
	<input type=hidden name=t value=` + pageToken + `><input type=password name=key value=a-stored-password>
	<label>Text <textarea name=text>Old words</textarea></label><button name=do value=save>Save</button><button>Delete</button></form>
	<form action=find><input name=q></form><form action=find><input type=hidden name=do value=purge></form>`
)

func webPage(markup string) http.HandlerFunc {
	return Respond(200, markup, "Content-Type", "text/html")
}

// wiki serves a site under /wiki, with no manifest.
func wiki(t *testing.T, change func(*bridge.Site)) (*Site, *rig.Rig) {
	site := NewSite(t, "")
	site.Otherwise(webPage("<h1>Done</h1>"))
	site.Handle("/wiki/edit", webPage(editPage))
	config := bridge.Site{URL: site.URL + "/wiki", Browse: true}
	if change != nil {
		change(&config)
	}
	return site, rig.Serve(t, config)
}

// submitOf opens the page for editing, and returns the arguments that submit one of its forms.
func submitOf(t *testing.T, agent *Agent, number int, more string) string {
	var page struct{ Forms []struct{ ID string } }
	Must(t, json.Unmarshal(agent.OK("open", `{"path":"/wiki/edit"}`).Data, &page))
	return fmt.Sprintf(`{"form":%q%s}`, page.Forms[number].ID, more)
}

func TestASubmitAsksInWordsAndShowsNoSecret(t *testing.T) {
	site, r := wiki(t, nil)
	site.Handle("/wiki/save", webPage("Saved with "+pageToken+" and a-stored-password"))
	agent := r.ConnectAs("", Modern, Yes)
	opened := agent.OK("open", `{"path":"edit"}`)
	saved := agent.OK("submit", submitOf(t, agent, 0, `,"values":{"text":"New words"}`))
	Contains(t, agent.Questions()[0], "Save, on the page Start", "Text: changes from “Old words” to “New words”")
	Equal(t, site.Last("/wiki/save").Body, "t="+pageToken+"&key=a-stored-password&text=New+words&do=save")
	Lacks(t, opened.Text+saved.Text+agent.Questions()[0]+r.Log.String(), pageToken, "a-stored-password")
	for _, values := range []string{`{"t":"x"}`, `{"key":"x"}`, `{"other":"x"}`, `{"text":["a","b"]}`} {
		agent.Fails("invalid_arguments", "submit", submitOf(t, agent, 0, `,"values":`+values))
	}
}

func TestNoPageToolLeavesTheSitesURL(t *testing.T) {
	site, r := wiki(t, nil)
	other := NewSite(t, "")
	agent := r.ConnectAs("", Modern, Yes)
	for _, path := range []string{
		"/admin", "/wiki-admin", "../admin", "/wiki/../admin", "/wiki/%2e%2e/admin", "/wiki/..;/admin", "/wiki/..%2Fadmin",
		"/wiki/%252e%252e/admin%25", `/wiki/..\\admin`, other.URL + "/wiki/admin", strings.TrimPrefix(other.URL, "http:") + "/wiki/admin",
	} {
		agent.Fails("not_allowed", "open", `{"path":"`+path+`"}`)
		agent.Fails("not_allowed", "request", `{"method":"POST","path":"`+path+`"}`)
		site.Handle("/wiki/away", Respond(307, "", "Location", path))
		agent.Call("open", `{"path":"away"}`)
		agent.Call("request", `{"method":"POST","path":"away"}`)
	}
	Lacks(t, fmt.Sprint(site.Requests(), other.Requests()), "admin")
}

func TestOpenNeitherSignsOutNorDeletes(t *testing.T) {
	site, r := wiki(t, nil)
	agent := r.Connect()
	for _, path := range []string{"sign_out", "3/Delete.php", "?do=delete", "?do%5Bremove%5D=1", "?a=1;logout", "delete-all/3",
		"?_method=PUT", "?to=Special:UserLogout"} {
		agent.Fails("not_allowed", "open", `{"path":"`+path+`"}`)
		site.Handle("/wiki/away", Respond(302, "", "Location", "/wiki/"+path))
		agent.Fails("not_allowed", "open", `{"path":"away"}`)
	}
	agent.OK("open", `{"path":"how-to-remove-stains?q=delete"}`)
}

func TestARestrictedCapabilityCannotBeReachedByItsPath(t *testing.T) {
	manifest := `{"protocol":"AURA","capabilities":{
		"pay":{"action":{"method":"GET","urlTemplate":"/staff/{name}/pay{?year}"},"parameters":{"properties":{"name":{}}}},
		"export":{"action":{"method":"GET","urlTemplate":"/index?do=export"}},
		"drop":{"action":{"method":"DELETE","urlTemplate":"/rows/{+rest}"},"parameters":{"properties":{"rest":{}}}},
		"list":{"action":{"method":"GET","urlTemplate":"/rows"}}}}`
	_, r := wiki(t, func(s *bridge.Site) {
		s.Manifest = WriteText(t, filepath.Join(t.TempDir(), "aura.json"), manifest)
		s.Deny = []string{"pay", "export"}
	})
	agent := r.ConnectAs("", Modern, Yes)
	for _, path := range []string{"staff/ann/pay", "Staff//ann/p%61y/", "staff/ann/pay.json?x=1", "staff;a/ann/pay", "staff/a%2Fb/pay",
		"index?a=1&do=export"} {
		agent.Fails("not_allowed", "open", `{"path":"`+path+`"}`)
	}
	agent.Fails("not_allowed", "request", `{"method":"POST","path":"rows/a/b","form":{"_method":"delete"}}`)
	agent.OK("open", `{"path":"rows"}`)
	agent.OK("open", `{"path":"index?do=show"}`)
}

func TestOnlyAHarmlessGETFormIsARead(t *testing.T) {
	site, r := wiki(t, func(s *bridge.Site) { s.ReadOnly = true })
	agent := r.ConnectAs("", Modern, Yes)
	Equal(t, agent.Names(), []string{"open", "submit"})
	agent.OK("aura_read", `{"tool":"submit","arguments":`+submitOf(t, agent, 1, `,"values":{"q":"a"}`)+`}`)
	agent.Fails("not_allowed", "submit", submitOf(t, agent, 0, ""))
	agent.Fails("not_allowed", "submit", submitOf(t, agent, 2, ""))
	Equal(t, len(site.Hits("/wiki/find"))+len(site.Hits("/wiki/save"))+len(agent.Questions()), 1)
}

func TestWithEffectWriteOnlyWhatMayDestroyAsks(t *testing.T) {
	_, r := wiki(t, func(s *bridge.Site) { s.Capabilities = []bridge.Fit{{Match: "*", Effect: "write"}} })
	agent := r.Connect()
	agent.OK("submit", submitOf(t, agent, 0, ""))
	agent.Fails("consent_needed", "submit", submitOf(t, agent, 0, `,"button":"Delete"`))
	agent.Fails("consent_needed", "submit", submitOf(t, agent, 2, ""))
	agent.Fails("consent_needed", "request", `{"method":"POST","path":"rpc","json":[{"method":"note.remove"}]}`)
	_, err := bridge.New(bridge.Options{Sites: []bridge.Site{{URL: "site.test", Browse: true,
		Capabilities: []bridge.Fit{{Match: "request", Effect: "read"}}}}})
	Contains(t, fmt.Sprint(err), "cannot be read")
}

func TestANoStandsForAnotherCopyOfTheForm(t *testing.T) {
	site, r := wiki(t, func(s *bridge.Site) { s.Capabilities = []bridge.Fit{{Match: "*", Effect: "write"}} })
	asked := r.ConnectAs("", Modern, func(string) bool { return false })
	asked.Fails("declined", "submit", submitOf(t, asked, 0, `,"button":"Delete"`))
	site.Handle("/wiki/edit", webPage(strings.ReplaceAll(editPage, pageToken, "the-token-of-another-copy")))
	unasked := r.Connect()
	unasked.Fails("declined", "request",
		`{"method":"POST","path":"save","form":{"text":"Old words","t":"`+pageToken+`","key":"a-stored-password"}}`)
	unasked.Fails("declined", "submit", submitOf(t, unasked, 0, `,"button":"Delete"`))
}

func TestAFormBelongsToOneUserAndSignIn(t *testing.T) {
	site, r := wiki(t, func(s *bridge.Site) { s.Consent = bridge.ConsentOff })
	owner := r.Connect()
	arguments := submitOf(t, owner, 0, "")
	r.ConnectAs("bob", Modern, nil).Fails("invalid_arguments", "submit", arguments)
	Must(t, r.SignIn(t.Context(), "", bridge.Credentials{Token: "another-account"}))
	owner.Fails("invalid_arguments", "submit", arguments)
	Equal(t, len(site.Hits("/wiki/save")), 0)
}

func TestOnlyTheLatestFormsAreKept(t *testing.T) {
	site, r := wiki(t, func(s *bridge.Site) { s.Consent = bridge.ConsentOff })
	site.Handle("/wiki/rows", webPage(strings.Repeat("<form></form>", 10_000)))
	agent := r.Connect()
	arguments := submitOf(t, agent, 0, "")
	for _, code := range []string{"", "", "invalid_arguments"} {
		agent.OK("open", `{"path":"rows"}`)
		agent.Fails(code, "submit", arguments)
	}
	Contains(t, agent.OK("aura_read", `{"tool":"open","arguments":{"path":"rows"},"pointer":"/forms/9999"}`).Data, `"id":`)
}

func TestWhereASubmitLands(t *testing.T) {
	site, r := wiki(t, func(s *bridge.Site) { s.Consent = bridge.ConsentOff })
	door := webPage(`<form method=post><input name=u><input type=password name=p></form>`)
	site.Handle("/wiki/door", door)
	site.Handle("/wiki/gone", Respond(404, "<p>Gone", "Content-Type", "text/html"))
	agent := r.Connect()
	for _, c := range []struct {
		reply      http.HandlerFunc
		code, want string
	}{
		{webPage(editPage), "", "usually means a refusal"},
		{door, "signed_out", "needs a sign-in"},
		{Respond(303, "", "Location", "door"), "signed_out", "needs a sign-in"},
		{Respond(303, "", "Location", "gone"), "site_error", "may have been done"},
		{Respond(303, "", "Location", "/elsewhere"), "", "redirect was not followed"},
		{Respond(302, "", "Location", "//sso.test/?sectok=x"), "outcome_unknown", `"Location":"http://sso.test/"`},
		{Respond(301, "", "Location", "other"), "not_allowed", "another address"},
		{Respond(200, "<p>Saved", "Content-Type", "application/json"), "", `"markdown":"Saved"`},
		{Respond(307, "", "Location", "other"), "not_allowed", "another address"},
	} {
		site.Handle("/wiki/save", c.reply)
		result := agent.Fails(c.code, "submit", submitOf(t, agent, 0, ""))
		Contains(t, result.Text, c.want)
		Lacks(t, result.Text, "<p>", "<form")
	}
	Contains(t, agent.OK("open", `{"path":"door"}`).Note, "only the user can make")
}

// The sample must open in every release.
func TestTheStoredSampleOfAFormOpens(t *testing.T) {
	store := session.NewMemoryStore()
	Must(t, store.Update(t.Context(), "forms/v1/", 0, func(json.RawMessage) (json.RawMessage, error) {
		return json.RawMessage(ReadText(t, Testdata(t, "forms-v1.json"))), nil
	}))
	manifest := WriteText(t, filepath.Join(t.TempDir(), "aura.json"), Manifest(""))
	site := bridge.Site{Name: "wiki", URL: "http://127.0.0.1:0", Manifest: manifest, Browse: true}
	r := rig.ServeWith(t, bridge.Options{Store: store, Sites: []bridge.Site{site}})
	shown, err := r.Preview(t.Context(), bridge.Call{Capability: "submit", Arguments: []byte(`{"form":"SAMPLEFORMSAMPLE"}`)})
	Must(t, err)
	Contains(t, shown, "POST http://127.0.0.1:0/save", "&text=Old+words&kind=p&minor=on&do=save")
}
