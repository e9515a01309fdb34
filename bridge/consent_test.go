package bridge_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

var dropPost = Cap{ID: "drop", Route: "DELETE /posts/{id}", Strings: "id reason password", Action: `"encoding":"json"`}

func TestNothingIsSentWithoutAYes(t *testing.T) {
	inEachEra(t, func(t *testing.T, era Era) {
		site := NewSite(t, Manifest("", dropPost))
		agent := serve(t, bridge.Site{URL: site.URL}).connectAs("", era,
			func(question string) bool { return strings.Contains(question, "/posts/2") })
		agent.Fails("declined", "drop", `{"id":"1","reason":"spam\u202e","password":"pw"}`)
		Contains(t, agent.Questions()[0], "DELETE "+site.URL+"/posts/1", `{"reason":"spam\u202e","password":"[hidden]"}`)
		agent.Fails("declined", "aura_call", `{"tool":"drop","arguments":{"id":"1"}}`)
		agent.Fails("not_allowed", "aura_read", `{"tool":"drop","arguments":{"id":"2"}}`)
		agent.Fails("not_allowed", "aura_call", `{"tool":"aura_call","arguments":{"tool":"drop"}}`)
		Equal(t, len(site.Hits("")), 0)

		agent.OK("drop", `{"id":"2","password":"pw"}`)
		agent.OK("aura_call", `{"tool":"drop","arguments":{"id":"2"}}`)
		Equal(t, site.Hits("")[0].Body, `{"password":"pw"}`)
		Equal(t, len(agent.Questions()), 4)
	})
}

func TestAClientThatCannotAsk(t *testing.T) {
	inEachEra(t, func(t *testing.T, era Era) {
		site := NewSite(t, Manifest("", dropPost))
		for mode, want := range map[bridge.ConsentMode][2]string{
			bridge.ConsentAuto:    {"", "--tools all"},
			bridge.ConsentRequire: {"consent: require", "consent: require"}, bridge.ConsentOff: {"", ""},
		} {
			agent := serve(t, bridge.Site{URL: site.URL, Consent: mode}).connectAs("", era, nil)
			for i, r := range []Result{agent.Call("drop", `{"id":"1"}`),
				agent.Call("aura_call", `{"tool":"drop","arguments":{"id":"1"}}`)} {
				Equal(t, r.Code == "consent_needed", want[i] != "")
				Contains(t, r.Error, want[i])
			}
		}
		Equal(t, len(site.Hits("")), 3)
	})
}

func TestWhatNeedsConsent(t *testing.T) {
	var caps []Cap
	for route, ids := range map[string]string{"POST /it": "cancelOrder check-out pay publish_post repay_history display undelete",
		"GET /it": "list_removed cancel_policy publish_now"} {
		for id := range strings.FieldsSeq(ids) {
			caps = append(caps, Cap{ID: id, Route: route})
		}
	}
	info, err := serve(t, bridge.Site{URL: NewSite(t, Manifest("", caps...)).URL, Confirm: []string{"publish_*"}}).Inspect(t.Context(), "")
	Must(t, err)
	var asked []string
	for _, tool := range info.Tools {
		if tool.NeedsConsent {
			asked = append(asked, tool.ID)
		}
	}
	Equal(t, asked, []string{"cancelOrder", "check-out", "pay", "publish_now", "publish_post"})
}

// answer sends a 2026-07-28 call that says yes to a state, and returns the state of a new question, or else the response.
func answer(t *testing.T, w *Wire, id, state string) string {
	t.Helper()
	line := w.Ask("tools/call", `{"name":"drop","arguments":{"id":"`+id+`"},"requestState":"`+state+
		`","inputResponses":{"confirm":{"action":"accept","content":{"confirm":true}}},`+ModernMeta+"}")
	var response struct{ Result struct{ RequestState string } }
	Must(t, json.Unmarshal([]byte(line), &response))
	if response.Result.RequestState == "" {
		return "run"
	}
	return response.Result.RequestState
}

func (r *rig) wire(user string) *Wire {
	out, in := r.pipe(user)
	return NewWire(r.t, out, in)
}

func TestAYesIsForOneUserOneRequestAndOneTime(t *testing.T) {
	site := NewSite(t, Manifest("", dropPost))
	r := serve(t, bridge.Site{URL: site.URL})
	ann, bob := r.wire("ann"), r.wire("bob")
	state := answer(t, ann, "1", "made up")
	answer(t, bob, "1", state)
	answer(t, ann, "2", state)
	Equal(t, len(site.Hits("")), 0)

	outcomes := make([]string, 10)
	Together(len(outcomes), func(i int) { outcomes[i] = answer(t, r.wire("ann"), "1", state) })
	Equal(t, slices.Contains(outcomes, "run"), true)
	Equal(t, len(site.Hits("")), 1)
}

func TestAQuestionExpires(t *testing.T) {
	manifest := WriteText(t, t.TempDir()+"/aura.json", Manifest("", dropPost))
	synctest.Test(t, func(t *testing.T) {
		w := serve(t, bridge.Site{URL: "http://127.0.0.1:0", Manifest: manifest}).wire("")
		early, late := answer(t, w, "1", ""), answer(t, w, "1", "")
		time.Sleep(4 * time.Minute)
		Equal(t, answer(t, w, "1", early), "run")
		time.Sleep(61 * time.Second)
		Lacks(t, answer(t, w, "1", late), "run")
	})
}

func TestPolicyHoldsOnEveryPath(t *testing.T) {
	for _, c := range []struct {
		site bridge.Site
		left string
	}{
		{bridge.Site{Deny: []string{"write_*", "who?mi"}}, "browse delete_note login logout"},
		{bridge.Site{Allow: []string{"*o*e"}, Deny: []string{"write_note"}}, "browse delete_note"},
		{bridge.Site{Allow: []string{}}, ""},
		{bridge.Site{ReadOnly: true}, "browse login logout whoami"},
	} {
		site := NewNotebook(t, "cookie")
		c.site.URL = site.URL
		r := serve(t, c.site)
		agent := r.connect()
		for _, name := range MemberTools {
			if !slices.Contains(strings.Fields(c.left), name) {
				agent.Fails("not_allowed", name, "{}")
				agent.Fails("not_allowed", "aura_call", `{"tool":"`+name+`"}`)
				agent.Fails("not_allowed", "aura_read", `{"tool":"`+name+`"}`)
				Equal(t, r.Call(t.Context(), bridge.Call{Capability: name}).Failure.Code, "not_allowed")
				Lacks(t, agent.OK("aura_describe", `{"query":"`+name+`"}`).Data, `"tool":"`+name)
			}
		}
		Equal(t, len(site.Hits("")), 0)
		Equal(t, serveWith(t, bridge.Options{Tools: bridge.ToolsAll, Sites: []bridge.Site{c.site}}).connect().Names(),
			strings.Fields(c.left))
	}
}
