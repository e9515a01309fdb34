package account_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestAFailureInsideASuccessIsAFailureAndIsNotSaved(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "read", Route: "GET /it", More: `"fails":[{"at":"/error"},{"html":true}]`}))
	site.Handle("/it", Respond(200, `{"error":"no"}`))
	r := Serve(t, bridge.Site{URL: site.URL})
	Equal(t, string(r.Connect().Fails("site_error", "read", "{}").Data), `{"error":"no"}`)
	var saved bytes.Buffer
	Contains(t, r.Call(t.Context(), bridge.Call{Capability: "read", Output: &saved}).Failure, "reports a failure")
	Equal(t, saved.String(), "")

	site.Handle("/it", Respond(200, "<!doctype html><div id=app>", "Content-Type", "text/html"))
	Contains(t, r.Connect().Fails("site_error", "read", "{}").Error, "web page", "url")
	Serve(t, bridge.Site{URL: site.URL, Capabilities: []bridge.Fit{{Match: "*", Fails: json.RawMessage("[]")}}}).Connect().OK("read", "{}")
}

func TestALapseInsideASuccessRenewsTheSignInAndRepeatsOnlyARead(t *testing.T) {
	site := NewNotebook(t, "cookie")
	for _, path := range []string{"/whoami", "/notes"} {
		site.Handle(path, func(w http.ResponseWriter, r *http.Request) { Respond(200, `{"user":`+Quote(site.UserOf(r))+"}")(w, r) })
	}
	config := WithLogin(site, Credentials("ann"))
	config.Capabilities = []bridge.Fit{{Match: "w*", Fails: json.RawMessage(`[{"at":"/user","is":"","signed_out":true}]`)}}
	agent := Serve(t, config).Connect()
	agent.OK("whoami", "{}")
	site.Expire()
	Equal(t, string(agent.OK("whoami", "{}").Data), `{"user":"ann"}`)
	site.Expire()
	Contains(t, agent.Fails("signed_out", "write_note", "{}").Error, "check that the call had no effect")
	Equal(t, []int{len(site.Hits("/login")), len(site.Hits("/notes"))}, []int{3, 1})
}

func TestAManifestSaysWhereItsCSRFValueGoes(t *testing.T) {
	site := NewSite(t, strings.Replace(Manifest("", ReadAndWrite...), "{", `{"x-csrf":{"reply_header":"X-Guard"},`, 1))
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Guard") != "g" {
			Respond(409, "", "X-Guard", "g")(w, r)
		}
	})
	Serve(t, bridge.Site{URL: site.URL}).Connect().OK("write", "{}")
}

func TestMaskingSparesASettingAndWhatAReadAskedFor(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "read", Route: "GET /it", Strings: "token"}))
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = []string{"zone=Europe/Isle_of_Man", "sid=Europe/San_Marino"}
		Respond(200, `["Europe/Isle_of_Man","Europe/San_Marino",`+Quote(r.FormValue("token"))+","+Quote(r.FormValue("key"))+"]")(w, r)
	})
	agent := Serve(t, bridge.Site{URL: site.URL, Query: map[string]string{"key": "from the config"}}).Connect()
	for range 2 {
		Equal(t, string(agent.OK("read", `{"token":"polkadot"}`).Data),
			`["Europe/Isle_of_Man","[hidden]-by-aura-mcp","polkadot","[hidden]-by-aura-mcp"]`)
	}
}

func TestTheConfigsQueryGoesWithEveryRequestAndWins(t *testing.T) {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	site.Handle("/it", Respond(302, "", "Location", "/moved?q=the+site"))
	Serve(t, bridge.Site{URL: site.URL, Query: map[string]string{"q": "a&b"}}).Connect().OK("read", `{"q":"the model"}`)
	for _, path := range []string{aura.WellKnownPath, "/it", "/moved"} {
		Equal(t, site.Hits(path)[0].URI, path+"?q=a%26b")
	}
}
