package toolgen_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

func reply(contentType, body string) *toolgen.Result {
	return toolgen.FromReply(http.StatusOK, http.Header{"Content-Type": {contentType}}, []byte(body))
}

func TestData(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json", "\ufeff{\"z\": 1.10,\r\n\"a\": \"<\\u00e9>\"}", `{"z":1.10,"a":"<é>"}`},
		{"application/problem+json", `"text"`, `"text"`},
		{"application/json", `{"cut`, `"{\"cut"`},
		{"text/html", `[1, 2]`, `[1,2]`},
		{"text/plain", `42`, `"42"`},
		{"text/plain; charset=ISO-8859-1", "caf\xe9", `"café"`},
		{"application/json; charset=Shift_JIS", "[\"\x93\xfa\x96\x7b\"]", `["日本"]`},
		{"application/yaml", "a: 1", `"a: 1"`},
		{"", "plain", `"plain"`},
		{"application/json", "", ``},
	} {
		Equal(t, string(reply(c.contentType, c.body).Data), c.want)
	}
}

func TestMedia(t *testing.T) {
	for contentType, want := range map[string]string{"image/png": `"type":"image"`,
		"audio/ogg": `"type":"audio"`, "application/pdf": `"type":"resource"`} {
		content, err := json.Marshal(reply(contentType, "\x00\x01\x02").MCP().Content[1])
		Must(t, err)
		Contains(t, content, want, contentType, `"AAEC"`)
	}
	Equal(t, reply("image/png", strings.Repeat("x", 4<<20+1)).Failure.Code, toolgen.TooLarge)
}

func TestOnlyUsefulHeadersAreShown(t *testing.T) {
	header := http.Header{"Link": {"<a>", "<b>"}, "Set-Cookie": {"sid=1"}, "X-Total-Count": {"7"}, "Server": {"x"}}
	Equal(t, string(toolgen.FromReply(204, header, nil).JSON()), `{"status":204,"headers":{"Link":"<a>, <b>","X-Total-Count":"7"}}`)
}

func TestStructuredContentIsLeftOutWhereAHostWouldChangeIt(t *testing.T) {
	for body, kept := range map[string]bool{
		`[9007199254740992,"9007199254740993",0.12345678901234567890]`: true,
		`{"a":[-9007199254740993]}`:                                    false,
		`1e999`:                                                        false,
		strings.Repeat("[", 200) + strings.Repeat("]", 200):            false,
	} {
		result, want := reply("application/json", body).MCP(), ""
		if Contains(t, fmt.Sprint(result.Content[0]), body); kept {
			want = `{"status":200,"data":` + body + "}"
		}
		Equal(t, string(result.RawStructuredContent), want)
	}
}

func TestTheNoteComesBeforeTheData(t *testing.T) {
	r := toolgen.Result{Status: 401, Failure: toolgen.Fail(toolgen.SignedOut, "e"), Data: []byte("1"), Note: "n", URL: "http://u",
		Headers: map[string]string{"Link": "l"}, File: &toolgen.File{Path: "a.pdf", Bytes: 7, Type: "application/pdf"}}
	Equal(t, string(r.JSON()), `{"status":401,"code":"signed_out","error":"e","url":"http://u","note":"n",`+
		`"file":{"path":"a.pdf","bytes":7,"type":"application/pdf"},"data":1,"headers":{"Link":"l"}}`)
}
