package jsondoc

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-openapi/jsonpointer"
)

// Find returns the part of a tree, or of a [Raw], that a JSON Pointer names.
func Find(document any, pointer string) (any, bool) {
	if raw, ok := document.(Raw); ok {
		return raw.Find(pointer)
	}
	parsed, err := jsonpointer.New(pointer)
	if err != nil {
		return nil, false
	}
	value, _, err := parsed.Get(document)
	return value, err == nil
}

// Join extends a JSON Pointer by names.
func Join(pointer string, names ...string) string {
	for _, name := range names {
		pointer += "/" + jsonpointer.Escape(name)
	}
	return pointer
}

// Lines gives the line of data on which each of the pointers' values starts.
// A pointer to nothing gets the line of its nearest ancestor.
func Lines(data []byte, pointers []string) map[string]int {
	found := map[jsontext.Pointer]int{"": 1}
	for _, pointer := range pointers {
		for p := jsontext.Pointer(pointer); p != ""; p = p.Parent() {
			found[p] = 0
		}
	}
	data = TrimBOM(data)
	d := jsontext.NewDecoder(bytes.NewReader(data), Lenient)
	for line, counted := 1, int64(0); ; counted = d.InputOffset() {
		if _, err := d.ReadToken(); err != nil {
			break
		}
		line += bytes.Count(data[counted:d.InputOffset()], []byte("\n"))
		p := d.StackPointer()
		if known, wanted := found[p]; wanted && known == 0 {
			found[p] = line
		}
	}
	lines := make(map[string]int, len(pointers))
	for _, pointer := range pointers {
		p := jsontext.Pointer(pointer)
		for found[p] == 0 {
			p = p.Parent()
		}
		lines[pointer] = found[p]
	}
	return lines
}

func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n"))
}

// Split parts a pointer into that of its parent and its own name.
func Split(pointer string) (parent, name string) {
	slash := strings.LastIndexByte(pointer, '/')
	return pointer[:max(slash, 0)], jsonpointer.Unescape(pointer[slash+1:])
}
