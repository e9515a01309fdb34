package htmlform

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/files"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

var (
	lineBreaks = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n")
	inQuotes   = strings.NewReplacer("\n", "%0A", "\r", "%0D", `"`, "%22")
	// asBrowsers mends the two signs that Go and browsers escape differently.
	asBrowsers = strings.NewReplacer("%2A", "*", "~", "%7E")
)

// Entry is one value that a form sends.
type Entry struct {
	Name, Value string
	Field       *Field
	// File is set for a file field, whose Value is the file's name.
	File *files.Given
}

// Entries yields what the form sends, in order.
func (f *Form) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for i := range f.Fields {
			for _, entry := range f.Fields[i].entries() {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

func (f *Field) entries() (entries []Entry) {
	add := func(name, value string, file *files.Given) { entries = append(entries, Entry{name, value, f, file}) }
	switch {
	case !f.Sent:
	case f.Button != nil && f.Button.IsImage: // where the image was clicked
		add(strings.TrimPrefix(f.Name+".x", "."), "0", nil)
		add(strings.TrimPrefix(f.Name+".y", "."), "0", nil)
	case f.Name == "":
	case f.Type == "select":
		for _, option := range f.Options {
			if option.Selected {
				add(f.Name, option.Value, nil)
			}
		}
	case f.Type == "file" && f.Files == nil:
		add(f.Name, "", new(files.Given))
	case f.Type == "file":
		for _, file := range f.Files {
			add(f.Name, file.Name, file)
		}
	default:
		add(f.Name, f.Value, nil)
	}
	return entries
}

// Pressed returns the button that submits the form, or nil. Until another is pressed that is the first, as for Enter.
func (f *Form) Pressed() *Field {
	for i, field := range f.Fields {
		if field.Button != nil && field.Sent {
			return &f.Fields[i]
		}
	}
	return nil
}

func (f *Form) button() Button {
	if pressed := f.Pressed(); pressed != nil {
		return *pressed.Button
	}
	return Button{}
}

// Target is where the form goes.
func (f *Form) Target() *url.URL {
	if own, err := url.Parse(f.button().Action); err == nil && f.button().Action != "" {
		return own
	}
	return f.Action
}

// Encoded returns text as the form posts it: in its character encoding, with CRLF for each line break.
func (f *Form) Encoded(text string) string {
	text = lineBreaks.Replace(text)
	if encoding, _ := charset.Lookup(f.Charset); encoding != nil && f.Charset != utf8Name {
		text, _ = encoding.NewEncoder().String(text) // what the encoding lacks becomes &#…;, as in a browser
	}
	return text
}

// Request returns what a browser sends for the form.
func (f *Form) Request() *aura.Request {
	if method := f.button().Method; method == "post" || method == "" && f.Posts {
		return f.Post()
	}
	r := f.newRequest(http.MethodGet)
	r.URL.RawQuery = f.query()
	return r
}

// Post is Request for a form that is posted whatever its method, as a script does with a password.
func (f *Form) Post() *aura.Request {
	r := f.newRequest(http.MethodPost)
	r.Header.Set("Origin", weburl.Origin(f.Page))
	switch enctype := cmp.Or(f.button().Enctype, f.Enctype); enctype {
	case "multipart/form-data":
		f.writeMultipart(r)
	case "text/plain":
		r.Header.Set("Content-Type", enctype)
		for entry := range f.Entries() {
			r.Body = append(r.Body, f.Encoded(entry.Name+"="+entry.Value+"\n")...)
		}
	default:
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.Body = []byte(f.query())
	}
	return r
}

// Accept is the header of a request for a page.
const Accept = "text/html, */*;q=0.8"

func (f *Form) newRequest(method string) *aura.Request {
	bare := func(u url.URL) *url.URL {
		u.Fragment = ""
		u.RawFragment = ""
		return &u
	}
	header := http.Header{"Accept": {Accept}, "Referer": {bare(*f.Page).String()}}
	return &aura.Request{Method: method, URL: bare(*f.Target()), Header: header}
}

func (f *Form) query() string {
	var pairs []string
	for entry := range f.Entries() {
		pairs = append(pairs, url.QueryEscape(f.Encoded(entry.Name))+"="+url.QueryEscape(f.Encoded(entry.Value)))
	}
	return asBrowsers.Replace(strings.Join(pairs, "&"))
}

func (f *Form) writeMultipart(r *aura.Request) {
	var body bytes.Buffer // which takes every write
	parts := multipart.NewWriter(&body)
	for entry := range f.Entries() {
		disposition := fmt.Sprintf(`form-data; name="%s"`, inQuotes.Replace(f.Encoded(entry.Name)))
		header := textproto.MIMEHeader{}
		content := []byte(f.Encoded(entry.Value))
		if entry.File != nil {
			disposition += fmt.Sprintf(`; filename="%s"`, inQuotes.Replace(string(content)))
			header.Set("Content-Type", entry.File.ContentType())
			content = entry.File.Data
		}
		header.Set("Content-Disposition", disposition)
		part, _ := parts.CreatePart(header)
		_, _ = part.Write(content)
		if entry.File != nil && entry.File.Path != "" {
			r.Files = append(r.Files, aura.File{Path: entry.File.Path, Offset: body.Len()})
		}
	}
	_ = parts.Close()
	r.Header.Set("Content-Type", parts.FormDataContentType())
	r.Body = body.Bytes()
}
