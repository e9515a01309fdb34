package har_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/har"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const site = "https://site.test"

// call makes the entry of a script's call. line is "METHOD /path", and headers are names and values.
func call(line, body, reply string, headers ...string) har.Entry {
	method, path, _ := strings.Cut(line, " ")
	e := har.Entry{
		Kind: "xhr", Method: method, URL: site + path, Body: body, Status: 200, Reply: reply,
		Header: http.Header{"Content-Type": {"application/json"}}, ReplyHeader: http.Header{"Content-Type": {"application/json"}},
	}
	if body != "" && !json.Valid([]byte(body)) {
		e.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(headers); i += 2 {
		e.Header.Set(headers[i], headers[i+1])
	}
	return e
}

type learnt struct {
	*conversion.Result
	t T
}

func learn(t T, entries ...har.Entry) learnt {
	visit := har.NewVisit(nil)
	for _, e := range entries {
		visit.Add(e)
	}
	result, err := visit.Convert(conversion.Options{})
	Must(t, err)
	report, err := aura.Validate(result.Manifest, aura.ValidateOptions{})
	Must(t, err)
	Equal(t, fmt.Sprint(report.Errors), "[]")
	return learnt{result, t}
}

func (l learnt) at(pointer string) string {
	found, _ := jsondoc.Raw(l.Manifest).Find(pointer)
	return found.Text()
}

// calls lists each capability's id, effect and template.
func (l learnt) calls() (lines []string) {
	for id, value := range jsondoc.ParseObject(l.Manifest).Object("x-capabilities").All() {
		entry := jsondoc.AsObject(value)
		lines = append(lines, id+" "+entry.Text("effect")+" "+entry.Object("action").Text("urlTemplate"))
	}
	return lines
}

func (l learnt) send(id, arguments string) string {
	manifest, err := aura.Parse(l.Manifest, nil)
	Must(l.t, err)
	for _, c := range manifest.Capabilities {
		if c.ID == id {
			r, err := c.NewRequest(&url.URL{Scheme: "https", Host: "site.test"}, []byte(arguments))
			Must(l.t, err)
			return fmt.Sprintf("%s %s %s", r.Method, r.URL.RequestURI(), r.Body)
		}
	}
	return "no " + id
}

func TestWhatBecomesACapability(t *testing.T) {
	failed, far := call("GET /api/broken", "", ""), call("GET /api/x", "", "")
	failed.Status = 500
	far.URL = "https://far.test/collect"
	l := learn(t,
		call("GET /api/v2/beds?_=1767225600123&sun=yes", "", `[{"slug":"south-wall","kind":"plants"}]`),
		call("GET /api/v2/beds/south-wall/plants", "", ""), call("DELETE /api/v2/plants/4711.json", "", ""),
		call("GET /api/v2/plants/7/remove", "", ""), call("GET /ajax?do=toggle", "", ""),
		call("POST /rpc", `[{"jsonrpc":"2.0","id":4,"method":"bed.list"},{"jsonrpc":"2.0","id":5,"method":"list.clear"}]`, ""),
		call("GET /app.js", "", ""), call("GET /locales/en.json", "", ""), call("POST /save", "csrf_token=a&b=c", ""), failed, far)
	Equal(t, l.calls(), []string{
		"get_beds read /api/v2/beds", "get_beds_plants read /api/v2/beds/{bed_id}/plants",
		"delete_plants destructive /api/v2/plants/{plant_id}.json", "get_plants_remove destructive /api/v2/plants/{plant_id}/remove",
		"toggle destructive /ajax", "bed.list read /rpc", "list.clear destructive /rpc",
	})
	Equal(t, l.at("/x-capabilities/get_beds/parameters/properties"), `{"sun":{"type":"string"}}`)
	Contains(t, fmt.Sprint(l.Notes), "1 for assets", "1 for translations", "1 that failed", "1 to another origin", "--browse can send")
}

func TestWhatOnlyLooksLikeAReadAsks(t *testing.T) {
	l := learn(t, call("POST /monitors", `{"method":"GET"}`, ""), call("POST /rpc", `{"method":"clear_list"}`, ""),
		call("GET /q?mode=pause", "", ""), call("POST /search", `{"query":"{a}","page":2}`, ""), call("POST /empty", `[]`, ""),
		call("POST /gql", `{"query":"{ user { a } }"}`, ""), call("POST /gql", `{"query":"mutation { user { a } }"}`, ""))
	Equal(t, l.calls(), []string{
		"post_monitors destructive /monitors", "clear_list destructive /rpc", "get_q destructive /q", "post_search destructive /search",
		"post_empty destructive /empty", "user read /gql", "user_2 destructive /gql",
	})
}

func TestASignInKeepsOnlyWhatThePageSupplies(t *testing.T) {
	l := learn(t, call("POST /oauth/token", "password=hers&username=ann&client_id=web&scope=&client_ip=hers", ""))
	Equal(t, l.at("/x-capabilities/login/parameters"), `{"type":"object","properties":{"username":{"type":"string"},`+
		`"client_id":{"const":"web"},"scope":{"const":""},"client_ip":{"type":"string"},"password":{"type":"string"}},`+
		`"required":["username","client_id","scope","password"]}`)
}

func TestAGraphQLDocumentIsSentWithNewValues(t *testing.T) {
	l := learn(t, call("POST /gql?lang=en",
		`{"query":"query Find($n: Int) { plants(first: $n, where: {name: \"rue\", bedId: \"4\", light: SUN}) { id } }",
		"variables":{}}`, ""))
	Equal(t, l.calls(), []string{"Find read /gql"})
	Equal(t, l.send("Find", `{"name":"sage","bedId":"9","lang":"de","n":2}`),
		`POST /gql?lang=de {"query":"query Find ($n: Int, $name: String!, `+
			`$bedId: ID!) { plants(first: $n, where: {name:$name,bedId:$bedId,light:SUN}) { id } }",`+
			`"variables":{"name":"sage","bedId":"9","n":2}}`)
}

func TestHeadersAndFailuresAreTracedToTheirSources(t *testing.T) {
	refused := call("POST /rpc", `{"method":"bed-get"}`, "")
	refused.Status = 409
	refused.ReplyHeader.Set("X-Visit", "handed-out-by-the-site")
	l := learn(t, call("GET /start", "", `{"jwt":"given-in-a-reply"}`), refused,
		call("POST /rpc", `{"method":"bed-get","fields":["size","hers"]}`, `{"result":"success","size":1}`,
			"X-Visit", "handed-out-by-the-site",
			"Cookie", "guard=echo%3Dof-a-cookie", "X-Guard", "echo=of-a-cookie", "X-Access", "given-in-a-reply", "X-Api-Version", "2"))
	Equal(t, l.at("/x-csrf"), `{"cookie":"guard","header":"X-Guard","reply_header":"X-Visit"}`)
	Equal(t, l.at("/x-send-token"), `{"header":"X-Access"}`)
	Equal(t, l.at("/x-capabilities/bed-get/action/headers"), `{"X-Api-Version":"2"}`)
	Equal(t, l.at("/x-capabilities/bed-get/fails/0"), `{"at":"/result","unless":"success"}`)
	Equal(t, l.at("/x-capabilities/bed-get/parameters/properties/fields/description"), "Such as size")
}

func TestNoPlantedValueIsKept(t *testing.T) {
	Property(t, func(t *rapid.T) {
		planted := rapid.Custom(func(t *rapid.T) string { return "planted" + AnyText.Draw(t, "rest") })
		key := rapid.SampledFrom([]string{"planted@site.test", "planted 2", "planted-20261227"})
		var entries []har.Entry
		for range rapid.IntRange(1, 5).Draw(t, "calls") {
			value, name := planted.Draw(t, "value"), rapid.StringMatching(`planted[a-z-]{0,8}`).Draw(t, "name")
			quoted, escaped := Quote(value), url.QueryEscape(value)
			body := rapid.SampledFrom([]string{
				`{"title":` + quoted + `,"tags":[` + quoted + `],"roles":{` + Quote(key.Draw(t, "key")) + `:1,"` + name + `":2}}`,
				`[` + quoted + `]`, "text=" + escaped, `{"user":` + quoted + `,"password":` + quoted + `,"note":` + quoted + `}`,
				`{"query":` + Quote(`query Q($a: String = "planted") @at(x: "planted") `+
					`{ f(a: $a, b: {c: ["planted"]}) @on(x: "planted") } # planted`) + `}`,
			}).Draw(t, "body")
			id := url.PathEscape(key.Draw(t, "id"))
			path := rapid.SampledFrom([]string{"/api/login", "/api/people/" + name, "/api/notes/" + id}).Draw(t, "path")
			entries = append(entries, call("GET /api/people", "", `[{"name":"`+name+`"}]`),
				call("POST "+path+"?q="+escaped, body, `{"status":`+quoted+`}`,
					"Authorization", "Bearer planted-0123456789", "X-Own", name))
		}
		l := learn(t, entries...)
		Lacks(t, string(l.Manifest)+fmt.Sprint(l.Notes), "planted")
	})
}

func TestALaterVisitKeepsThePersonsEdits(t *testing.T) {
	edited := bytes.ReplaceAll(learn(t, call("GET /api/beds/1", "", "")).Manifest, []byte("get_beds"), []byte("my_bed"))
	merged, err := har.Merge(edited, learn(t, call("GET /api/beds/2", "", ""), call("GET /api/tools", "", "")).Manifest)
	Must(t, err)
	Equal(t, learnt{&conversion.Result{Manifest: merged}, t}.calls(),
		[]string{"my_bed read /api/beds/{bed_id}", "get_tools read /api/tools"})
}

// saved has a page and a form, as a browser that keeps no kind of request and no text of a form saves them.
const saved = `{"log": {"version": "1.2", "entries": [
{"request": {"method": "GET", "url": "https://site.test/"}, "response": {"status": 200, "content": {"mimeType": "text/html"}}},
{"request": {"method": "POST", "url": "https://site.test/notes", "postData": {"mimeType": "application/x-www-form-urlencoded",
 "params": [{"name": "text", "value": "hers"}]}}, "response": {"status": 204, "content": {}}}`

func TestARecordingAsBrowsersSaveIt(t *testing.T) {
	whole := saved + "]}}"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(whole)
	for _, file := range []string{whole, "\ufeff" + whole, wide} {
		Equal(t, har.Claims([]byte(file)), true)
		visit, err := har.Read(strings.NewReader(file))
		Must(t, err)
		result, err := visit.Convert(conversion.Options{})
		Must(t, err)
		Equal(t, learnt{result, t}.send("post_notes", `{"text":"a b"}`), "POST /notes text=a%20b")
		Contains(t, fmt.Sprint(result.Notes), "Chrome leaves out")
	}
	for file, want := range map[string]string{
		saved[:200]: "cut short", `{"log": {"entries": [{"request": "hers"}]}}`: "not a HAR recording",
	} {
		_, err := har.Read(strings.NewReader(file))
		Contains(t, fmt.Sprint(err), want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(saved + "]}}"))
	f.Add([]byte(saved + `,{"request":{"method":"POST","url":"https://site.test/a/1;b","postData":{"mimeType":"application/json",` +
		`"text":"[{\"operationName\":\"A\",\"query\":\"query A{a(b:1)}\"}]"}},"response":{"status":200}}]}}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		visit, err := har.Read(bytes.NewReader(file))
		if err != nil {
			return
		}
		if result, err := visit.Convert(conversion.Options{}); err == nil {
			_, err = aura.Parse(result.Manifest, nil)
			Must(t, err)
		}
	})
}

// BenchmarkRead streams 200 MB, half of it scripts and half of it replies of the API.
func BenchmarkRead(b *testing.B) {
	entry := func(path, mimeType, text string) string {
		return fmt.Sprintf(`,{"request":{"method":"GET","url":"%s"},"response":{"status":200,"content":{"mimeType":"%s","text":%s}}}`,
			site+path, mimeType, Quote(text))
	}
	pair := entry("/app.js", "text/javascript", strings.Repeat("var a = 1;", 10_000)) +
		entry("/api/notes", "application/json", "["+strings.Repeat(`{"id":7,"name":"A note of mine","done":false},`, 1800)+"0]")
	b.SetBytes(200e6)
	PeakMemory(b, func() {
		parts := []io.Reader{strings.NewReader(saved)}
		for range 200_000_000 / len(pair) {
			parts = append(parts, strings.NewReader(pair))
		}
		_, err := har.Read(io.MultiReader(append(parts, strings.NewReader("]}}"))...))
		Must(b, err)
	})
}

func TestAMultipartBodyAsEachBrowserSavesIt(t *testing.T) {
	const contentType = "multipart/form-data; boundary=b1"
	const parts = "--b1\r\nContent-Disposition: form-data; name=\"title\"\r\n\r\nMine\r\n--b1--\r\n"
	for _, body := range []string{parts, "Content-Type: " + contentType + "\r\nContent-Length: 70\r\n\r\n" + parts, "title=Mine"} {
		got := learn(t, call("POST /notes", body, "{}", "Content-Type", contentType))
		Equal(t, got.at("/x-capabilities/post_notes/parameters/properties"), `{"title":{"type":"string"}}`)
	}
}
