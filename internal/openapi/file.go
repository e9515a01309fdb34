package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

// Claims reports whether data has one of the top-level keys of an OpenAPI document, in JSON or in YAML.
// It builds no tree, and reads no further than it must.
func Claims(data []byte) bool {
	if firstByte(data) != '{' {
		return claimsYAML(data)
	}
	for name := range jsondoc.TopNames(data) {
		switch name {
		case "openapi", "swagger", "paths", "components":
			return true
		case "protocol", "capabilities":
			return false
		}
	}
	return false
}

func claimsYAML(data []byte) bool {
	data = conversion.UTF8(data)
	ends := "\r\n"
	if bytes.HasPrefix(bytes.TrimLeft(data, "- \r\n"), []byte("{")) { // in flow style, a line has many keys
		ends += ","
	}
	for line := range bytes.FieldsFuncSeq(data, func(r rune) bool { return strings.ContainsRune(ends, r) }) {
		key, value, _ := bytes.Cut(line, []byte(":"))
		switch string(bytes.Trim(key, ` "'{-`)) {
		case "openapi", "swagger":
			if len(value) > 0 {
				return true
			}
		case "paths", "components":
			if line[0] != ' ' {
				return true
			}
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
		return nil, &conversion.Error{File: name, Line: 1, Cause: fmt.Sprintf("it is larger than the limit of %d MiB", MaxBytes>>20)}
	case first == 0:
		return nil, &conversion.Error{File: name, Line: 1, Cause: "it is empty"}
	case first == '<':
		return nil, &conversion.Error{File: name, Line: 1, Cause: "it is an HTML page"}
	case f.isYAML:
		f.data = conversion.UTF8(data)
	}
	c.budget.AddFile(len(data))
	if !c.budget.Spend(f.parseSteps()) {
		return nil, f.tooCostly(1, "it has too many values")
	}
	if f.isYAML {
		err = f.parseYAML(&c.budget)
	} else {
		f.root, err = jsondoc.Parse(data)
	}
	if syntax, ok := errors.AsType[*jsondoc.SyntaxError](err); ok {
		return nil, &conversion.Error{File: name, Line: syntax.Line, Cause: "broken JSON: " + syntax.Cause}
	}
	if err != nil {
		return nil, err
	}
	c.files = append(c.files, f)
	return f, nil
}

func (f *file) tooCostly(line int, cause string) error {
	return &conversion.Error{File: f.name, Line: line, Cause: fmt.Sprintf("%v, as %s", conversion.ErrTooCostly, cause)}
}

func (f *file) lineAt(offset int) int { return 1 + bytes.Count(f.data[:offset], []byte("\n")) }

func (f *file) lastLine() int { return f.lineAt(len(bytes.TrimRight(f.data, " \t\r\n"))) }

// lineOf returns the line on which an object starts, or 0 if it is not in this file.
func (f *file) lineOf(o *jsondoc.Object) int {
	if f.lines == nil {
		f.lines = jsondoc.ObjectLines(f.data, f.root)
	}
	return f.lines[o]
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
func (c *converter) locate(err error) *conversion.Error {
	c.budget.Spend(faultSteps + len(c.files)/10)
	if deep, ok := errors.AsType[*schema.IncludeError](err); ok {
		err = &fault{err, deep.At}
	}
	if f, ok := errors.AsType[*fault](err); ok {
		for _, file := range c.files {
			if line := file.lineOf(f.at); line > 0 {
				return &conversion.Error{File: file.name, Line: line, Cause: err.Error()}
			}
		}
	}
	return &conversion.Error{File: c.files[0].name, Line: 1, Cause: err.Error()}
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
	setAll(o, pairs...)
	return o
}

// setAll sets names and values in turn, but for those whose value is empty.
func setAll(o *jsondoc.Object, pairs ...any) {
	for pair := range slices.Chunk(pairs, 2) {
		value := pair[1]
		if nested, ok := value.(*jsondoc.Object); value != nil && value != "" && (!ok || nested != nil) {
			o.Set(pair[0].(string), value)
		}
	}
}
