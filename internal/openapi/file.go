package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const (
	maxMarks = 6_000_000
	yamlCost = 4 // the library's nodes take that many times the memory
)

// Error says where a document is at fault.
type Error struct {
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause) }

// Claims reports whether data is for [Convert] to judge: anything but a JSON object with no "openapi" or "swagger" key.
// It builds no tree, and reads no further than it must.
func Claims(data []byte) bool {
	if firstByte(data) != '{' {
		return true
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(jsondoc.TrimBOM(data)), jsondoc.Lenient)
	for _, err := d.ReadToken(); err == nil; err = d.SkipValue() {
		name, err := d.ReadToken()
		if err != nil || name.Kind() != '"' {
			return false
		}
		switch name.String() {
		case "openapi", "swagger", "paths", "components":
			return true
		case "protocol", "capabilities":
			return false
		}
	}
	return false
}

func firstByte(data []byte) byte {
	if start := bytes.TrimSpace(jsondoc.TrimBOM(data)); len(start) > 0 {
		return start[0]
	}
	return 0
}

// file is one parsed file of a document.
type file struct {
	name   string
	data   []byte
	root   any
	isYAML bool
	lines  map[*jsondoc.Object]int // for JSON, nil until a fault needs it
}

// parse adds a file to the document.
func (c *converter) parse(name string, data []byte) (f *file, err error) {
	first := firstByte(data)
	f = &file{name: name, data: data, isYAML: first != '{'}
	switch {
	case len(data) > MaxBytes:
		return nil, &Error{name, 1, fmt.Sprintf("it is larger than the limit of %d MiB", MaxBytes>>20)}
	case first == 0:
		return nil, &Error{name, 1, "it is empty"}
	case first == '<':
		return nil, &Error{name, 1, "it is an HTML page, not an AURA manifest or an OpenAPI document"}
	}
	if c.marks += f.marks(); c.marks > maxMarks {
		return nil, &Error{name, 1, fmt.Sprintf("it has more values than the limit of about %g million in JSON, or %g million in YAML",
			maxMarks/1e6, maxMarks/yamlCost/1e6)}
	}
	if f.isYAML {
		err = f.parseYAML()
	} else {
		f.root, err = jsondoc.Parse(data)
	}
	if syntax, ok := errors.AsType[*jsondoc.SyntaxError](err); ok {
		return nil, &Error{name, syntax.Line, "broken JSON: " + syntax.Cause}
	} else if err == nil {
		c.files, c.size = append(c.files, f), c.size+len(data)
	}
	return f, err
}

// marks counts the punctuation that may start a value. That bounds the memory of the tree before it is built.
func (f *file) marks() (n int) {
	for _, mark := range []string{",", ":", "[", "{", "- ", "-\t", "-\n", "-\r", "?"} {
		n += bytes.Count(f.data, []byte(mark))
	}
	if f.isYAML {
		return n * yamlCost
	}
	return n
}

func (f *file) lineAt(offset int) int { return 1 + bytes.Count(f.data[:offset], []byte("\n")) }

func (f *file) lastLine() int { return f.lineAt(len(bytes.TrimRight(f.data, " \t\r\n"))) }

// lineOf returns the line on which an object starts, or 0 if it is not in this file.
func (f *file) lineOf(o *jsondoc.Object) int {
	if f.lines == nil {
		f.indexJSON()
	}
	return f.lines[o]
}

// indexJSON reads the file again beside its tree, to learn each object's line.
func (f *file) indexJSON() {
	f.lines = map[*jsondoc.Object]int{}
	data := jsondoc.TrimBOM(f.data)
	d := jsontext.NewDecoder(bytes.NewBuffer(data), jsondoc.Lenient)
	line, counted := 1, int64(0)
	var read func(v any)
	read = func(v any) {
		token, _ := d.ReadToken() // the file has parsed before
		line, counted = line+bytes.Count(data[counted:d.InputOffset()], []byte("\n")), d.InputOffset()
		switch token.Kind() {
		case '{':
			f.lines[jsondoc.AsObject(v)] = line
			for d.PeekKind() == '"' {
				name, _ := d.ReadToken()
				read(jsondoc.AsObject(v).Get(name.String()))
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
	read(f.root)
	delete(f.lines, nil)
}

// fault is an error about one object of the document. Its line is looked up only if it is reported.
type fault struct {
	error
	at *jsondoc.Object
}

func (f *fault) Unwrap() error { return f.error }

func faultAt(at *jsondoc.Object, format string, args ...any) error {
	return &fault{fmt.Errorf(format, args...), at}
}

// locate gives an error its file and line.
func (c *converter) locate(err error) *Error {
	if f, ok := errors.AsType[*fault](err); ok {
		for _, file := range c.files {
			if line := file.lineOf(f.at); line > 0 {
				return &Error{file.name, line, err.Error()}
			}
		}
	}
	return &Error{c.files[0].name, 1, err.Error()}
}

// scalarText returns a string, number or boolean as text, since YAML lets an author leave out the quotes.
func scalarText(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case json.Number:
		return string(v)
	case bool:
		return strconv.FormatBool(v)
	}
	return ""
}

// object makes a JSON object of names and values in turn, without those whose value is empty.
func object(pairs ...any) *jsondoc.Object {
	o := new(jsondoc.Object)
	for i := 0; i < len(pairs); i += 2 {
		value := pairs[i+1]
		if nested, ok := value.(*jsondoc.Object); value != nil && value != "" && (!ok || nested != nil) {
			o.Set(pairs[i].(string), value)
		}
	}
	return o
}
