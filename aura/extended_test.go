package aura_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// extended writes a manifest whose capabilities are all in x-capabilities.
func extended(caps ...Cap) string {
	return strings.Replace(Manifest("", caps...), `"capabilities":{`, `"capabilities":{},"x-capabilities":{`, 1)
}

// build makes a request with the parameters a and b, the file f and the list of files fs.
func build(t T, route, action, arguments string) (*aura.Request, error) {
	t.Helper()
	m := parse(t, extended(Cap{ID: "it", Route: route, Action: action, Schema: `{"$defs":{"file":{"type":"string","format":"binary"}},
		"properties":{"a":{},"b":{},"f":{"$ref":"#/$defs/file"},"fs":{"anyOf":[{"items":{"$ref":"#/$defs/file"}}]}}}`}))
	if m.LeftOut != nil {
		t.Fatalf("%v", m.LeftOut)
	}
	return m.Capabilities[0].NewRequest(base, json.RawMessage(arguments))
}

var brackets = strings.NewReplacer("%5B", "[", "%5D", "]")

func TestBodies(t *testing.T) {
	const form, plain = "application/x-www-form-urlencoded", "text/plain; charset=utf-8"
	for _, c := range []struct{ action, arguments, want, contentType string }{
		{`"contentType":"application/merge-patch+json"`, `{"a":null}`, `PATCH /p {"a":null}`, "application/merge-patch+json"},
		{`"body":"/a"`, `{"a":[1.0,null],"b":2}`, "PATCH /p?b=2 [1.0,null]", "application/json"},
		{`"body":"/a/in","parameterMapping":{"a":"/a/in"}`, `{"a":{"in":"x"}}`, `PATCH /p "x"`, "application/json"},
		{`"body":"/a","encoding":"json"`, `{}`, "PATCH /p", ""},
		{`"body":"/a","encoding":"raw"`, `{"a":"\"é\""}`, `PATCH /p "é"`, plain},
		{`"body":"/a","encoding":"raw"`, `{"a":""}`, "PATCH /p", plain},
		{`"body":"/a","contentType":"text/markdown"`, `{"a":"# x"}`, "PATCH /p # x", "text/markdown"},
		{`"body":"/f","contentType":"image/*"`, `{"f":{"name":"a.png","base64":"_wA"}}`, "PATCH /p \xff\x00", "image/png"},
		{`"encoding":"json"`, `{"fs":[{"name":"a","text":"t"}]}`, `PATCH /p {"fs":["t"]}`, "application/json"},
		{`"encoding":"form"`, `{"a":["x y",1e2],"b":{"k":null}}`, "PATCH /p a=x%20y&a=100&b=%7B%22k%22%3Anull%7D", form},
		{`"encoding":"form"`, `{}`, "PATCH /p", form},
		{`"encoding":"form","body":"/a","styles":{"k":{"explode":false}}`, `{"a":{"j":true,"k":[1,2]}}`, "PATCH /p j=true&k=1,2", form},
		{`"encoding":"form","styles":{"a":{"style":"deepObject"}}`, `{"a":[{"price":{"id":"p"},"tax":[]},"x"]}`,
			"PATCH /p a[0][price][id]=p&a[0][tax]=&a[1]=x", form},
	} {
		r, err := build(t, "PATCH /p", c.action, c.arguments)
		Must(t, err)
		Equal(t, brackets.Replace(wire(r, nil)), c.want)
		Equal(t, r.Header.Get("Content-Type"), c.contentType)
		Equal(t, r.Body != nil, c.contentType != "")
	}
}

func TestStyles(t *testing.T) {
	const list, object, header = `["x,y",2]`, `{"R":1,"G":"a b"}`, `,"parameterLocation":{"a":"header"}`
	for _, c := range []struct{ template, style, more, value, want string }{
		{"/p", `"style":"form"`, "", list, "/p?a=x%2Cy&a=2"},
		{"/p", `"style":"form"`, "", object, "/p?R=1&G=a%20b"},
		{"/p", `"explode":false`, "", list, "/p?a=x%2Cy,2"},
		{"/p", `"explode":false`, "", object, "/p?a=R,1,G,a%20b"},
		{"/p", `"explode":false`, "", `[]`, "/p"},
		{"/p", `"style":"spaceDelimited"`, "", list, "/p?a=x%2Cy%202"},
		{"/p", `"style":"pipeDelimited"`, "", list, "/p?a=x%2Cy%7C2"},
		{"/p", `"style":"pipeDelimited"`, "", `"x|y"`, "/p?a=x%7Cy"},
		{"/p", `"style":"pipeDelimited","explode":true`, "", list, "/p?a=x%2Cy&a=2"},
		{"/p{?a}", `"style":"deepObject"`, "", `{"in":[1,2],"no":null,"or":{}}`, "/p?a[in][0]=1&a[in][1]=2"},
		{"/p", `"contentType":"application/json"`, "", `[1]`, "/p?a=[1]"},
		{"/p/{a}", `"style":"tabDelimited"`, "", `[1,2]`, "/p/1%092"},
		{"/p/{a}", `"style":"simple"`, "", object, "/p/R,1,G,a%20b"},
		{"/p", `"style":"simple"`, header, object, "/p [A: R,1,G,a b]"},
		{"/p", `"style":"simple","explode":true`, header, object, "/p [A: R=1,G=a b]"},
		{"/p", `"contentType":"application/json"`, header, object, "/p [A: " + object + "]"},
	} {
		got := wire(build(t, "GET "+c.template, `"styles":{"a":{`+c.style+"}}"+c.more, `{"a":`+c.value+"}"))
		Equal(t, brackets.Replace(got), "GET "+c.want)
	}
}

func TestWhatABodyCannotCarryIsRefused(t *testing.T) {
	const deep = `"encoding":"form","styles":{"a":{"style":"deepObject"}}`
	for _, c := range []struct{ action, arguments, want string }{
		{`"encoding":"form"`, `{"a":null}`, "a is or holds a null"},
		{`"encoding":"multipart"`, `{"a":[]}`, "a is empty"},
		{`"encoding":"form","body":"/a"`, `{"a":{"k":null}}`, "a has the field k, which is or holds a null"},
		{`"encoding":"form","body":"/a"`, `{"a":"k=1"}`, "a must be an object"},
		{`"encoding":"multipart","body":"/a"`, `{"a":{"k\r\nX: y":1}}`, "has a name with a line break"},
		{`"encoding":"raw","body":"/a"`, `{"a":null}`, "a must be text or a file"},
		{`"encoding":"form","styles":{"a":{"style":"pipeDelimited"}}`, `{"a":["x|y"]}`, "would read as two"},
		{deep, `{"a":{"k":[null]}}`, "a is or holds a null"},
		{deep, `{"a":{"k][admin":1}}`, "a has a key that is empty or holds a square bracket"},
		{deep, `{"a":{"` + strings.Repeat("k", 1<<20) + `":[` + strings.Repeat("0,", 1000) + "0]}}", "limit of 32 MiB"},
		{`"encoding":"multipart"`, `{"fs":[{"base64":"no good"}]}`, "fs.0 has base64 that cannot be decoded"},
		{`"encoding":"multipart"`, `{"f":{"text":"t","path":"p"}}`, "f has text and path"},
		{`"encoding":"multipart"`, `{"f":{"name":"a\nb","text":"t"}}`, "f has a name with a line break"},
		{`"encoding":"multipart"`, `{"f":{"name":"a"}}`, "f needs one of text, base64 and path"},
		{`"encoding":"json"`, `{"f":{"path":"p"}}`, "f is a file that the site takes as text"},
		{`"encoding":"form"`, `{"f":{"base64":"/w=="}}`, "f is a file that the site takes as text"},
	} {
		_, err := build(t, "POST /p", c.action, c.arguments)
		Contains(t, err, c.want)
	}
}

// parts reads a multipart request as a server would, with "<PATH>" as the content of each file.
func parts(t T, r *aura.Request) (found [][4]string) {
	t.Helper()
	body := r.Body
	for _, f := range slices.Backward(r.Files) {
		body = slices.Insert(body, f.Offset, []byte("<"+f.Path+">")...)
	}
	_, parameters, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	Must(t, err)
	for reader := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]); ; {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return found
		}
		Must(t, err)
		content, err := io.ReadAll(part)
		Must(t, err)
		found = append(found, [4]string{part.FormName(), part.FileName(), part.Header.Get("Content-Type"), string(content)})
	}
}

func TestMultipart(t *testing.T) {
	r, err := build(t, "POST /p", `"encoding":"multipart","styles":{"f":{"contentType":"text/csv"}}`, `{"a":[1,{"k":2}],"b":"é",
		"f":{"name":"\"한\".txt","text":""},"fs":[{"path":"in/a.png"},{"base64":"/wA="},{"path":"b","name":"c.pdf"}]}`)
	Must(t, err)
	Equal(t, parts(t, r), [][4]string{
		{"a", "", "", "1"}, {"a", "", "application/json", `{"k":2}`}, {"b", "", "", "é"}, {"f", `"한".txt`, "text/csv", ""},
		{"fs", "a.png", "image/png", "<in/a.png>"}, {"fs", "fs", "application/octet-stream", "\xff\x00"},
		{"fs", "c.pdf", "application/pdf", "<b>"},
	})
}

func TestARawFileIsLeftToTheSender(t *testing.T) {
	r, err := build(t, "PUT /p", `"body":"/f","contentType":"application/x-tar"`, `{"f":{"path":"../a.tar"}}`)
	Must(t, err)
	Equal(t, r.Body, []byte{})
	Equal(t, r.Files, []aura.File{{Path: "../a.tar"}})
}

func TestAnyFormArrivesAsItWasSent(t *testing.T) {
	name := AnyText.Filter(func(s string) bool {
		return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r == 0x7f })
	})
	Property(t, func(t *rapid.T) {
		sent := url.Values(rapid.MapOfN(name, rapid.SliceOfN(AnyText, 1, 3), 1, 3).Draw(t, "fields"))
		arguments, _ := json.Marshal(map[string]url.Values{"a": sent})
		for _, encoding := range []string{"form", "multipart"} {
			r, err := build(t, "POST /p", fmt.Sprintf(`"encoding":%q,"body":"/a"`, encoding), string(arguments))
			Must(t, err)
			received := &http.Request{Method: r.Method, URL: r.URL, Header: r.Header, Body: io.NopCloser(bytes.NewReader(r.Body))}
			_ = received.ParseMultipartForm(1 << 20) // it reads a plain form too, and then says that it was one
			Equal(t, received.PostForm, sent)
		}
	})
}

func TestAMergePatchMayRemoveWhatIsOptional(t *testing.T) {
	const schema = `{"required":["v"],"properties":{"id":{"type":"string"},"v":{"type":"integer"},
		"home":{"type":"object","properties":{"city":{"type":"string"}}}}}`
	for action, want := range map[string]string{
		``:                `"id":{"type":"string"},"v":{"type":"integer"},"home":{"type":["object","null"]`,
		`,"body":"/home"`: `"home":{"type":"object"`,
	} {
		m := parse(t, extended(Cap{ID: "it", Route: "PATCH /p/{id}", Schema: schema,
			Action: `"contentType":"application/merge-patch+json"` + action}))
		Contains(t, string(m.Capabilities[0].Parameters), want, `"city":{"type":["string","null"]`)
	}
}

func TestAMergePatchMayRemoveThroughReferencesAndFromDictionaries(t *testing.T) {
	m := parse(t, extended(Cap{ID: "it", Route: "PATCH /p", Action: `"contentType":"application/merge-patch+json"`,
		Schema: `{"allOf":[{"$ref":"#/$defs/p"}],"$defs":{"p":{"properties":{"title":{"type":"string"},"parent":{"$ref":"#/$defs/p"},
		"labels":{"additionalProperties":{"type":"integer"}},"tags":{"items":{"properties":{"on":{"type":"boolean"}}}}}}}}`}))
	Contains(t, string(m.Capabilities[0].Parameters), `["string","null"]`, `["integer","null"]`, `"on":{"type":"boolean"}`)
}

func TestFixedHeaders(t *testing.T) {
	r, err := build(t, "GET /p",
		`"headers":{"accept":"text/csv","a":"fixed","b":"fixed"},"parameterLocation":{"a":"header"}`, `{"a":"given"}`)
	Must(t, err)
	Equal(t, r.Header, http.Header{"Accept": {"text/csv"}, "A": {"given"}, "B": {"fixed"}})
}

func TestAnExtendedActionThatCannotWorkIsLeftOut(t *testing.T) {
	for action, reason := range map[string]string{
		`"encoding":"xml"`:           `encoding "xml" is not supported`,
		`"encoding":"raw"`:           `a raw body needs "body"`,
		`"body":7`:                   `"body" is not a string`,
		`"body":"a"`:                 "not a JSON Pointer",
		`"body":"/a","method":"GET"`: "a GET has none",
		`"body":"/a","parameterLocation":{"b":"body"}`:    `"body" names all of it`,
		`"body":"/a","contentType":"markdown"`:            "not a media type",
		`"encoding":"multipart","contentType":"text/csv"`: "not a type for a multipart body",
		`"styles":{"a":{"style":"matrix"}}`:               `style "matrix" is not supported`,
		`"styles":{"id":{"style":"deepObject"}}`:          "cannot take the style deepObject",
		`"headers":{"Host":"x"}`:                          "cannot be fixed",
		`"headers":{"authorization":"x"}`:                 "cannot be fixed",
		`"headers":{"A":"x\r\nB: y"}`:                     "cannot be sent",
	} {
		Contains(t, parse(t, extended(Cap{ID: "it", Route: "POST /p/{id}", Strings: "id a b", Action: action})).LeftOut, reason)
	}
}

func TestSendToken(t *testing.T) {
	for spec, want := range map[string]string{
		`{"header":"Authorization","prefix":"Token"}`: "/p [Authorization: Token s/t]",
		`{"header":"A","prefix":"Token token="}`:      "/p [A: Token token=s/t]",
		`{"header":"X-Api-Key"}`:                      "/p [X-Api-Key: s/t]",
		`{"query":"api key"}`:                         "/p?api%20key=s%2Ft",
		`{"cookie":"sid"}`:                            "/p [Cookie: sid=s/t]",
		`{"header":"A","query":"b"}`:                  "/p [Authorization: Bearer s/t]",
		`{"cookie":"a=b;"}`:                           "/p [Authorization: Bearer s/t]",
		`null`:                                        "/p [Authorization: Bearer s/t]",
	} {
		m := parse(t, `{"x-send-token":`+spec+","+Manifest("", Cap{ID: "it", Route: "GET /p"})[1:])
		for _, authorize := range []func(*aura.Request, string){m.Capabilities[0].Authorize, m.SendToken.Authorize} {
			r, err := m.Capabilities[0].NewRequest(base, json.RawMessage("{}"))
			Must(t, err)
			authorize(r, "s/t")
			Equal(t, wire(r, nil), "GET "+want)
		}
	}
}
