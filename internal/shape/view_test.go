package shape_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/shape"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const (
	first  = `{"id":9007199254740993,"sum":1.50,"user":{"login":"ann","bio":"x"},"labels":[{"name":"bug","colour":"red"}],"tags":["a","b"]}`
	second = `{"id":9007199254740992,"sum":2,"user":null,"labels":[],"tags":[],"@odata.type":"7"}`
	issues = "[" + first + "," + second + "]"
	paged  = `{"count":2,"errors":[],"results":` + issues + "}"
)

func apply(t T, data string, view shape.View) (string, string) {
	t.Helper()
	out, note, err := view.Apply(jsondoc.Raw(data))
	Must(t, err)
	return string(out), note
}

func TestFields(t *testing.T) {
	for _, c := range []struct{ data, pointer, fields, want, note string }{
		{issues, "", "sum id", `[{"id":9007199254740993,"sum":1.50},{"id":9007199254740992,"sum":2}]`, ""},
		{issues, "", "user.login labels.name", `[{"user":{"login":"ann"},"labels":[{"name":"bug"}]},{"user":null,"labels":[]}]`, ""},
		{first, "", "user.login user", `{"user":{"login":"ann","bio":"x"}}`, ""},
		{issues, "", "@odata.type", `[{},{"@odata.type":"7"}]`, ""},
		{paged, "", "count results.sum", `{"count":2,"results":[{"sum":1.50},{"sum":2}]}`, ""},
		{paged, "", "sum", `{"count":2,"errors":[],"results":[{"sum":1.50},{"sum":2}]}`, ""},
		{paged, "/results", "sum", `{"count":2,"errors":[],"results":[{"sum":1.50},{"sum":2}]}`, ""},
		{paged, "/results", "count results.sum", `{"count":2,"errors":[],"results":[{"sum":1.50},{"sum":2}]}`, ""},
		{paged, "/results/0/user", "user", paged, ""},
		{paged, "/nothing", "sum", paged, ""},
		{`[]`, "", "sum", `[]`, ""},
		{`"text"`, "", "sum", `"text"`, "fields changed nothing, as the reply has none."},
		{first, "", "sum smu", `{"sum":1.50}`, "In fields, nothing matches smu. These exist: id, sum, user, labels, tags."},
		{issues, "", "user.name", `[{"user":{}},{"user":null}]`,
			"In fields, nothing matches user.name. These exist: user.login, user.bio."},
	} {
		got, note := apply(t, c.data, shape.View{Pointer: c.pointer, Fields: strings.Fields(c.fields)})
		Equal(t, []string{got, note}, []string{c.want, c.note})
	}
}

func TestWhere(t *testing.T) {
	for where, want := range map[string]string{
		`{"user.login":"ann"}`: first, `{"user.login":"Ann"}`: "", `{"user":null}`: second, `{"labels":[]}`: second,
		`{"labels.name":"bug"}`: first, `{"tags":"b"}`: first, `{"tags":["a","b"]}`: first,
		`{"id":9007199254740992}`: second, `{"sum":15e-1}`: first, `{"sum":2.0}`: second, `{"sum":20}`: "",
		`{"sum":"2"}`: second, `{"@odata.type":7}`: second, `{"sum":2,"tags":"a"}`: "", `{"sum":1.5,"tags":"a"}`: first,
	} {
		got, _ := apply(t, issues, shape.View{Where: json.RawMessage(where)})
		Equal(t, where+got, where+"["+want+"]")
	}
	got, _ := apply(t, `[{"n":"1"},{"n":1},1]`, shape.View{Where: json.RawMessage(`{"n":1}`)})
	Equal(t, got, `[{"n":1}]`)
}

func TestWhereFindsItsListAndComesBeforeFields(t *testing.T) {
	for pointer, want := range map[string]string{
		"/results": "where kept 1 of 2 items.", "": "where kept 1 of 2 items of /results.",
		"/results/0": "where kept 1 of 2 items of /results.",
	} {
		got, note := apply(t, paged, shape.View{Pointer: pointer, Where: json.RawMessage(`{"user":null}`), Fields: []string{"sum"}})
		Equal(t, []string{got, note}, []string{`{"count":2,"errors":[],"results":[{"sum":2}]}`, want})
	}
	_, note := apply(t, issues, shape.View{Where: json.RawMessage(`{"author":"ann"}`)})
	Contains(t, note, "kept 0 of 2", "nothing matches author", "id, sum, user")
	_, note = apply(t, `{"a":1}`, shape.View{Where: json.RawMessage(`{"a":1}`)})
	Contains(t, note, "no list")
}

func TestAnObjectIsKeptByAllItsFieldsAndFoundByEach(t *testing.T) {
	Property(t, func(t *rapid.T) {
		object := new(jsondoc.Object)
		for _, value := range rapid.SliceOfN(AnyJSON(2), 1, 5).Draw(t, "values") {
			object.Set(AnyText.Draw(t, "name"), value)
		}
		list := string(jsondoc.Marshal([]any{object}))
		got, note := apply(t, list, shape.View{Fields: object.Names(), Where: jsondoc.Marshal(object)})
		Equal(t, []string{got, note}, []string{list, "where kept 1 of 1 items."})
	})
}

func TestNextPage(t *testing.T) {
	for _, c := range []struct{ link, body, want string }{
		{`<http://a/?p=1>; rel="prev", <http://b/x?p=3&s=a,b#top>; title="a, <b>"; REL="last next"`, `[]`, "p=3&s=a,b"},
		{`</?p=2>;rel=next`, `{"next":"/?p=9"}`, "p=2"},
		{`</?p=2>; rel="next-archive"`, `[{"next":"/?p=9"}]`, ""},
		{"", `{"results":[],"next":"http://a/?p=2"}`, "p=2"},
		{"", `{"_links":{"next":{"href":"?p=2"}}}`, "p=2"},
		{"", `{"next":null,"meta":{"next":"cursor"},"post":{"next":"?p=2"}}`, ""},
		{"", ``, ""},
	} {
		next := shape.NextOf(new(url.URL), []string{c.link}, jsondoc.Raw(c.body))
		query, found := next.Query, next.HasLink
		Equal(t, query, c.want)
		Equal(t, found, c.want != "")
	}
	next := shape.NextOf(new(url.URL), nil, jsondoc.Raw(`{"next":"/page/2/"}`))
	query, found := next.Query, next.HasLink
	Equal(t, found && query == "", true)
}

func TestJoin(t *testing.T) {
	for pages, want := range map[string]string{
		`[1.0] [] [1.0,2]`: `[1.0,1.0,2]`,
		`[] []`:            `[]`,
		`{"r":[1],"next":"a"} {"r":[1],"next":null}`:                           `{"r":[1,1],"next":null}`,
		`{"d":{"r":[1,2],"next":"a"}} {"d":{"r":[3]}} {"d":{}}`:                `{"d":{"r":[1,2,3]}}`,
		`{"cols":[1],"r":[1,2],"also":[5]} {"cols":[1],"r":[3],"also":[6]}`:    `{"cols":[1],"r":[1,2,3],"also":[5,6]}`,
		`{"r":[1,2],"links":{"next":"a"}} {"r":null,"links":{"previous":"b"}}`: `{"r":[1,2],"links":{"previous":"b"}}`,
		`{"a":1} {"a":2}`: "", `[1] {"a":[2]}`: "", `{"r":[1]} {"r":"gone"}`: "", `"a" "b"`: "",
	} {
		var raws []jsondoc.Raw
		for page := range strings.FieldsSeq(pages) {
			raws = append(raws, jsondoc.Raw(page))
		}
		got, ok := shape.Join(raws)
		Equal(t, string(got), want)
		Equal(t, ok, want != "")
	}
}

func FuzzView(f *testing.F) {
	f.Add(paged, "/results", `{"tags":"a"}`, "user.login,labels")
	f.Add(Quote("<ol><li><a href=a><pre>x</table><td>y"), "", `{}`, "")
	f.Fuzz(func(t *testing.T, data, pointer, where, fields string) {
		raw, ok := jsondoc.Compact([]byte(data))
		if !ok {
			raw = jsondoc.Quote([]byte(data))
		}
		wanted, ok := jsondoc.Compact([]byte(where))
		if !ok {
			wanted = nil
		}
		view := shape.View{Pointer: pointer, Where: []byte(wanted), Fields: strings.Split(fields, ","), Markdown: true}
		got, _ := apply(t, string(raw), view)
		Equal(t, json.Valid([]byte(got)), true)
		if joined, ok := shape.Join([]jsondoc.Raw{raw, jsondoc.Raw(got), wanted}); ok {
			Equal(t, json.Valid(joined), true)
		}
	})
}
