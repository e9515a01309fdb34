package toolgen

import (
	"bytes"
	"encoding/json"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	maxMediaBytes = 4 << 20
	maxHeader     = 2000
)

var shownHeaders = []string{"Location", "Link", "Retry-After", "X-Total-Count"}

// FromReply turns a site's reply into a result. Whether its status is a
// failure is for the caller to say. The result may keep body.
func FromReply(status int, header http.Header, body []byte) *Result {
	r := &Result{Status: status}
	for _, name := range shownHeaders {
		if values := header[name]; values != nil {
			if r.Headers == nil {
				r.Headers = map[string]string{}
			}
			r.Headers[name] = text.Clean(strings.Join(values, ", "), maxHeader)
		}
	}
	if len(body) == 0 {
		return r
	}
	mediaType, charset := contentType(header, body)
	switch {
	case mediaType == "application/json" && (charset == "" || strings.EqualFold(charset, "utf-8")) && jsondoc.IsSimple(body):
		r.Data, r.simple = body, body
	case isText(mediaType, charset, body):
		r.Data = readText(mediaType, charset, body)
	case len(body) > maxMediaBytes:
		r.Failure = Fail(TooLarge, "The site answered %d with %d bytes of %s, past the limit of %d MiB for what is not text.",
			status, len(body), mediaType, maxMediaBytes>>20)
	default:
		r.Media, r.MediaType = body, mediaType
	}
	return r
}

func contentType(header http.Header, body []byte) (mediaType, charset string) {
	declared := header.Get("Content-Type")
	if declared == "application/json" {
		return declared, ""
	}
	mediaType, params, _ := mime.ParseMediaType(declared)
	if mediaType == "" {
		mediaType, params, _ = mime.ParseMediaType(http.DetectContentType(body))
	}
	return text.Prefix(mediaType, 100), params["charset"]
}

func isText(mediaType, charset string, body []byte) bool {
	switch kind, _, _ := strings.Cut(mediaType, "/"); {
	case kind == "text" || strings.HasSuffix(mediaType, "json") || strings.HasSuffix(mediaType, "xml"):
		return true
	case kind != "application" || mediaType == "application/octet-stream" || mediaType == "application/pdf":
		return false
	}
	// YAML, SQL, JavaScript and their like have too many names to list.
	return (charset != "" || utf8.Valid(body)) && strings.HasPrefix(http.DetectContentType(body), "text/")
}

func readText(mediaType, charset string, body []byte) json.RawMessage {
	if body = jsondoc.TrimBOM(body); charset != "" && !strings.EqualFold(charset, "utf-8") {
		declared, err := htmlindex.Get(charset)
		if err != nil {
			declared = encoding.Nop
		}
		body, _, _ = transform.Bytes(unicode.BOMOverride(declared.NewDecoder()), body) // bad bytes become U+FFFD
	}
	// Many sites send JSON under another type, but "42" as plain text is text.
	start := bytes.TrimLeft(body, " \t\r\n")
	if strings.HasSuffix(mediaType, "json") || bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")) {
		if compact, ok := jsondoc.Compact(body); ok {
			return json.RawMessage(compact)
		}
	}
	return jsondoc.AppendString(nil, body)
}
