package toolgen_test

import (
	"encoding/base64"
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
		{"text/html", "<meta charset=euc-kr>\xc7\xd1", `"<meta charset=euc-kr>한"`},
		{"text/html", strings.Repeat("a", 2000) + "é", `"` + strings.Repeat("a", 2000) + `é"`},
		{"text/html; charset=utf-8", "<meta charset=euc-kr>한", `"<meta charset=euc-kr>한"`},
		{"text/plain", "<meta charset=euc-kr>한", `"<meta charset=euc-kr>한"`},
		{"application/rss+xml", "<?xml version='1.0' encoding='EUC-KR'?>\xc7\xd1", `"<?xml version='1.0' encoding='EUC-KR'?>한"`},
		{"text/xml", "<?xml version='1.0' encoding='utf-16'?>한", `"<?xml version='1.0' encoding='utf-16'?>한"`},
		{"text/csv", "\xff\xfea\x00\x5c\xd5", `"a한"`},
		{"application/json; charset=latin1", "\xfe\xff\x00[\x001\x00]", `[1]`},
		{"text/plain; charset=unheard-of", "é\xff", "\"é\ufffd\""},
		{"image/png", "<!doctype html>Gone", `"<!doctype html>Gone"`},
		{"application/yaml", "a: 1", `"a: 1"`},
		{"", "plain", `"plain"`},
		{"application/json", "", ``},
	} {
		Equal(t, string(reply(c.contentType, c.body).Data), c.want)
	}
}

func TestMediaGoesByItsBytes(t *testing.T) {
	const png, jpeg, unknown = "\x89PNG\r\n\x1a\n", "\xff\xd8\xff\xe0", "\x00\x01\x02"
	for _, c := range []struct{ contentType, body, block, mediaType string }{
		{"image/png", png, "image", "image/png"},
		{"image/png", jpeg, "image", "image/jpeg"},
		{"application/octet-stream", png, "image", "image/png"},
		{"image/png", unknown, "resource", "application/octet-stream"},
		{"image/avif", unknown, "resource", "image/avif"},
		{"audio/ogg", unknown, "audio", "audio/ogg"},
		{"application/pdf", "%PDF-", "resource", "application/pdf"},
	} {
		result := reply(c.contentType, c.body).MCP()
		block, err := json.Marshal(result.Content[1])
		Must(t, err)
		Contains(t, block, `"type":"`+c.block+`"`, `"mimeType":"`+c.mediaType+`"`, base64.StdEncoding.EncodeToString([]byte(c.body)))
		Contains(t, fmt.Sprint(result.Content[0]), fmt.Sprintf(`"attached":{"bytes":%d,"type":%q}`, len(c.body), c.mediaType))
		Equal(t, result.RawStructuredContent, nil)
	}
	Equal(t, reply("image/png", png+strings.Repeat("x", 4<<20)).Failure.Code, toolgen.TooLarge)
}

func TestMegabytesOfControlCharactersAreNotText(t *testing.T) {
	Equal(t, len(reply("text/plain", strings.Repeat("\x01", 2<<20)).Media), 2<<20)
	Equal(t, reply("text/plain", strings.Repeat("\x1b[1mlog\n", 1<<18)).Media, nil)
}

func TestOnlyUsefulHeadersAreShown(t *testing.T) {
	header := http.Header{"Link": {"<a>", "<b>"}, "Set-Cookie": {"sid=1"}, "X-Total-Count": {"7"}, "Etag": {"v3"}, "Server": {"x"}}
	Equal(t, string(toolgen.FromReply(204, header, nil).JSON()),
		`{"status":204,"headers":{"ETag":"v3","Link":"<a>, <b>","X-Total-Count":"7"}}`)
	for names, want := range map[string]int{
		"X-Next-Page X-Per-Page X-WP-TotalPages X-Pagination-Limit X-Next-Cursor x-ms-continuation X-HasMore Content-Range": 1,
		"X-Page-Speed X-Nextjs-Cache X-Total-Time X-RateLimit-Limit X-Request-Id X-Auth-Token Id":                           0,
	} {
		for name := range strings.FieldsSeq(names) {
			if len(toolgen.FromReply(204, http.Header{http.CanonicalHeaderKey(name): {"1"}}, nil).Headers) != want {
				t.Errorf("%s: want %d shown", name, want)
			}
		}
	}
}

func TestStructuredContentIsLeftOutWhereAHostWouldChangeIt(t *testing.T) {
	for body, kept := range map[string]bool{
		`[9007199254740992,"9007199254740993",0.12345678901234567890]`: true,
		`{"a":[-9007199254740993]}`:                                    false,
		`1e999`:                                                        false,
		strings.Repeat("[", 200) + strings.Repeat("]", 200):            false,
	} {
		result, want := reply("application/json", body).MCP(), ""
		Contains(t, fmt.Sprint(result.Content[0]), body)
		if kept {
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
