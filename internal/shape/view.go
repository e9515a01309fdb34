// Package shape narrows a site's reply to what a model asked for. It reads
// compact JSON where it lies, so digits and the order of keys are kept, and
// time and memory stay in line with the reply's size. It does no I/O.
package shape

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// View says what to keep of a reply. The zero value keeps all of it.
type View struct {
	// Pointer is a JSON Pointer to the part that the other fields apply to.
	Pointer string
	// Where is a compact object of dotted paths, and the values that a list's items must have there.
	Where json.RawMessage
	// Fields are the dotted paths to keep.
	Fields []string
	// Markdown turns an HTML page into Markdown.
	Markdown bool
}

// Apply returns the whole of data, with the part at v.Pointer narrowed, and a note for the model.
// Picking that part and skipping into it come afterwards, so they count what the model sees.
// Secrets must be masked already, or Where could be used to guess one.
func (v View) Apply(data jsondoc.Raw) (_ jsondoc.Raw, note string, err error) {
	if len(data) == 0 {
		return data, "", nil
	}
	var notes [3]string
	if len(v.Where) > len("{}") && v.Where[0] == '{' {
		data, notes[0] = where(data, v.Pointer, jsondoc.Raw(v.Where))
	}
	if len(v.Fields) > 0 {
		data, notes[1] = fields(data, v.Pointer, v.Fields)
	}
	if v.Markdown {
		data, notes[2], err = markdownAt(data, v.Pointer)
	}
	return data, strings.TrimSpace(strings.Join(notes[:], "")), err
}

func markdownAt(data jsondoc.Raw, pointer string) (_ jsondoc.Raw, note string, err error) {
	part, ok := data.Find(pointer)
	if !ok {
		return data, "", nil
	}
	if part[0] != '"' || !part.StartsWith('<') && !bytes.Contains(part, []byte("</")) {
		return data, " markdown changed nothing, as this is not HTML.", nil
	}
	converted, err := Markdown(part.Unquoted())
	if err != nil {
		return nil, "", err
	}
	return data.Replace(pointer, jsondoc.Quote(converted)), "", nil
}

// maxWrappers is how deep in objects a reply's list is looked for, as in {"data": {"issues": {"nodes": […]}}}.
const maxWrappers = 3

// mainList finds the list that a value is, or else the largest that it wraps. list is nil if there is none.
func mainList(value jsondoc.Raw, wrappers int) (pointer string, list jsondoc.Raw) {
	if value[0] == '[' {
		return "", value
	}
	if wrappers == 0 {
		return "", nil
	}
	for name, member := range value.Elements() {
		if len(member) <= len(list) {
			continue
		}
		if below, found := mainList(member, wrappers-1); len(found) > len(list) {
			pointer = jsondoc.Join("", name.Text()) + below
			list = found
		}
	}
	return pointer, list
}
