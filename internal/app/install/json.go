package install

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// jsonFormat edits JSON that may hold comments and trailing commas, with the
// servers under key. Every byte outside the entry stays as it is.
func jsonFormat(key string) format {
	return func(text []byte, fields []field) (edited []byte, old *oldEntry, err error) {
		document := text
		// the library wants a line break after a last comment
		if _, err := hujson.Parse(text); err != nil && len(text) > 0 && text[len(text)-1] != '\n' {
			document = append(slices.Clip(text), '\n')
		}
		if _, err := hujson.Parse(append(slices.Clip(text), "\n{}"...)); err == nil { // it has nothing but comments, if that
			document = append(slices.Clip(document), "{}\n"...)
		}
		root, err := hujson.Parse(document)
		if err != nil {
			return nil, nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
		}
		top, ok := root.Value.(*hujson.Object)
		if !ok {
			return nil, nil, errors.New("it is not a JSON object")
		}
		e := editor{unit: indentOf(top)}
		servers, ok := e.object(top, key, 1)
		if !ok {
			return nil, nil, fmt.Errorf("%q is not an object", key)
		}
		if i := find(servers, EntryName); i >= 0 {
			plain := servers.Members[i].Value.Clone()
			plain.Standardize()
			old = readEntry(plain.Pack())
		}
		if fields == nil {
			if !remove(servers, EntryName) {
				return text, nil, nil
			}
			return root.Pack(), old, nil
		}
		if err := e.merge(servers, field{EntryName, fields}, 2); err != nil {
			return nil, nil, fmt.Errorf("%s.%w", key, err)
		}
		return root.Pack(), old, nil
	}
}

// editor changes a document that is indented by unit.
type editor struct{ unit string }

// merge sets a field. The members of an object that the field does not name stay.
func (e editor) merge(parent *hujson.Object, f field, depth int) error {
	switch value := f.value.(type) {
	case string:
		e.set(parent, f.name, depth, hujson.Literal(jsondoc.Marshal(value)))
	case []string:
		list := new(hujson.Array)
		for i, item := range value {
			list.Elements = append(list.Elements,
				hujson.Value{BeforeExtra: hujson.Extra(" "[:min(i, 1)]), Value: hujson.Literal(jsondoc.Marshal(item))})
		}
		e.set(parent, f.name, depth, list)
	case []field:
		object, ok := e.object(parent, f.name, depth)
		if !ok {
			return fmt.Errorf("%s is not an object", f.name)
		}
		for _, member := range value {
			if err := e.merge(object, member, depth+1); err != nil {
				return fmt.Errorf("%s.%w", f.name, err)
			}
		}
	}
	return nil
}

func indentOf(top *hujson.Object) string {
	if len(top.Members) > 0 {
		before := top.Members[0].Name.BeforeExtra
		if i := bytes.LastIndexByte(before, '\n'); i >= 0 && i+1 < len(before) && len(bytes.TrimSpace(before[i:])) == 0 {
			return string(before[i+1:])
		}
	}
	return "  "
}

// find returns the index of the member that a JSON parser would use, or -1.
func find(object *hujson.Object, name string) int {
	for i, member := range slices.Backward(object.Members) {
		if literal, _ := member.Name.Value.(hujson.Literal); literal.String() == name {
			return i
		}
	}
	return -1
}

// object returns a member that is an object, adding it if it is missing or null.
func (e editor) object(parent *hujson.Object, name string, depth int) (*hujson.Object, bool) {
	if i := find(parent, name); i < 0 || parent.Members[i].Value.Value.Kind() == 'n' {
		e.set(parent, name, depth, new(hujson.Object))
	}
	object, ok := parent.Members[find(parent, name)].Value.Value.(*hujson.Object)
	return object, ok
}

func (e editor) set(object *hujson.Object, name string, depth int, value hujson.ValueTrimmed) {
	if i := find(object, name); i >= 0 {
		object.Members[i].Value.Value = value
		return
	}
	// A comment before the closing brace is about what is above it, so it stays above.
	comments := bytes.TrimRight(object.AfterExtra, " \t\r\n")
	member := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: append(slices.Clip(comments), "\n"+strings.Repeat(e.unit, depth)...), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value},
	}
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		member.Value.AfterExtra = hujson.Extra{} // the file has trailing commas
	}
	object.Members = append(object.Members, member)
	object.AfterExtra = hujson.Extra("\n" + strings.Repeat(e.unit, depth-1))
}

func remove(object *hujson.Object, name string) bool {
	i := find(object, name)
	if i < 0 {
		return false
	}
	gone := object.Members[i]
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	} else if i > 0 { // the new last member has a trailing comma only if the old one had
		last := &object.Members[i-1].Value
		last.AfterExtra = append(hujson.Extra{}, last.AfterExtra...)
		if gone.Value.AfterExtra == nil {
			*next = slices.Concat(last.AfterExtra, *next)
			last.AfterExtra = nil
		}
	}
	if comments := bytes.TrimRight(gone.Name.BeforeExtra, " \t\r\n"); len(comments) > 0 {
		if !bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n")) {
			comments = append(slices.Clip(comments), '\n')
		}
		*next = slices.Concat(comments, *next)
	}
	return true
}
