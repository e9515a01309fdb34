package call_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestPagesAreFollowedByCursorOrByCountAndEndOnlyOnEvidence(t *testing.T) {
	const page, offset, cursor = `"page":{"type":"integer"}`, `"offset":{"type":"integer"}`, `"pageToken":{"type":"string"}`
	for name, c := range map[string]struct {
		properties, arguments string
		replies               map[string]string // by query; any other gets an empty list
		want, note            string
	}{
		"a cursor": {cursor, "{}", map[string]string{
			"": `{"l":[1],"nextPageToken":"a b"}`, "pageToken=a%20b": `{"l":[],"meta":{"next_cursor":"c"}}`, "pageToken=c": `{"l":[2]}`,
		}, "[1,2]", "no more"},
		"a last cursor, and a flag": {cursor, "{}", map[string]string{
			"": `{"l":[1],"pageInfo":{"endCursor":"a","hasNextPage":false}}`,
		}, "[1]", "no more"},
		"a cursor that loops": {cursor, "{}", map[string]string{
			"": `{"l":[1],"cursor":"a"}`, "pageToken=a": `{"l":[2],"cursor":"a"}`,
		}, "[1,2]", "leads back"},
		"a cursor with no argument": {"", "{}", map[string]string{"": `{"l":[1],"next_cursor":"a"}`}, "[1]", "not known"},
		"a flag with no way on":     {"", "{}", map[string]string{"": `{"l":[1],"has_more":true}`}, "[1]", "more remain"},
		"no sign either way":        {"", "{}", map[string]string{"": `{"l":[1]}`}, "[1]", "not known"},
		"an empty next":             {page, "{}", map[string]string{"": `{"l":[1],"next":null}`}, "[1]", "no more"},
		"pages from 1": {page, "{}", map[string]string{
			"": `{"l":[1,2],"t":1}`, "page=1": `{"l":[1,2],"t":2}`, "page=2": `{"l":[3]}`, "page=3": `{"l":[4]}`,
		}, "[1,2,3,4]", "Pages read: 3. There are no more"},
		"pages from 0": {page, "{}", map[string]string{"": `{"l":[1]}`, "page=1": `{"l":[2]}`}, "[1,2]", "no more"},
		"from a given page": {page, `{"page":"7"}`,
			map[string]string{"page=7": `{"l":[1]}`, "page=8": `{"l":[2]}`}, "[1,2]", "no more"},
		"a page that is ignored": {page, `{"page":1}`, map[string]string{"page=1": `{"l":[1]}`, "page=2": `{"l":[1]}`}, "[1]", "not known"},
		"an offset": {offset, "{}", map[string]string{"": `{"l":[1,2]}`, "offset=2": `{"l":[3]}`, "offset=3": `{"l":[4]}`},
			"[1,2,3,4]", "no more"},
		"past the limit": {offset, "{}", map[string]string{
			"": `{"l":[1]}`, "offset=1": `{"l":[2]}`, "offset=2": `{"l":[3]}`, "offset=3": `{"l":[4]}`, "offset=4": `{"l":[5]}`,
		}, "[1,2,3,4,5]", "More may remain. To go on, repeat the call with offset: 5"},
	} {
		t.Run(name, func(t *testing.T) {
			site, agent := SiteWith(t, Cap{ID: "list", Route: "GET /it", Schema: `{"type":"object","properties":{` + c.properties + "}}"})
			site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
				Respond(200, cmp.Or(c.replies[r.URL.RawQuery], `{"l":[]}`))(w, r)
			})
			result := agent.OK("aura_read", `{"tool":"list","pages":5,"pointer":"/l","arguments":`+c.arguments+"}")
			Equal(t, string(result.Data), c.want)
			Contains(t, result.Note, c.note)
		})
	}
}

func TestACursorGoesInTheBodyOfAPostThatReads(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "find", Route: "POST /it", Strings: "q team cursor", More: `"effect":"read"`}))
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
		Respond(200, []string{`{"l":[1],"next_cursor":"a"}`, `{"l":[2],"next_cursor":""}`}[len(site.Hits("/it"))-1])(w, r)
	})
	agent := Serve(t,
		bridge.Site{URL: site.URL, Capabilities: []bridge.Fit{{Match: "find", Fixed: json.RawMessage(`{"team":"t"}`)}}}).Connect()
	Equal(t, agent.OK("aura_read", `{"tool":"find","pages":5,"arguments":{"q":"x"}}`).Note, "Pages read: 2. There are no more.")
	Equal(t, site.Hits("/it")[1].Body, `{"q":"x","team":"t","cursor":"a"}`)
}

func TestAConstantIsFilledInAtAnyDepthAndCannotBeChanged(t *testing.T) {
	site, agent := SiteWith(t, Cap{ID: "rpc", Route: "POST /it", Schema: `{"type":"object","required":["method","params"],"properties":{` +
		`"method":{"const":"get"},"optional":{"const":1},"params":{"required":["v"],"properties":{"v":{"const":2},"id":{}}}}}`})
	Equal(t, slices.Sorted(maps.Keys(agent.Tools()["rpc"].InputSchema.Properties)), []string{"optional", "params"})
	agent.OK("rpc", `{"params":{"id":7}}`)
	agent.OK("rpc", `{"method":"get"}`)
	agent.Fails("invalid_arguments", "rpc", `{"method":"remove"}`)
	Equal(t, site.Hits("/it")[0].Body, `{"method":"get","params":{"id":7,"v":2}}`)
	Equal(t, len(site.Hits("/it")), 2)
}
