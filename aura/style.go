package aura

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const (
	styleForm   = "form"
	styleSimple = "simple"
	styleDeep   = "deepObject"
)

// delimiters are the styles that join a list with something other than commas.
var delimiters = map[string]string{"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}

// A write must not succeed with part of what was asked left out.
var (
	errNull = errors.New(`is or holds a null, which a URL, a header or a form cannot carry; ` +
		`leave it out or, to clear a field, send what the site takes for that, such as ""`)
	errEmpty = errors.New("is empty, and a URL, a header or a form cannot carry an empty list or object here; leave it out")
)

var (
	errObject = errors.New("is an object, which a URL or a header cannot carry here")
	errNested = errors.New("is nested, and a URL or a header can carry only flat values")
)

// style is how a list or an object is written as text, in OpenAPI's terms. The
// zero value is AURA's own way: a list repeats its name, and an object has no form.
type style struct {
	name    string
	explode bool
	// contentType is that of the value's part in a multipart body. Anywhere, a JSON type sends the value as JSON text.
	contentType string
	// verbatim means that text is written for its place already: as JSON for a JSON type, or else with a URL's escapes.
	verbatim bool
}

// asJSON writes a value whose contentType is for JSON.
func (s style) asJSON(value any) (string, error) {
	if text, isText := value.(string); isText && s.verbatim {
		return text, nil
	}
	return jsonText(value)
}

func (s style) delimited() bool   { return delimiters[s.name] != "" }
func (s style) separator() string { return cmp.Or(delimiters[s.name], ",") }

// flatten turns a value into text, or a list or map of texts. A read leaves
// nulls out. A write refuses a null, and a value that leaves nothing to send.
func (s style) flatten(value any, write bool) (flat templateValue, err error) {
	if isJSON(s.contentType) {
		if value, err = s.asJSON(value); err != nil {
			return flat, err
		}
	}
	items := []any{value}
	switch value := value.(type) {
	case []any:
		flat.T = uritemplate.ValueTypeList
		items = value
	case *jsondoc.Object:
		flat.T = uritemplate.ValueTypeKV
		items = nil
		for name, member := range value.All() {
			if member != nil || write {
				items = append(items, name, member)
			}
		}
	}
	if write && len(items) == 0 {
		return flat, errEmpty
	}
	for _, item := range items {
		if item == nil && !write {
			continue
		}
		text, err := scalarText(item)
		if err != nil {
			return flat, err
		}
		if s.delimited() && !s.explode && flat.T != uritemplate.ValueTypeString && strings.Contains(text, s.separator()) {
			return flat, fmt.Errorf("has an item with %q in it, which the site would read as two", s.separator())
		}
		flat.V = append(flat.V, text)
	}
	return flat, nil
}

func scalarText(value any) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", errNull
	case string:
		return value, nil
	case json.Number:
		return jsondoc.Decimal(value), nil
	case bool:
		return strconv.FormatBool(value), nil
	case *file:
		return value.text()
	}
	return "", errNested
}

// Names are repeated for each item and level, so fields can be far larger than the arguments.
const (
	maxFieldBytes = 32 << 20
	fieldCost     = 128 // what a field counts for beside its name: about a multipart header
)

// fields collects the names and values of a query or a form.
type fields struct {
	write     bool
	inBody    bool
	multipart bool

	list []field
	size int
}

// field has a file, or else texts to be joined by a separator.
type field struct {
	name        string
	texts       []string
	separator   string
	contentType string
	reserved    bool // the texts keep their escapes
	file        *file
}

// add writes one value as the fields that its style calls for.
func (f *fields) add(name string, value any, s style) error {
	items, isList := value.([]any)
	switch {
	case isJSON(s.contentType):
		return f.addOne(name, value, s)
	case s.name == styleDeep:
		return f.addDeep(name, value, s)
	case isList && (s.explode || s.name == ""):
		if f.write && len(items) == 0 {
			return errEmpty
		}
		for _, item := range items {
			if err := f.addOne(name, item, s); err != nil {
				return err
			}
		}
		return nil
	case !isList && (s.name == "" || jsondoc.AsObject(value) == nil):
		if !f.inBody && jsondoc.AsObject(value) != nil {
			return errObject
		}
		return f.addOne(name, value, s)
	case s.explode:
		return f.addSpread(jsondoc.AsObject(value), s)
	}
	flat, err := s.flatten(value, f.write)
	if errors.Is(err, errEmpty) { // name= is how a joined list with no items is written
		return f.addOne(name, "", s)
	}
	if err != nil || len(flat.V) == 0 {
		return err
	}
	return f.append(field{name: name, texts: flat.V, separator: s.separator(), contentType: s.contentType, reserved: s.verbatim})
}

// addOne writes one field. In a body, an object or a list is JSON text, as OpenAPI has it.
func (f *fields) addOne(name string, value any, s style) error {
	contentType := s.contentType
	if attached, ok := value.(*file); ok && f.multipart {
		return f.append(field{name: name, file: attached, contentType: contentType})
	}
	if value == nil && !f.write {
		return nil
	}
	text, err := scalarText(value)
	if errors.Is(err, errNested) && f.inBody && !isJSON(contentType) {
		contentType = typeJSON
	}
	if isJSON(contentType) {
		text, err = s.asJSON(value)
	}
	if err != nil {
		return err
	}
	return f.append(field{name: name, texts: []string{text}, contentType: contentType, reserved: s.verbatim && !isJSON(contentType)})
}

// addSpread makes a field of each member of an object.
func (f *fields) addSpread(object *jsondoc.Object, s style) error {
	if f.write && object.Len() == 0 {
		return errEmpty
	}
	for name, member := range object.All() {
		if err := f.add(name, member, style{contentType: s.contentType, verbatim: s.verbatim}); err != nil {
			return err
		}
	}
	return nil
}

// addDeep writes card[address][city] and items[0][price], as Stripe, Rails and PHP read them.
// In a write, an empty list or object is name=, which is how Stripe clears one.
func (f *fields) addDeep(name string, value any, s style) error {
	if err := f.count(name); err != nil {
		return err
	}
	before := len(f.list)
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if err := f.addDeep(name+"["+strconv.Itoa(i)+"]", item, s); err != nil {
				return err
			}
		}
	case *jsondoc.Object:
		for key, member := range value.All() {
			if key == "" || strings.ContainsAny(key, "[]") {
				return errors.New("has a key that is empty or holds a square bracket, which the site would misread")
			}
			if err := f.addDeep(name+"["+key+"]", member, s); err != nil {
				return err
			}
		}
	default:
		return f.addOne(name, value, s)
	}
	if f.write && len(f.list) == before {
		return f.addOne(name, "", s)
	}
	return nil
}

func (f *fields) append(one field) error {
	if f.multipart && strings.ContainsFunc(one.name, isControl) {
		return errors.New("has a name with a line break or control character, which a multipart body cannot carry")
	}
	f.list = append(f.list, one)
	return f.count(one.name)
}

func (f *fields) count(name string) error {
	f.size += fieldCost + len(name)
	if f.size > maxFieldBytes {
		return fmt.Errorf("makes fields that pass the limit of %d MiB; send fewer or shorter ones", maxFieldBytes>>20)
	}
	return nil
}

func (f *fields) urlEncoded() string {
	var b strings.Builder
	for i, one := range f.list {
		if i > 0 {
			b.WriteByte('&')
		}
		before := escape(one.name) + "="
		for _, text := range one.texts {
			b.WriteString(before)
			if one.reserved {
				b.WriteString(escapeReserved(text))
			} else {
				b.WriteString(escape(text))
			}
			before = one.separator
			if before != "," { // a plain comma differs from one inside an item
				before = escape(before)
			}
		}
	}
	return b.String()
}

// escapeReserved writes a query's value as {+x} does: it keeps its escapes, and the punctuation that cannot end it.
func escapeReserved(text string) string { return endsOfValue.Replace(escapeLiteral(text)) }

var endsOfValue = strings.NewReplacer("#", "%23", "&", "%26", ";", "%3B", "+", "%2B", "{", "%7B", "}", "%7D")
