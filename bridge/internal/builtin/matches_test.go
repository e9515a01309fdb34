package builtin_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

type match struct {
	Tool, Supplies string
	Abridged       bool
	InputSchema    json.RawMessage `json:"input_schema"`
}

func search(t *testing.T, agent *Agent, query string) []match {
	var found struct{ Tools []match }
	Must(t, json.Unmarshal(agent.OK("aura_describe", `{"query":`+Quote(query)+`}`).Data, &found))
	return found.Tools
}

// searchable connects in search mode, and waits until a large manifest has been read and a word is found in it.
func searchable(t *testing.T, opts bridge.Options, word string) *Agent {
	opts.Tools = bridge.ToolsSearch
	agent := ServeWith(t, opts).Connect()
	Eventually(t, "the manifest", func() bool { return len(search(t, agent, word)) > 0 })
	return agent
}

func TestPlainRequestsToGitea(t *testing.T) {
	url := NewGitea(t).URL
	agent := searchable(t, bridge.Options{Sites: []bridge.Site{{URL: url, Manifest: url + "/swagger.v1.json"}}}, "issues")
	requests := strings.Split(strings.TrimSpace(ReadText(t, "testdata/gitea-requests.txt")), "\n")[1:]
	first, found := 0, 0
	for _, line := range requests {
		request, answers, _ := strings.Cut(line, "|")
		at := slices.IndexFunc(search(t, agent, request), func(m match) bool { return slices.Contains(strings.Fields(answers), m.Tool) })
		if at == 0 {
			first++
		}
		if at >= 0 {
			found++
		}
	}
	t.Logf("of %d requests, %d have their tool first and %d among five", len(requests), first, found)
	Equal(t, first >= 30 && found >= 39, true)
}

var documents = flag.String("documents", "", "a folder with the OpenAPI documents that testdata/public-requests.txt names")

func TestPlainRequestsToPublicAPIs(t *testing.T) {
	if *documents == "" {
		t.Skip("-documents is not given")
	}
	byAPI := map[string][][]string{}
	for _, line := range strings.Split(strings.TrimSpace(ReadText(t, "testdata/public-requests.txt")), "\n")[1:] {
		columns := strings.Split(line, "|")
		byAPI[columns[0]] = append(byAPI[columns[0]], columns[1:])
	}
	all, first, found := 0, 0, 0
	for api, requests := range byAPI {
		paths, _ := filepath.Glob(filepath.Join(*documents, api+".*"))
		Equal(t, len(paths), 1)
		r := ServeWith(t, bridge.Options{Tools: bridge.ToolsSearch, Sites: []bridge.Site{{URL: "https://api.test", Manifest: paths[0]}}})
		info, err := r.Inspect(t.Context(), "")
		Must(t, err)
		ids := map[string]string{}
		for _, tool := range info.Tools {
			ids[tool.Tool.Name] = tool.ID
		}
		agent := r.Connect()
		for _, request := range requests {
			matches := search(t, agent, request[0])
			at := slices.IndexFunc(matches, func(m match) bool { return slices.Contains(strings.Fields(request[1]), ids[m.Tool]) })
			all++
			if at >= 0 {
				found++
			}
			if at == 0 {
				first++
			} else {
				t.Logf("%s: %q wants %s, which is at %d, after %.60v", api, request[0], request[1], at, append(matches, match{})[0].Tool)
			}
		}
	}
	t.Logf("of %d requests, %d have their tool first and %d among five", all, first, found)
	Equal(t, 2*first > all, true)
}

func TestAMatchSaysWhichIDItSupplies(t *testing.T) {
	_, agent := SiteWith(t,
		Cap{ID: "water", Route: "POST /beds/{bed}/water", Schema: `{"properties":{"bed":{}}}`}, Cap{ID: "index", Route: "GET /beds"})
	found := search(t, agent, "water")
	Equal(t, []string{found[0].Tool, found[1].Tool, found[1].Supplies}, []string{"water", "index", "bed"})
}

func TestSearchReadsWhatTheConfigCallsATool(t *testing.T) {
	fits := []bridge.Fit{{Match: "op1", Name: "harvest"}, {Match: "op2", Description: "Order seeds."}}
	url := NewSite(t, Manifest("", Cap{ID: "op1", Route: "GET /1"}, Cap{ID: "op2", Route: "GET /2"})).URL
	agent := Serve(t, bridge.Site{URL: url, Capabilities: fits}).Connect()
	Equal(t, []string{search(t, agent, "the harvest")[0].Tool, search(t, agent, "seed")[0].Tool}, []string{"harvest", "op2"})
}

// hugeSchema has a small required argument between large ones, 120 KB in all.
func hugeSchema() string {
	level := `{"type":"string","enum":["a","b"],"description":"The deepest."}`
	for range 3 {
		var members []string
		for i := range 8 {
			members = append(members, fmt.Sprintf(`"m%d":%s`, i, level))
		}
		level = `{"type":"object","description":"` + strings.Repeat("Long. ", 50) + `","properties":{` + strings.Join(members, ",") + `}}`
	}
	return `{"required":["id"],"properties":{"spec":` + level + `,"id":{"type":"integer","description":"Which one."},` +
		`"status":{"anyOf":[` + level + `,{"type":"null"}]}}}`
}

func TestHugeSchemasLeaveEveryMatchUsable(t *testing.T) {
	caps := make([]Cap, 5)
	for i := range caps {
		caps[i] = Cap{ID: fmt.Sprint("deploy_", i), Route: "POST /it",
			Description: strings.Repeat("Deploy it. ", 200), Schema: hugeSchema()}
	}
	url := NewSite(t, Manifest("", caps...)).URL
	agent := searchable(t, bridge.Options{Sites: []bridge.Site{{URL: url}}}, "deploy")
	result := agent.OK("aura_describe", `{"query":"deploy"}`)
	Equal(t, len(result.Text) < 12_000, true)
	Contains(t, result.Note, "TOOL.ARGUMENT")
	found := search(t, agent, "deploy")
	Equal(t, len(found), 5)
	for _, m := range found {
		Equal(t, m.Abridged, true)
		Contains(t, m.InputSchema, `"required":["id"]`, `"id":{"type":"integer","description":"Which one."}`, `"spec":{`, `"status":{`)
	}
	Equal(t, len(search(t, agent, "deploy_0")[0].InputSchema) > 3*len(found[0].InputSchema), true)
	Contains(t, agent.OK("aura_describe", `{"query":"deploy_0.status"}`).Note, "deploy_0.status.NAME")
	Equal(t, string(agent.OK("aura_describe", `{"query":"deploy_0.status.m1.m2.m3"}`).Data),
		`{"tool":"deploy_0","argument":"status.m1.m2.m3","schema":{"type":"string","enum":["a","b"],"description":"The deepest."}}`)

	narrow := searchable(t, bridge.Options{MaxResultChars: 4000, Sites: []bridge.Site{{URL: url}}}, "deploy")
	Equal(t, len(search(t, narrow, "deploy")), 5)
}
