package toolgen

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/media"
)

const (
	maxMediaBytes = 4 << 20
	// JSON takes six bytes for a control character. A large body that would grow past maxGrowth is not text, whatever its type.
	maxGrowth  = 3
	smallBytes = 1 << 20
)

// FromReply turns a site's reply into a result. Whether its status is a
// failure is for the caller to say. The result may keep body.
func FromReply(status int, header http.Header, body []byte) *Result {
	r := &Result{Status: status, Headers: shownHeaders(header)}
	if len(body) == 0 {
		return r
	}
	contentType := header.Get("Content-Type")
	mediaType, kind := media.Of(contentType, body)
	switch {
	case kind == media.Text && r.readText(contentType, mediaType, body):
	case len(body) > maxMediaBytes:
		r.Failure = Fail(TooLarge, "The site answered %d with %d bytes of %s, past the limit of %d MiB for what is not text.",
			status, len(body), mediaType, maxMediaBytes>>20)
	default:
		r.Media = body
		r.MediaType = mediaType
	}
	return r
}

// readText sets the data, unless the body turns out not to be text.
func (r *Result) readText(contentType, mediaType string, body []byte) bool {
	decoded := media.Decode(contentType, mediaType, body)
	// Many sites send JSON under another type, but "42" as plain text is text.
	trimmed := bytes.Trim(decoded, " \t\r\n")
	if strings.HasSuffix(mediaType, "json") || bytes.HasPrefix(trimmed, []byte("{")) || bytes.HasPrefix(trimmed, []byte("[")) {
		if outline, ok := jsondoc.Simple(trimmed); ok {
			r.Data = trimmed
			r.simple = trimmed
			r.outline = outline
			return true
		}
		if compact, ok := jsondoc.Compact(trimmed); ok {
			r.Data = json.RawMessage(compact)
			return true
		}
	}
	if len(body) > smallBytes && jsondoc.QuotedLen(decoded) > maxGrowth*len(body)+len(`""`) {
		return false
	}
	r.Data = json.RawMessage(jsondoc.Quote(decoded))
	r.html = media.IsHTML(mediaType)
	return true
}
