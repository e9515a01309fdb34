package toolgen

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/media"
)

// Code is the kind of a failure. Programs may rely on these values.
type Code string

// The codes of a [Failure].
const (
	InvalidArguments Code = "invalid_arguments" // nothing was sent
	NotAllowed       Code = "not_allowed"       // no such tool, or the config rules it out
	ConsentNeeded    Code = "consent_needed"    // the user could not be asked
	Declined         Code = "declined"          // the user did not say yes
	SignedOut        Code = "signed_out"        // the site wants a sign-in
	RateLimited      Code = "rate_limited"      // too many calls, by the site's count or the bridge's
	SiteError        Code = "site_error"        // the site answered, with a failure
	Unreachable      Code = "unreachable"       // no answer, and nothing was changed
	OutcomeUnknown   Code = "outcome_unknown"   // no answer, and something may have been changed
	TooLarge         Code = "too_large"         // past a limit on size
)

// Failure says what happened to a call, and what to do next.
type Failure struct {
	Code    Code
	Message string
}

// Fail makes a Failure with a formatted message.
func Fail(code Code, format string, args ...any) *Failure {
	return &Failure{code, fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string { return f.Message }

// Result is the outcome of a call.
type Result struct {
	// Status is the site's HTTP status, or 0 if there was none.
	Status int
	// Failure is nil on success.
	Failure *Failure
	// Data is the site's JSON, or its text as a JSON string. It is compact, or nil for no body.
	Data json.RawMessage
	// Headers holds the few response headers that help a model go on.
	Headers map[string]string
	// Note says what became available or went away, and what was left out.
	Note string
	// Media is a body that is not text, and MediaType is its type.
	Media     []byte
	MediaType string
	// File is where the body was saved, if it was.
	File *File
	// URL is a page for the user to open, to sign in or to approve the call.
	URL string
	// State is the reply's AURA-State header as it came. A model is not shown it.
	State string

	simple  []byte // Data as it was when it passed jsondoc.Simple
	outline jsondoc.Outline
	html    bool // the reply was a web page
}

// File is a reply's body, saved on disk.
type File struct {
	Path  string
	Bytes int64
	// Type is its media type, such as application/pdf.
	Type string
}

func (f *File) object() *jsondoc.Object {
	object := new(jsondoc.Object)
	if f.Path != "" {
		object.Set("path", f.Path)
	}
	object.Set("bytes", json.Number(strconv.FormatInt(f.Bytes, 10)))
	object.Set("type", f.Type)
	return object
}

// AddNote appends a sentence, if there is one, to the note.
func (r *Result) AddNote(sentence string) {
	r.Note = strings.TrimSpace(r.Note + " " + sentence)
}

// JSON returns the result as one compact object. Of Media it gives only the type and size.
// The note comes before the data, since a host that cuts a result drops its end.
func (r *Result) JSON() []byte {
	var object jsondoc.Object
	if r.Status != 0 {
		object.Set("status", json.Number(strconv.Itoa(r.Status)))
	}
	if r.Failure != nil {
		object.Set("code", string(r.Failure.Code))
		object.Set("error", r.Failure.Message)
	}
	if r.URL != "" {
		object.Set("url", r.URL)
	}
	if r.Note != "" {
		object.Set("note", r.Note)
	}
	if r.File != nil {
		object.Set("file", r.File.object())
	}
	if r.Media != nil {
		object.Set("attached", (&File{Bytes: int64(len(r.Media)), Type: r.MediaType}).object())
	}
	if r.Data != nil {
		object.Set("data", jsondoc.Raw(r.Data))
	}
	if len(r.Headers) > 0 {
		headers := new(jsondoc.Object)
		for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
			headers.Set(name, r.Headers[name])
		}
		object.Set("headers", headers)
	}
	return jsondoc.Append(make([]byte, 0, len(r.Data)+64), &object)
}

// MCP returns the result as text and as the same structured content, since hosts differ in which
// they show. With media or a file there is only the text, as structured content makes a host drop all else.
func (r *Result) MCP() *mcp.CallToolResult {
	object := r.JSON()
	result := &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent(string(object))}, IsError: r.Failure != nil}
	switch {
	case r.Media != nil:
		result.Content = append(result.Content, r.mediaContent())
	case r.File == nil && (r.isSimple() || survivesHosts(object)):
		result.RawStructuredContent = object
	}
	return result
}

func (r *Result) isSimple() bool { return r.simple != nil && bytes.Equal(r.Data, r.simple) }

func (r *Result) mediaContent() mcp.Content {
	encoded := base64.StdEncoding.EncodeToString(r.Media)
	if mediaType, kind := media.Of(r.MediaType, r.Media); kind == media.Image {
		return mcp.NewImageContent(encoded, mediaType)
	}
	if strings.HasPrefix(r.MediaType, "audio/") {
		return mcp.NewAudioContent(encoded, r.MediaType)
	}
	return mcp.NewEmbeddedResource(mcp.BlobResourceContents{URI: "aura:reply", MIMEType: r.MediaType, Blob: encoded})
}

// survivesHosts reports whether compact JSON comes through a host's parser unchanged.
// Such a parser reads numbers as JavaScript does, and may overflow its stack on deep nesting.
func survivesHosts(data jsondoc.Raw) bool {
	const maxNesting = 100
	return data.FitsDoubles() && !jsondoc.DeeperThan(data, maxNesting)
}
