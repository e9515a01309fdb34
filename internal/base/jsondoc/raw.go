package jsondoc

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Raw is valid, compact JSON that is read where it lies. A reply of many
// megabytes would take some thirty times its size as a tree.
type Raw []byte

// Compact checks that data is JSON and drops its spaces and needless escapes.
// Each string then has one spelling, so a search of the bytes finds any text.
func Compact(data []byte) (Raw, bool) {
	out, err := jsontext.AppendFormat(make([]byte, 0, len(data)), data, Lenient)
	return out, err == nil
}

// Text returns the content of a JSON string, or any other value as written.
func (r Raw) Text() string {
	if len(r) == 0 || r[0] != '"' {
		return string(r)
	}
	text, _ := jsontext.AppendUnquote(nil, r)
	return string(text)
}

// Elements yields the members of an object, each with its quoted name, or the
// items of an array, each with a nil name.
func (r Raw) Elements() iter.Seq2[Raw, Raw] {
	return func(yield func(name, value Raw) bool) {
		if len(r) == 0 || r[0] != '{' && r[0] != '[' {
			return
		}
		for at := 1; at < len(r)-1; {
			var name Raw
			if r[0] == '{' {
				end := r.endOf(at)
				name, at = r[at:end], end+1
			}
			end := r.endOf(at)
			if !yield(name, r[at:end]) {
				return
			}
			at = end + 1
		}
	}
}

// Scalars yields the start and end of each string, number and literal, the
// names of members included.
func (r Raw) Scalars() iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for at := 0; at < len(r); {
			switch r[at] {
			case '{', '}', '[', ']', ',', ':':
				at++
			default:
				end := r.endOf(at)
				if !yield(at, end) {
					return
				}
				at = end
			}
		}
	}
}

// endOf returns the offset just past the value that starts at start.
func (r Raw) endOf(start int) int {
	depth := 0
	for at := start; at < len(r); at++ {
		switch r[at] {
		case '"':
			for at++; r[at] != '"'; at++ {
				if r[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return at
			}
			depth--
		case ',', ':':
			if depth == 0 {
				return at
			}
		}
	}
	return len(r)
}

// JSONLookup lets package jsonpointer descend into the value.
func (r Raw) JSONLookup(token string) (any, error) {
	quoted := AppendString(nil, token)
	index, err := strconv.Atoi(token)
	if err != nil || strconv.Itoa(index) != token {
		index = -1
	}
	i := 0
	for name, value := range r.Elements() {
		if name == nil && i == index || bytes.Equal(name, quoted) {
			return value, nil
		}
		i++
	}
	return nil, errNoMember
}
