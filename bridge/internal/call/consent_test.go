package call_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestNothingIsSentWithoutAYes(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		site := NewSite(t, Manifest("", DropPost))
		agent := Serve(t, bridge.Site{URL: site.URL}).ConnectAs("", era,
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
	InEachEra(t, func(t *testing.T, era Era) {
		site := NewSite(t, Manifest("", DropPost))
		for mode, want := range map[bridge.ConsentMode][2]string{
			bridge.ConsentAuto:    {"", "--tools all"},
			bridge.ConsentRequire: {"consent: require", "consent: require"}, bridge.ConsentOff: {"", ""},
		} {
			agent := Serve(t, bridge.Site{URL: site.URL, Consent: mode}).ConnectAs("", era, nil)
			for i, r := range []Result{agent.Call("drop", `{"id":"1"}`),
				agent.Call("aura_call", `{"tool":"drop","arguments":{"id":"1"}}`)} {
				Equal(t, r.Code == "consent_needed", want[i] != "")
				Contains(t, r.Error, want[i])
			}
		}
		Equal(t, len(site.Hits("")), 3)
	})
}

// answer sends a 2026-07-28 call that says yes to a state. It returns the state of a new question,
// or else "ran:" and the status or the failure's code. Any other response fails the test.
func answer(t *testing.T, w *Wire, id, state string) string {
	t.Helper()
	line := w.Ask("tools/call", `{"name":"drop","arguments":{"id":"`+id+`"},"requestState":"`+state+
		`","inputResponses":{"confirm":{"action":"accept","content":{"confirm":true}}},`+ModernMeta+"}")
	var response struct {
		Result struct {
			RequestState      string
			StructuredContent struct {
				Status int
				Code   string
			}
		}
	}
	Must(t, json.Unmarshal([]byte(line), &response))
	if result := response.Result.StructuredContent; result.Status != 0 || result.Code != "" {
		return "ran: " + cmp.Or(result.Code, strconv.Itoa(result.Status))
	}
	if response.Result.RequestState == "" {
		t.Errorf("neither a question nor a result: %s", line)
	}
	return response.Result.RequestState
}

func TestAYesIsForOneUserOneRequestAndOneTime(t *testing.T) {
	site := NewSite(t, Manifest("", DropPost))
	r := Serve(t, bridge.Site{URL: site.URL})
	ann, bob := r.Wire("ann"), r.Wire("bob")
	state := answer(t, ann, "1", "made up")
	answer(t, bob, "1", state)
	answer(t, ann, "2", state)
	Equal(t, len(site.Hits("")), 0)

	outcomes := make([]string, 10)
	Together(len(outcomes), func(i int) { outcomes[i] = answer(t, r.Wire("ann"), "1", state) })
	Equal(t, slices.DeleteFunc(outcomes, func(o string) bool { return !strings.HasPrefix(o, "ran:") }), []string{"ran: 200"})
	Equal(t, len(site.Hits("")), 1)
}

func TestAQuestionExpires(t *testing.T) {
	manifest := WriteText(t, t.TempDir()+"/aura.json", Manifest("", DropPost))
	synctest.Test(t, func(t *testing.T) {
		w := Serve(t, bridge.Site{URL: "http://127.0.0.1:0", Manifest: manifest}).Wire("")
		early, late := answer(t, w, "1", ""), answer(t, w, "1", "")
		time.Sleep(4 * time.Minute)
		Equal(t, answer(t, w, "1", early), "ran: unreachable") // nothing listens at the site
		time.Sleep(61 * time.Second)
		Lacks(t, answer(t, w, "1", late), "ran:")
	})
}
