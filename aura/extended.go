package aura

import (
	"cmp"
	"mime"
	"net/http"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
)

// extendedGroup holds the capabilities that AURA 1.0 cannot describe. Other
// clients ignore the whole group, so they never send half of what an entry says.
const extendedGroup = "x-capabilities"

const moveToExtended = "Move the capability to the top-level " + extendedGroup + ", which allows that."

// checkPlain looks in an action of "capabilities" for what only an extended one may have.
func (d *draft) checkPlain(action *jsondoc.Object) {
	if d.Method == http.MethodPatch {
		d.flaw("/action/method", moveToExtended, "AURA 1.0 has no PATCH")
	}
	switch encoding := action.Text("encoding"); encoding {
	case "", encodingJSON, encodingQuery:
		d.body.encoding = encoding
	case encodingForm, encodingMultipart, encodingRaw, encodingGraphQL:
		d.fail("/action/encoding", moveToExtended, "the encoding %q is supported only in %s", encoding, extendedGroup)
	default:
		d.fail("/action/encoding", `Use "json" or "query".`, "the encoding %q is not supported", encoding)
	}
	for _, key := range []string{"body", "contentType", "styles", "headers"} {
		if action.Has(key) {
			d.warn("/action/"+key, moveToExtended, "%q is ignored, as AURA 1.0 does not have it", key)
		}
	}
}

// readExtended reads the keys that an action of x-capabilities may add, and returns its body pointer.
func (d *draft) readExtended(action *jsondoc.Object) (body string, whole bool) {
	for _, key := range []string{"encoding", "body", "contentType"} {
		if _, isText := action.Get(key).(string); action.Has(key) && !isText {
			d.fail("/action/"+key, "Write it as a string.", "%q is not a string", key)
		}
	}
	body, whole = action.Get("body").(string)
	d.body.contentType = d.readContentType("/action/contentType", action.Text("contentType"))
	d.body.encoding = cmp.Or(action.Text("encoding"), encodingFor(d.body.contentType))
	switch d.body.encoding {
	case "", encodingJSON, encodingForm, encodingMultipart:
	case encodingQuery:
		if whole {
			d.fail("/action/encoding", "Drop one of the two.", `the encoding "query" sends no body, and "body" names one`)
		}
	case encodingGraphQL:
		d.readGraphQL(action)
	case encodingRaw:
		if !whole {
			d.fail("/action", `Add "body": "/NAME", for the parameter to send.`, `a raw body needs "body"`)
		}
	default:
		d.fail("/action/encoding", "Use json, query, form, multipart, raw or graphql.", "the encoding %q is not supported", d.body.encoding)
	}
	if d.body.encoding == encodingMultipart && !strings.HasPrefix(mediaType(exactType(d.body.contentType, typeMultipart)), "multipart/") {
		d.fail("/action/contentType", "Drop it, or use a multipart type.", "%q is not a type for a multipart body", d.body.contentType)
	}
	if whole && d.Method == http.MethodGet {
		d.fail("/action/body", "Send it in the query, or use POST.", "a value is placed in the body, and a GET has none")
	}
	d.readStyles(action.Object("styles"))
	d.readHeaders(action.Object("headers"))
	return body, whole
}

// encodingFor is the encoding that a content type implies, if it is not JSON.
func encodingFor(contentType string) string {
	switch name := mediaType(contentType); {
	case name == "" || isJSON(name):
		return ""
	case name == typeForm:
		return encodingForm
	case strings.HasPrefix(name, "multipart/"):
		return encodingMultipart
	}
	return encodingRaw
}

// allowRemovals lets each optional member of a merge patch be null. body points to the argument that is the patch, if one is.
func (d *draft) allowRemovals(parameters, action *jsondoc.Object, body string) {
	if !action.Has("body") {
		schema.AllowRemovals(parameters, parameters, func(name string) bool {
			location := action.Object("parameterLocation").Text(name)
			return location == "body" || location == "" && !d.template.has(name)
		})
		return
	}
	patch := parameters
	for _, token := range strings.Split(body, "/")[1:] {
		patch = patch.Object("properties").Object(jsonpointer.Unescape(token))
	}
	schema.AllowRemovals(parameters, patch, func(string) bool { return true })
}

func (d *draft) readContentType(at, contentType string) string {
	if contentType == "" {
		return ""
	}
	name, _, err := mime.ParseMediaType(exactType(contentType, typeJSON))
	if err != nil || !strings.Contains(name, "/") || strings.ContainsFunc(contentType, isControl) {
		d.fail(at, "Write a type such as text/markdown.", "%q is not a media type", contentType)
	}
	return contentType
}

func (d *draft) readStyles(styles *jsondoc.Object) {
	if styles.Len() > 0 {
		d.styles = make(map[string]style, styles.Len())
	}
	for name, value := range styles.All() {
		at := jsondoc.Join("/action/styles", name)
		spec := jsondoc.AsObject(value)
		s := style{name: spec.Text("style"), contentType: d.readContentType(at+"/contentType", spec.Text("contentType"))}
		s.verbatim = spec.Get("verbatim") == true
		if s.name == "" && spec.Has("explode") {
			s.name = styleForm
		}
		s.explode = spec.Get("explode") == true || s.name == styleForm && spec.Get("explode") != false
		switch {
		case spec == nil:
			d.fail(at, `Write an object, such as {"style": "deepObject"}.`, "the style of %q is not an object", name)
		case s.name != "" && s.name != styleForm && s.name != styleSimple && s.name != styleDeep && !s.delimited():
			d.fail(at+"/style", "Use form, deepObject, spaceDelimited, pipeDelimited, tabDelimited or simple. "+
				"For label and matrix, write {.name} or {;name} in the template.", "the style %q is not supported", s.name)
		}
		d.styles[name] = s
	}
}

// checkStyles looks for a style that no value has, or that its value's place cannot take.
func (d *draft) checkStyles(styles *jsondoc.Object) {
	places := map[string]place{}
	for _, b := range d.bindings {
		places[b.name] = b.place
	}
	anyField := d.body.hasFields() && (d.Dictionary || d.whole)
	for name := range styles.All() {
		at := jsondoc.Join("/action/styles", name)
		s := d.styles[name]
		switch where, placed := places[name]; {
		case !placed && !anyField, where == inBody && !d.body.hasFields():
			d.warn(at, "Name a value of the URL, a header or a form, as it is on the wire.", "the style of %q is never used", name)
		case placed && s.name == styleDeep && (where == inTemplate || where == inHeader):
			d.fail(at, "Send it in the query or in a form.", "%q is in the path or a header, which cannot take the style %s", name, s.name)
		case placed && s.explode && where == inTemplate:
			d.warn(at, "Write {"+name+"*} in the template.", "explode does nothing for the path variable %q", name)
		}
	}
}

func (d *draft) readHeaders(headers *jsondoc.Object) {
	if headers.Len() > 0 {
		d.headers = http.Header{}
	}
	for name, value := range headers.All() {
		at := jsondoc.Join("/action/headers", name)
		switch line, isText := value.(string); {
		case !isText || !httpguts.ValidHeaderFieldValue(line):
			d.fail(at, "Write one line of text.", "the header %q has a value that cannot be sent", name)
		case strings.EqualFold(name, "Content-Type"):
			d.fail(at, `Use "contentType".`, "the header %q cannot be fixed", name)
		case strings.EqualFold(name, "Authorization") || !settableHeader(name):
			d.fail(at, "Drop it. A token's header goes in x-send-token.", "the header %q cannot be fixed", name)
		default:
			d.headers.Set(name, line)
		}
	}
}
