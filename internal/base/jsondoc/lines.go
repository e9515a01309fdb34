package jsondoc

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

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

// ObjectLines gives the line on which each object of a tree starts. root is what [Parse] made of data.
func ObjectLines(data []byte, root any) map[*Object]int {
	lines := map[*Object]int{}
	data = TrimBOM(data)
	d := jsontext.NewDecoder(bytes.NewBuffer(data), Lenient)
	line := 1
	counted := int64(0)
	var read func(v any)
	read = func(v any) {
		token, _ := d.ReadToken() // data has parsed before
		line += bytes.Count(data[counted:d.InputOffset()], []byte("\n"))
		counted = d.InputOffset()
		switch token.Kind() {
		case '{':
			lines[AsObject(v)] = line
			for d.PeekKind() == '"' {
				name, _ := d.ReadToken()
				read(AsObject(v).Get(name.String()))
			}
		case '[':
			items, _ := v.([]any)
			for i := 0; d.PeekKind() != ']'; i++ {
				if i < len(items) {
					read(items[i])
				} else { // under a repeated name, of which the tree has the last
					read(nil)
				}
			}
		default:
			return
		}
		_, _ = d.ReadToken()
	}
	read(root)
	delete(lines, nil)
	return lines
}
