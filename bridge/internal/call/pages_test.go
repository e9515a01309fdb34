package call_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const token = "token-0123456789abcdef"

// paged is a site whose list at /it has five pages. odd answers for the third, if it is set.
func paged(t *testing.T, odd http.HandlerFunc) *Site {
	site := NewSite(t, Manifest("", rig.ReadAndWrite...))
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.URL.Query().Get("page"))
		page = max(page, 1)
		if page == 3 && odd != nil {
			odd(w, r)
			return
		} else if page < 5 {
			w.Header().Set("Link", fmt.Sprintf(`<http://inner.invalid/other?page=%d>; rel="next"`, page+1))
		}
		Respond(200, fmt.Sprintf("[%d]", page))(w, r)
	})
	return site
}

func TestPagesAreJoinedUntilSomethingEndsTheRead(t *testing.T) {
	for _, c := range []struct {
		pages      int
		third      http.HandlerFunc
		data, note string
	}{
		{20, nil, "[1,2,3,4,5]", "Pages read: 5. There are no more."},
		{5, nil, "[1,2,3,4,5]", "no more"},
		{2, nil, "[1,2]", "More remain. To go on, repeat the call with the arguments that make this query: page=3"},
		{20, Respond(500, "{}"), "[1,2]", "Page 3 failed"},
		{20, Respond(200, "", "Content-Length", strconv.Itoa(32<<20)), "[1,2]", "limit of 32 MiB"},
		{20, Respond(200, "[3]", "Link", "<?page=2>; rel=next"), "[1,2,3]", "leads back"},
		{20, Respond(200, "[3]", "Link", "</it/4>; rel=next"), "[1,2,3]", "another path"},
		{20, Respond(200, "[1]", "Link", "<?page=9>; rel=next"), "[1,2]", "gave one of them again"},
		{20, Respond(200, "<p>Busy", "Content-Type", "text/html"), "[1,2]", "holds no such list"},
		{20, Respond(200, "[]", "Link", "<?q=a b&page=5>; rel=next"), "[1,2,5]", "no more"},
	} {
		site := paged(t, c.third)
		r := rig.Serve(t, bridge.Site{URL: site.URL})
		result := r.Call(t.Context(), bridge.Call{Capability: "read", Pages: c.pages})
		Equal(t, []any{result.Failure == nil, string(result.Data), len(r.Audited())}, []any{true, c.data, 1})
		Contains(t, result.Note, c.note)
		Equal(t, site.Hits(""), site.Hits("/it"))
	}
}

func TestEmptyPagesDoNotEndARead(t *testing.T) {
	site := NewSite(t, Manifest("", rig.ReadAndWrite...))
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.URL.Query().Get("page"))
		if page == 3 {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		Respond(200, []string{"[]", "[]", "[1]"}[page], "Link", fmt.Sprintf("<?page=%d>; rel=next", page+1))(w, r)
	})
	result := rig.Serve(t, bridge.Site{URL: site.URL}).Call(t.Context(), bridge.Call{Capability: "read", Pages: 9})
	Equal(t, []any{result.Status, string(result.Data)}, []any{200, "[1]"})
}

func TestEachPageCountsAgainstTheRateLimitAndIsReported(t *testing.T) {
	var heard []string
	ctx := progress.With(t.Context(), func(step progress.Step) { heard = append(heard, step.Message) })
	r := rig.Serve(t, bridge.Site{URL: paged(t, nil).URL, RateLimit: aura.RateLimit{Limit: 2, Window: time.Hour}})
	result := r.Call(ctx, bridge.Call{Capability: "read", Pages: 20})
	Equal(t, string(result.Data), "[1,2]")
	Contains(t, result.Note, "Page 3 failed", "rate_limit", "page=3")
	Equal(t, heard, []string{"Reading page 2", "Reading page 3"})
}

func TestPagesAreOnlyForReadsAndBounded(t *testing.T) {
	site := paged(t, nil)
	r := rig.Serve(t, bridge.Site{URL: site.URL})
	Contains(t, r.Call(t.Context(), bridge.Call{Capability: "write", Pages: 2}).Failure, "only for reads")
	Contains(t, r.Call(t.Context(), bridge.Call{Capability: "read", Pages: 21}).Failure, "from 1 to 20")
	Equal(t, len(site.Hits("")), 0)
}

func TestANextLinkThatRepeatsTheTokenSendsItOnceAndNeverShowsIt(t *testing.T) {
	site := NewSite(t, strings.Replace(Manifest("", rig.ReadAndWrite...), "{", `{"x-send-token":{"query":"key"},`, 1))
	site.Handle("/it", func(w http.ResponseWriter, _ *http.Request) {
		Respond(200, fmt.Sprintf(`{"next": "/it?key=%s&page=%d", "rows": [%[2]d]}`, token, len(site.Hits("/it"))+1))(w, nil)
	})
	result := rig.Serve(t, bridge.Site{URL: site.URL, Token: token}).Call(t.Context(), bridge.Call{Capability: "read", Pages: 2})
	Equal(t, site.Hits("/it")[1].URI, "/it?page=2&key="+token)
	Contains(t, result.JSON(), `"rows":[2,3]`, "query: page=3")
	Lacks(t, result.JSON(), token)
}

func TestAViewSeesOnlyMaskedData(t *testing.T) {
	site := NewSite(t, Manifest("", rig.ReadAndWrite...))
	r := rig.Serve(t, bridge.Site{URL: site.URL, Token: token})
	site.Handle("/it", Respond(200, `[{"key":"`+token+`"}]`))
	Equal(t, string(r.Call(t.Context(), bridge.Call{Capability: "read", Where: json.RawMessage(`{"key": "` + token + `"}`)}).Data), "[]")
	site.Handle("/it", Respond(200, "<p>"+token[:9]+"<span>"+token[9:]+"</span></p>", "Content-Type", "text/html"))
	Contains(t, r.Call(t.Context(), bridge.Call{Capability: "read", Markdown: true}).Data, secret.InReply)
}

func TestTheConfigsViewAppliesWhereTheCallHasNone(t *testing.T) {
	site := NewSite(t, Manifest("", rig.ReadAndWrite...))
	site.Handle("/it", Respond(200, `{"rows":[{"a":1,"b":2},{"a":3,"b":4}],"meta":{"c":5}}`))
	r := rig.Serve(t, bridge.Site{Name: "s", URL: site.URL,
		Capabilities: []bridge.Fit{{Match: "read", Name: "rows", Fields: []string{"rows.a"}}}})
	for want, call := range map[string]bridge.Call{
		`{"rows":[{"a":1},{"a":3}]}`: {},
		`[{"a":3}]`:                  {Pointer: "/rows", Where: json.RawMessage(`{"b":4}`)},
		`[{"b":2},{"b":4}]`:          {Pointer: "/rows", Fields: []string{"b"}},
		`{"c":5}`:                    {Pointer: "/meta"},
	} {
		call.Capability = "rows"
		Equal(t, string(r.Call(t.Context(), call).Data), want)
	}
}

func TestTheRowsOfAStreamThatNeverEnds(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Manifest("", rig.ReadAndWrite...))
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
		Respond(200, "one\ntwo\nth", "Content-Type", "text/plain")(w, r)
		w.(http.Flusher).Flush()
		Stall(w, r)
	})
	result := rig.Serve(t, bridge.Site{URL: site.URL, Timeout: 2 * time.Second}).Connect().OK("read", "{}")
	Contains(t, result.Text, `"one\ntwo\n"`, "had not ended at the timeout of 2s, so it was cut")
}
