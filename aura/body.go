package aura

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"mime"
	"mime/multipart"
	"net/textproto"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	encodingJSON      = "json"
	encodingQuery     = "query"
	encodingForm      = "form"
	encodingMultipart = "multipart"
	encodingRaw       = "raw"
	encodingGraphQL   = "graphql"

	typeJSON       = "application/json"
	typeMergePatch = "application/merge-patch+json"
	typeForm       = "application/x-www-form-urlencoded"
	typeMultipart  = "multipart/form-data"
)

// bodyFormat is how a capability writes its body. The zero value is JSON.
type bodyFormat struct {
	encoding    string
	contentType string // empty for the encoding's own
	always      bool   // send an empty object or form when no argument goes in it
}

func (f bodyFormat) hasFields() bool {
	return f.encoding == encodingForm || f.encoding == encodingMultipart
}

// mediaType drops the parameters of a Content-Type.
func mediaType(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func isJSON(contentType string) bool {
	name := mediaType(contentType)
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json")
}

func (p *placer) addMember(name string, value any) (err error) {
	p.hasBody = true
	if p.body.hasFields() {
		return p.form.add(name, value, p.styles[name])
	}
	if p.fileSchema != nil {
		value, err = inlineFiles(value)
	}
	p.members.Set(name, value)
	return err
}

// setBody makes one argument the whole body.
func (p *placer) setBody(value any) error {
	switch {
	case p.body.encoding == encodingRaw:
		return p.setRaw(value)
	case !p.body.hasFields():
		text, err := jsonText(value)
		p.writeBody([]byte(text), typeJSON)
		return err
	case jsondoc.AsObject(value) == nil:
		return errors.New("must be an object, as its members are the fields of a form")
	}
	p.hasBody = true
	for name, member := range jsondoc.AsObject(value).All() {
		if err := p.addMember(name, member); err != nil {
			return fmt.Errorf("has the field %s, which %w", text.Line(name, 100), err)
		}
	}
	return nil
}

func (p *placer) setRaw(value any) error {
	switch value := value.(type) {
	case string:
		p.writeBody([]byte(value), "text/plain; charset=utf-8")
	case *file:
		if value.Path != "" {
			p.request.Files = []File{{Path: value.Path}}
		}
		p.writeBody(value.Data, value.ContentType())
	default:
		return errors.New("must be text or a file, as it is sent as it is")
	}
	return nil
}

// finishBody writes the body that members or fields make up.
func (p *placer) finishBody() error {
	switch {
	case p.body.encoding == encodingGraphQL:
		return p.writeGraphQL()
	case !p.hasBody && !p.body.always:
	case p.body.encoding == encodingForm:
		p.writeBody([]byte(p.form.urlEncoded()), typeForm)
	case p.body.encoding == encodingMultipart:
		p.writeMultipart()
	default:
		p.writeBody(jsondoc.Marshal(&p.members), typeJSON)
	}
	return nil
}

// writeBody sets the body. Its type is an argument's, else the manifest's, else usual.
func (p *placer) writeBody(body []byte, usual string) {
	p.request.Body = body
	if body == nil {
		p.request.Body = []byte{}
	}
	if p.request.Header["Content-Type"] == nil {
		p.request.Header["Content-Type"] = []string{exactType(p.body.contentType, usual)}
	}
}

// exactType returns the type that the manifest declares, unless that is a range or a list of types.
func exactType(declared, usual string) string {
	if declared == "" || strings.ContainsAny(mediaType(declared), "*,") {
		return usual
	}
	return declared
}

func (p *placer) writeMultipart() {
	var body bytes.Buffer // writing to it cannot fail
	w := multipart.NewWriter(&body)
	for _, one := range p.form.list {
		header := textproto.MIMEHeader{}
		disposition := `form-data; name="` + quotes.Replace(one.name) + `"`
		contentType := exactType(one.contentType, "")
		content := []byte(strings.Join(one.texts, one.separator))
		if one.file != nil {
			disposition += `; filename="` + quotes.Replace(cmp.Or(one.file.Name, one.name)) + `"`
			contentType = cmp.Or(contentType, one.file.ContentType())
			content = one.file.Data
		}
		header.Set("Content-Disposition", disposition)
		if contentType != "" {
			header.Set("Content-Type", contentType)
		}
		part, _ := w.CreatePart(header)
		_, _ = part.Write(content)
		if one.file != nil && one.file.Path != "" {
			p.request.Files = append(p.request.Files, File{one.file.Path, body.Len()})
		}
	}
	_ = w.Close()
	name, parameters, _ := mime.ParseMediaType(exactType(p.body.contentType, typeMultipart)) // checked when it was read
	parameters["boundary"] = w.Boundary()
	p.request.Header.Set("Content-Type", mime.FormatMediaType(name, parameters))
	p.request.Body = body.Bytes()
}

var quotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
