package aura_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

var base = &url.URL{Scheme: "https", Host: "site.example"}

func capability(t T, c Cap) *aura.Capability {
	t.Helper()
	c.ID = "it"
	m := parse(t, Manifest("", c))
	if m.LeftOut != nil {
		t.Fatalf("%v", m.LeftOut)
	}
	return m.Capabilities[0]
}

// wire writes a request on one line, without what every request has.
func wire(r *aura.Request, err error) string {
	if err != nil {
		return err.Error()
	}
	line := r.Method + " " + strings.TrimPrefix(r.URL.String(), base.String())
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if name != "Accept" && name != "Content-Type" {
			line += fmt.Sprintf(" [%s: %s]", name, r.Header.Get(name))
		}
	}
	return strings.TrimSpace(line + " " + string(r.Body))
}

func TestEachValueIsPlacedOnce(t *testing.T) {
	for _, c := range []struct{ name, route, action, arguments, want string }{
		{"the template, then the body", "PUT /p/{a}", "", `{"a":"1","b":"x"}`, `PUT /p/1 {"b":"x"}`},
		{"the query for a DELETE", "DELETE /p/{a}", "", `{"a":"1","b":"x"}`, "DELETE /p/1?b=x"},
		{"beside the template's own query", "GET /p?v=2{&a}", "", `{"a":"1","b":"x y"}`, "GET /p?v=2&a=1&b=x%20y"},
		{"by encoding", "POST /p", `"encoding":"query"`, `{"a":"1"}`, "POST /p?a=1"},
		{"a body on DELETE", "DELETE /p", `"encoding":"json"`, `{"a":"1"}`, `DELETE /p {"a":"1"}`},
		{"never a body on GET", "GET /p", `"encoding":"json"`, `{"a":"1"}`, "GET /p?a=1"},
		{"an empty body", "POST /p", `"encoding":"json"`, `{}`, "POST /p {}"},
		{"no body", "POST /p", "", `{}`, "POST /p"},
		{"by location", "POST /p", `"parameterLocation":{"a":"header","b":"query"}`, `{"a":["x",2],"b":true}`, "POST /p?b=true [A: x,2]"},
		{"by mapping", "POST /p", `"parameterMapping":{"first":"/a/0/k~1l","absent":"/a/1"}`,
			`{"a":[{"k/l":null}],"b":"unmapped"}`, `POST /p {"first":null}`},
		{"a list repeats its key", "GET /p", "", `{"a":["x","y,z"],"b":[]}`, "GET /p?a=x&a=y%2Cz"},
		{"digits", "POST /p/{a}", "", `{"a":1.5e21,"b":9007199254740993.10}`, `POST /p/1500000000000000000000 {"b":9007199254740993.10}`},
		{"an absolute template", "GET https://api.example/p", "", `{}`, "GET https://api.example/p"},
		{"no value makes a host", "GET {+a}", "", `{"a":"//other.example/p"}`, "GET //other.example/p"},

		{"a missing path variable", "DELETE /p{/a}", "", `{}`, "a is required, as it is part of the URL's path"},
		{"an empty one", "GET /p/{x}", `"parameterMapping":{"x":"/a"}`, `{"a":""}`, "a must not be empty, as it is part of the URL's path"},
		{"a dot segment", "GET /p/{a}", "", `{"a":".."}`, `a must not put a ".." segment in the URL's path`},
		{"an encoded one", "GET /p/{+a}", "", `{"a":"x/%2e%2E/y"}`, `a must not put a ".." segment in the URL's path`},
		{"user info", "GET https://site.example{+a}", "", `{"a":"@other.example"}`, "the arguments do not make a valid URL"},
		{"a line break", "GET /p", `"parameterLocation":{"a":"header"}`, `{"a":"x\r\nB: y"}`,
			"a goes in the header a, which cannot hold a line break or control character"},
		{"the session's header", "GET /p", `"parameterMapping":{"cookie":"/a"},"parameterLocation":{"cookie":"header"}`,
			`{"a":"x"}`, "a would set the header cookie, which no argument may; leave it out"},
		{"a key that repeats a parameter", "GET /p{?a*,b}", "", `{"a":{"b":1}}`, "a has the key b, which must be given as the argument b"},
		{"nesting", "GET /p", "", `{"a":[["x"]]}`, "a is nested, and a URL or a header can carry only flat values"},
		{"a huge exponent", "GET /p", "", `{"a":1e1000000}`, "a has an exponent past the limit of ±400"},
	} {
		t.Run(c.name, func(t *testing.T) {
			Equal(t, wire(capability(t, Cap{Route: c.route, Strings: "a b", Action: c.action}).NewRequest(base,
				json.RawMessage(c.arguments))), c.want)
		})
	}
}

func TestOnlyAPathVariableTakesItsDefault(t *testing.T) {
	c := capability(t, Cap{Route: "GET /{lang}/p{?page}", Schema: `{"properties":{"lang":{"default":"en"},"page":{"default":1}}}`})
	Equal(t, wire(c.NewRequest(base.JoinPath("shop"), json.RawMessage("{}"))), "GET /shop/en/p")
}

// Each of these is something that the template library gets wrong by itself.
func TestTemplates(t *testing.T) {
	for _, c := range []struct{ template, value, want string }{
		{"/{x}", `"é한😀"`, "/%C3%A9%ED%95%9C%F0%9F%98%80"},
		{"/{x}", `"\u2e2e\u2f2f"`, "/%E2%B8%AE%E2%BC%AF"},
		{"/{x}", `"a\u0000\ufffd"`, "/a%00%EF%BF%BD"},
		{"/{x:2}", `"한글날"`, "/%ED%95%9C%EA%B8%80"},
		{"/{+x}", `"a/%2F%zz#b"`, "/a/%2F%25zz%23b"},
		{"/p{?x*}", `{"a&b=c #":"d"}`, "/p?a%26b%3Dc%20%23=d"},
		{"/p{.x*}", `{"k":"v"}`, "/p.k=v"},
		{"/p{?x}", `["a","b"]`, "/p?x=a,b"},
		{"/p{?x*}", `["a","b"]`, "/p?x=a&x=b"},
		{"/p{;x}", `""`, "/p;x"},
		{"/café/{post-id}{?post-id}", `"7"`, "/caf%C3%A9/7?post-id=7"},
		{"/p?a=1{?x}", `"2"`, "/p?a=1&x=2"},
	} {
		it := capability(t, Cap{Route: "GET " + c.template, Strings: "v", Action: `"parameterMapping":{"` +
			map[bool]string{true: "post-id", false: "x"}[strings.Contains(c.template, "post-id")] + `":"/v"}`})
		Equal(t, wire(it.NewRequest(base, json.RawMessage(`{"v":`+c.value+"}"))), "GET "+c.want)
	}
}

func TestAReservedValueKeepsOnlyTheSyntaxOfItsPlace(t *testing.T) {
	for _, c := range []struct{ route, value, want string }{
		{"DELETE /f/{+a}", "notes?.txt", "DELETE /f/notes%3F.txt"},
		{"DELETE /f/{+a}", "d/a%2520b%#c;v=1", "DELETE /f/d/a%2520b%25%23c%3Bv=1"},
		{"GET /f/{+a}", "a%20b?", "GET /f/a%20b%3F"},
		{"GET https://site.example{+a}", "/next?page=%32", "GET /next?page=%32"},
		{"GET https://site.example{+a}/lock", "/x?", "GET /x%3F/lock"},
		{"DELETE {+a}", "/a%20b", "DELETE /a%20b"},
		{"DELETE /f/{+a}/lock", "x?", "DELETE /f/x%3F/lock"},
		{"DELETE https://site.example{+a}", "/x?y", "DELETE /x%3Fy"},
		{"GET /f/{+a}", "me@x:1/..a/", "GET /f/me@x:1/..a/"},
		{"GET /f?q={+a}", "a/b&admin=1+%41", "GET /f?q=a/b%26admin=1%2B%41"},
		{"GET /f?{+a}", "x=1&y=%20", "GET /f?x=1&y=%20"},
		{"GET {+a}", "/next?page=%32", "GET /next?page=%32"},
		{"GET {+a}/lock", "/x?", "GET /x%3F/lock"},
		{"DELETE {+a}", "/notes?.txt", "DELETE /notes%3F.txt"},

		{"DELETE /f/{+a}", "a%20b", "a has %20, which could name two different paths"},
		{"DELETE /f/{+a}", "/", "a must not be only slashes"},
		{"DELETE /f/{+a}", "x/..%2Fy", `a must not put a ".." segment`},
		{"DELETE /f/{+a}", `x\..\y`, `a must not put a ".." segment`},
		{"DELETE /f/{+a}", "..;/y", `a must not put a ".." segment`},
		{"DELETE /f/.{+a}", "./y", `a must not put a "." segment`},
	} {
		got := wire(capability(t, Cap{Route: c.route, Strings: "a"}).NewRequest(base, json.RawMessage(`{"a":`+Quote(c.value)+"}")))
		got, _, _ = strings.Cut(strings.TrimSuffix(got, " in the URL's path"), ", as it")
		got, _, _ = strings.Cut(got, "; write")
		Equal(t, got, c.want)
	}
}

func TestANullIsLeftOutOnlyWhereItCannotClearAField(t *testing.T) {
	for route, want := range map[string]string{
		"DELETE /p{?a,b}": "DELETE /p?b=x", "POST /p{?a}": `POST /p {"b":"x"}`,
		"POST /p{?a,b}": "a is or holds a null", "PUT /p{?a}": "a is or holds a null",
	} {
		c := capability(t, Cap{Route: route, Schema: `{"properties":{"a":{},"b":{}}}`})
		Contains(t, wire(c.NewRequest(base, json.RawMessage(`{"a":null,"b":"x"}`))), want)
	}
}

func TestAnyPathNamesItself(t *testing.T) {
	c := capability(t, Cap{Route: "DELETE /files/{+path}", Strings: "path"})
	pieces := rapid.SliceOfN(rapid.SampledFrom(strings.Fields(`a é / / ? # % %2e %2F %41 . ; \ & = + [ ]`)), 1, 8)
	Property(t, func(t *rapid.T) {
		path := "x" + strings.Join(pieces.Draw(t, "pieces"), "")
		r, err := c.NewRequest(base, json.RawMessage(`{"path":`+Quote(path)+"}"))
		if err != nil {
			Contains(t, err, " path")
			return
		}
		received, err := url.ParseRequestURI(r.URL.RequestURI())
		Must(t, err)
		Equal(t, []string{received.Path, received.RawQuery}, []string{"/files/" + path, ""})
	})
}

func TestAWriteLeavesNothingOutSilently(t *testing.T) {
	for _, c := range []struct{ template, action, arguments, want string }{
		{"/p{?a}", "", `{"a":null}`, "a is or holds a null"},
		{"/p{?a*}", "", `{"a":{"k":null}}`, "a is or holds a null"},
		{"/p{?a}", "", `{"a":[]}`, "a is empty"},
		{"/p", `"encoding":"query"`, `{"a":null}`, "a is or holds a null"},
		{"/p", `"encoding":"query"`, `{"a":["x",null]}`, "a is or holds a null"},
		{"/p", `"encoding":"query"`, `{"a":[]}`, "a is empty"},
		{"/p", `"parameterLocation":{"a":"header"}`, `{"a":null}`, "a is or holds a null"},
		{"/p", `"parameterMapping":{"city":"/a/home/city"}`, `{"a":null}`, "a.home.city is inside a null"},
	} {
		send := func(method string) string {
			it := capability(t, Cap{Route: method + " " + c.template, Strings: "a", Action: c.action})
			return wire(it.NewRequest(base, json.RawMessage(c.arguments)))
		}
		Contains(t, send("PUT"), c.want)
		Contains(t, send("GET"), "GET /p")
	}
}

func TestDictionary(t *testing.T) {
	const open = `{"properties":{"id":{},"name":{}},"additionalProperties":{"type":"string"}}`
	c := capability(t, Cap{Route: "PUT /p/{id}", Schema: open, Action: `"parameterMapping":{"id":"/id","title":"/name"}`})
	Equal(t, wire(c.NewRequest(base, json.RawMessage(`{"size":"L","id":1,"name":"n","a/b":null}`))),
		`PUT /p/1 {"title":"n","size":"L","a/b":null}`)
	Equal(t, wire(c.NewRequest(base, json.RawMessage(`{"id":1,"title":"x"}`))), "title must be given as name")

	for it, want := range map[Cap]bool{
		{Route: "POST /p", Schema: `{"patternProperties":{"^x-":{}}}`}:  true,
		{Route: "POST /p", Schema: `{"additionalProperties":true}`}:     true,
		{Route: "DELETE /p", Schema: open, Action: `"encoding":"json"`}: true,
		{Route: "POST /p", Schema: `{"additionalProperties":false}`}:    false,
		{Route: "POST /p", Schema: `{"type":"object"}`}:                 false,
		{Route: "POST /p", Schema: open, Action: `"encoding":"query"`}:  false,
		{Route: "GET /p", Schema: open}:                                 false,
	} {
		Equal(t, capability(t, it).Dictionary, want)
	}
}

func TestAnyTextArrivesAsItWasSent(t *testing.T) {
	type texts struct{ Path, Template, Query, Header, Body string }
	site := NewSite(t, "")
	site.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var got texts
		_ = json.NewDecoder(r.Body).Decode(&got)
		got.Path, _ = url.PathUnescape(strings.Split(r.URL.EscapedPath(), "/")[2])
		got.Template, got.Query, got.Header = r.URL.Query().Get("Template"), r.URL.Query().Get("Query"), r.Header.Get("Header")
		_ = json.NewEncoder(w).Encode(got)
	})
	c := capability(t, Cap{Route: "POST /in/{Path}/end{?Template}", Strings: "Path Template Query Header Body",
		Action: `"parameterLocation":{"Query":"query","Header":"header"}`})
	to, _ := url.Parse(site.URL)
	segment := AnyText.Filter(func(s string) bool { return s != "" && s != "." && s != ".." })
	line := rapid.Map(AnyText, func(s string) string { // as much as HTTP lets a header hold
		return strings.Trim(strings.Map(func(r rune) rune { return max(' ', r) }, strings.ReplaceAll(s, "\x7f", "")), " ")
	})
	Property(t, func(t *rapid.T) {
		sent := texts{segment.Draw(t, "path"), AnyText.Draw(t, "template"),
			AnyText.Draw(t, "query"), line.Draw(t, "header"), AnyText.Draw(t, "body")}
		arguments, _ := json.Marshal(sent)
		r, err := c.NewRequest(to, arguments)
		Must(t, err)
		response, err := site.Client().Do(&http.Request{Method: r.Method, URL: r.URL,
			Header: r.Header, Body: io.NopCloser(bytes.NewReader(r.Body))})
		Must(t, err)
		defer func() { _ = response.Body.Close() }()
		var got texts
		Must(t, json.NewDecoder(response.Body).Decode(&got))
		Equal(t, got, sent)
	})
}

func FuzzRequest(f *testing.F) {
	f.Add("/p/{a}{?b*}", `{"a":"é/..","b":{"k&":1e3},"h":"x"}`)
	f.Add("{+a}{/b:2}{#h}", `{"a":"//other.example","b":"한글"}`)
	f.Add("/p", `{"c":{"k":[1,{"e":[]}]},"d":["x","y"],"f":{"name":"n","text":"t"}}`)
	f.Fuzz(func(t *testing.T, template, arguments string) {
		m := parse(t, extended(Cap{ID: "it", Route: "PUT /" + template,
			Schema: `{"properties":{"a":{},"b":{},"c":{},"d":{},"h":{},"f":{"format":"binary"}}}`,
			Action: `"parameterLocation":{"h":"header","c":"query","d":"query"},` +
				`"styles":{"c":{"style":"deepObject"},"d":{"style":"pipeDelimited"}}`}))
		if m.LeftOut != nil {
			return
		}
		r, err := m.Capabilities[0].NewRequest(base, json.RawMessage(arguments))
		if err != nil {
			return
		}
		Equal(t, r.URL.Scheme+"://"+r.URL.Host, base.String())
		Lacks(t, r.URL.EscapedPath()+"/", "/../", "/./")
		Lacks(t, r.URL.RequestURI(), " ", "\r", "\n", "#")
		Lacks(t, r.Header.Get("H"), "\r", "\n")
		Equal(t, r.Body == nil || json.Valid(r.Body), true)
	})
}
