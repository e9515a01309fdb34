package builtin_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// tracker has three pages of 100 issues, of which ann wrote the even ones.
func tracker(t *testing.T) *Agent {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.URL.Query().Get("q"))
		var issues []string
		for n := page * 100; n < page*100+100; n++ {
			issues = append(issues, fmt.Sprintf(`{"number":%d,"user":{"login":%q},"body":"text"}`, n, []string{"ann", "bob"}[n%2]))
		}
		next := map[bool]string{true: fmt.Sprintf(`"/it?q=%d"`, page+1), false: "null"}[page < 2]
		Respond(200, `{"next":`+next+`,"results":[`+strings.Join(issues, ",")+`]}`)(w, r)
	})
	return ServeWith(t, bridge.Options{MaxResultChars: 1200, Sites: []bridge.Site{{URL: site.URL}}}).Connect()
}

func TestTheNotesLeadThroughANarrowedRead(t *testing.T) {
	const options = `"tool":"read","pages":5,"where":{"user.login":"ann"},"fields":["results.number"]`
	agent, readOn := tracker(t), regexp.MustCompile(`pointer ("[^"]*") and skip (\d+)`)
	var first struct{ Results []struct{ Number int } }
	result := agent.OK("aura_read", "{"+options+"}")
	Must(t, json.Unmarshal(result.Data, &first))
	Contains(t, result.Note, "kept 150 of 300")
	issues := first.Results
	for next := readOn.FindStringSubmatch(result.Note); next != nil; next = readOn.FindStringSubmatch(result.Note) {
		result = agent.OK("aura_read", "{"+options+`,"pointer":`+next[1]+`,"skip":`+next[2]+"}")
		var more []struct{ Number int }
		Must(t, json.Unmarshal(result.Data, &more))
		Lacks(t, result.Data, "body")
		issues = append(issues, more...)
	}
	Equal(t, len(issues), 150)
	for i, issue := range issues {
		Equal(t, issue.Number, 2*i)
	}
}

func TestAWriteTakesFieldsForItsResult(t *testing.T) {
	Equal(t, tracker(t).OK("aura_call", `{"tool":"write","arguments":{"text":"a"},"fields":["next"]}`).Text,
		`{"status":200,"data":{"next":"/it?q=1"}}`)
}

func TestSkipCountsTheMarkdown(t *testing.T) {
	site, agent := SiteWith(t, ReadAndWrite...)
	site.Handle("/it", Respond(200, "<style>p{}</style><h1>Orders</h1>", "Content-Type", "text/html"))
	Contains(t, agent.OK("read", "{}").Note, "markdown: true")
	Equal(t, agent.OK("aura_read", `{"tool":"read","markdown":"true","skip":2}`).Text, `{"status":200,"data":"Orders"}`)
}

func TestTheBuiltInToolsAreSmall(t *testing.T) {
	listed, err := json.Marshal(Serve(t).Connect().Tools())
	Must(t, err)
	Contains(t, listed, "aura_describe", "aura_read", "aura_call")
	if len(listed) >= 4000 {
		t.Errorf("they take %d characters", len(listed))
	}
}

func TestAuraCallIsThereWhileAnySiteNeedsIt(t *testing.T) {
	url := NewSite(t, Manifest("", ReadAndWrite...)).URL
	for mode, want := range map[bridge.ToolMode]bool{bridge.ToolsAll: false, bridge.ToolsSearch: true} {
		agent := ServeWith(t, bridge.Options{Tools: bridge.ToolsAll, Sites: []bridge.Site{{URL: url, Tools: mode}}}).Connect()
		_, listed := agent.Tools()["aura_call"]
		Equal(t, listed, want)
		Equal(t, agent.Call("aura_call", `{"tool":"write"}`).Code == "", want)
	}
}
