// Package jsondoc reads and writes JSON without losing what encoding/json
// drops: the order of an object's members and the digits of a number.
//
// A tree is made of nil, bool, json.Number, string, []any and *Object. It suits
// small documents that are edited. Large ones stay as [Raw] bytes.
package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient accepts what JavaScript's JSON.parse accepts: a repeated name, of
// which the last wins, and a lone surrogate, which becomes U+FFFD.
var Lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// SyntaxError says where a document stops being JSON.
type SyntaxError struct {
	Line  int
	Cause string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// TrimBOM drops a leading UTF-8 byte order mark.
func TrimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// Parse reads one JSON value into a tree. Its error is a *SyntaxError.
func Parse(data []byte) (any, error) {
	data = TrimBOM(data)
	d := decoders.Get().(*jsontext.Decoder)
	defer func() {
		d.Reset(new(bytes.Buffer))
		decoders.Put(d)
	}()
	d.Reset(bytes.NewBuffer(data), Lenient)
	v, err := readValue(d)
	if err != nil {
		return nil, syntaxError(data, err)
	}
	if rest := bytes.TrimLeft(data[d.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, syntaxErrorAt(data, len(data)-len(rest), "more text follows the end of the JSON")
	}
	return v, nil
}

// ParseObject returns the object that data holds, or nil if it is empty, malformed or another kind of value.
func ParseObject(data []byte) *Object {
	if len(data) == 0 { // absent JSON is usual on the path of a call, and needs no error made for it
		return nil
	}
	tree, _ := Parse(data)
	return AsObject(tree)
}

func readValue(d *jsontext.Decoder) (any, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return readObject(d)
	case '[':
		return readArray(d)
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	default:
		return nil, nil
	}
}

func readObject(d *jsontext.Decoder) (*Object, error) {
	object := new(Object)
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		name := token.String()
		value, err := readValue(d)
		if err != nil {
			return nil, err
		}
		object.Set(name, value)
	}
}

func readArray(d *jsontext.Decoder) ([]any, error) {
	items := []any{}
	for d.PeekKind() != ']' {
		item, err := readValue(d)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := d.ReadToken()
	return items, err
}

func syntaxError(data []byte, err error) *SyntaxError {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return &SyntaxError{lineAt(data, len(bytes.TrimRight(data, " \t\r\n"))), "the JSON ends too soon"}
	}
	return syntaxErrorAt(data, int(syntax.ByteOffset), syntax.Err.Error())
}

func syntaxErrorAt(data []byte, offset int, cause string) *SyntaxError {
	rest := bytes.TrimLeft(data[min(offset, len(data)):], ", \t\r\n")
	switch {
	case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("/*")), bytes.HasPrefix(rest, []byte("#")):
		cause = "it has a comment, which JSON does not allow; remove it"
	case bytes.HasPrefix(rest, []byte("```")):
		cause = "it has a Markdown code fence; remove it"
	}
	return &SyntaxError{lineAt(data, offset), cause}
}

// Marshal writes a tree as compact JSON, escaping only what JSON demands.
func Marshal(v any) []byte { return Append(make([]byte, 0, 128), v) }

// Append is [Marshal] onto the end of dst. A tree may also hold [Raw] values.
// It panics on a value of any other type, which only a mistake in this program can put there.
func Append(dst []byte, v any) []byte {
	switch v := v.(type) {
	case *Object:
		dst = append(dst, '{')
		for i, m := range v.list() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = Append(append(AppendString(dst, m.name), ':'), m.value)
		}
		return append(dst, '}')
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = Append(dst, item)
		}
		return append(dst, ']')
	case string:
		return AppendString(dst, v)
	case json.Number:
		return append(dst, v...)
	case Raw:
		return append(dst, v...)
	case bool:
		return strconv.AppendBool(dst, v)
	case nil:
		return append(dst, "null"...)
	}
	panic(fmt.Sprintf("jsondoc: a tree cannot hold a %T", v))
}

// AppendString appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the error only reports that replacement
	return dst
}

// MapStrings replaces, in place, each string value in a tree with what change makes of it.
func MapStrings(v any, change func(string) string) any {
	switch v := v.(type) {
	case *Object:
		for i, m := range v.list() {
			v.members[i].value = MapStrings(m.value, change)
		}
	case []any:
		for i, item := range v {
			v[i] = MapStrings(item, change)
		}
	case string:
		return change(v)
	}
	return v
}

// TypeOf names a value's type as JSON Schema does.
func TypeOf(v any) string {
	switch v.(type) {
	case *Object:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case json.Number:
		return "number"
	case bool:
		return "boolean"
	}
	return "null"
}
