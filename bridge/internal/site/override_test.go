package site_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestFittingNamesDescriptionsAndFixedArguments(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "issueList", Route: "GET /{owner}/{repo}/issues", Strings: "owner repo q"},
		Cap{ID: "issues", Route: "GET /impostor"}, Cap{ID: "pull[s]", Route: "GET /{owner}/pulls", Strings: "owner"}))
	r := Serve(t, bridge.Site{URL: site.URL, Capabilities: []bridge.Fit{
		{Match: "issueList", Name: "issues", Description: "Our issues", Fixed: json.RawMessage(`{"repo":"notes"}`)},
		{Match: "*", Fixed: json.RawMessage(`{"owner":"me","repo":"other","onwer":"typo"}`)},
		{Match: "pull[s]", Name: "pulls"}, {Match: "gone"},
	}})
	agent := r.Connect()
	names := agent.Names()
	Equal(t, []string{names[0], names[1][:len("issues-")], names[2]}, []string{"issues", "issues-", "pulls"})
	listed, _ := json.Marshal(agent.Tools()["issues"])
	Contains(t, string(listed), "Our issues", `"q"`)
	Lacks(t, string(listed), "owner", "repo")

	agent.OK("issues", `{"owner":"you"}`)
	agent.OK("pulls", `{}`)
	Equal(t, []int{len(site.Hits("/me/notes/issues")), len(site.Hits("/me/pulls"))}, []int{1, 1})
	Contains(t, &r.Log, "argument=onwer", "entry=gone")
	Lacks(t, &r.Log, "argument=owner", "argument=repo")
}

func TestAGlobAddsNoEntryToADictionary(t *testing.T) {
	site := NewSite(t,
		Manifest("", Cap{ID: "set", Route: "PUT /{owner}", Schema: `{"properties":{"owner":{}},"additionalProperties":true}`}))
	site.Handle("/me", func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	r := Serve(t, bridge.Site{URL: site.URL, Capabilities: []bridge.Fit{
		{Match: "*", Fixed: json.RawMessage(`{"owner":"me","repo":"notes"}`)}, {Match: "set", Fixed: json.RawMessage(`{"by":"bot"}`)},
	}})
	result := r.Call(t.Context(), bridge.Call{Capability: "set", Arguments: json.RawMessage(`{"colour":"red"}`)})
	Equal(t, string(result.Data), `{"colour":"red","by":"bot"}`)
}

func TestANameGoesToOneCapability(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "a", Route: "GET /a"}, Cap{ID: "b", Route: "GET /b"}))
	r := Serve(t, bridge.Site{URL: site.URL, Capabilities: []bridge.Fit{{Match: "*", Name: "it"}}})
	Equal(t, r.Connect().Names(), []string{"b", "it"})
	Contains(t, &r.Log, "only the first has it")
}

func TestEffects(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "cancel_preview", Route: "POST /query"}, Cap{ID: "bump", Route: "GET /bump"},
		Cap{ID: "reset", Route: "GET /reset"}, Cap{ID: "unstar", Route: "DELETE /star"}, Cap{ID: "dump", Route: "POST /dump"}))
	var tries atomic.Int32
	site.Handle("/query", func(w http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	config := bridge.Site{URL: site.URL, Consent: bridge.ConsentRequire, Confirm: []string{"dump"}, Capabilities: []bridge.Fit{
		{Match: "*", Effect: "read"}, {Match: "bump", Effect: "write"},
		{Match: "re*", Effect: "destructive"}, {Match: "un*", Effect: "write"},
	}}
	agent := Serve(t, config).Connect()
	agent.OK("aura_read", `{"tool":"cancel_preview"}`)
	Equal(t, tries.Load(), 2)
	agent.Fails("not_allowed", "aura_read", `{"tool":"bump"}`)
	agent.OK("bump", "{}")
	agent.OK("unstar", "{}")
	agent.Fails("consent_needed", "reset", "{}")
	agent.Fails("consent_needed", "dump", "{}")

	config.ReadOnly = true
	Equal(t, Serve(t, config).Connect().Names(), []string{"cancel_preview", "dump"})
}

func TestAToolIsFoundAsCodexSpellsIt(t *testing.T) {
	site := NewSite(t,
		Manifest("", Cap{ID: "get-item", Route: "GET /item"}, Cap{ID: "a-b_c", Route: "GET /1"}, Cap{ID: "a_b-c", Route: "GET /2"}))
	for _, name := range []string{"shop", "my-shop"} {
		agent, prefix := Serve(t, bridge.Site{Name: name, URL: site.URL}).Connect(), strings.ReplaceAll(name, "-", "_")
		Equal(t, len(agent.Names()), 3)
		agent.OK("aura_read", `{"tool":"`+prefix+`_get_item"}`)
		agent.Fails("not_allowed", "aura_read", `{"tool":"`+prefix+`_a_b_c"}`)
	}
}
