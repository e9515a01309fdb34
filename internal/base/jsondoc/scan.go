package jsondoc

import (
	"bytes"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The functions in this file look at bytes that may not be JSON at all, and build nothing.
// They are for deciding whether a document is safe, or meant, to be parsed.

// brackets yields the offset of each brace and bracket that is outside a string, and the depth after it.
func brackets[S ~string | ~[]byte](data S) iter.Seq2[int, int] {
	return func(yield func(at, depth int) bool) {
		depth, inString := 0, false
		for at := 0; at < len(data); at++ {
			switch c := data[at]; {
			case c == '"':
				inString = !inString
				continue
			case inString && c == '\\':
				at++
				continue
			case inString:
				continue
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				depth--
			default:
				continue
			}
			if !yield(at, depth) {
				return
			}
		}
	}
}

// DeeperThan reports whether arrays and objects are nested more than limit levels deep.
func DeeperThan[S ~string | ~[]byte](data S, limit int) bool {
	for _, depth := range brackets(data) {
		if depth > limit {
			return true
		}
	}
	return false
}

// MaxValues is an upper bound on the number of values under the top one. It counts punctuation, also in strings.
func MaxValues(data []byte) int {
	return bytes.Count(data, []byte(",")) + bytes.Count(data, []byte("[")) + bytes.Count(data, []byte("{"))
}

// TopNames yields the names of a top-level object's members, up to the first flaw.
func TopNames(data []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		d := jsontext.NewDecoder(bytes.NewBuffer(TrimBOM(data)), Lenient)
		if open, _ := d.ReadToken(); open.Kind() != '{' {
			return
		}
		for {
			name, _ := d.ReadToken()
			if name.Kind() != '"' || !yield(name.String()) || d.SkipValue() != nil {
				return
			}
		}
	}
}

// ObjectAt returns the offsets of the object that a JSON Pointer names.
// What is inside that object is not checked, and may have any depth.
func ObjectAt(data []byte, pointer string) (start, end int, ok bool) {
	d := jsontext.NewDecoder(bytes.NewBuffer(data), Lenient)
	for !atObject(d, pointer) {
		if _, err := d.ReadToken(); err != nil {
			return 0, 0, false
		}
	}
	start = int(d.InputOffset()) + bytes.IndexByte(data[d.InputOffset():], '{')
	for at, depth := range brackets(data[start:]) {
		if depth == 0 {
			return start, start + at + 1, true
		}
	}
	return 0, 0, false
}

// atObject reports whether the decoder has just read the name of the member at pointer, and its value is an object.
func atObject(d *jsontext.Decoder, pointer string) bool {
	_, tokens := d.StackIndex(d.StackDepth())
	return tokens%2 == 1 && d.StackDepth() == strings.Count(pointer, "/") && d.PeekKind() == '{' && string(d.StackPointer()) == pointer
}

// MayOverflowFloat finds what may be a number that no float64 holds: an exponent of three digits, or hundreds of digits.
func MayOverflowFloat(data []byte) bool {
	digits, inExponent := 0, false
	for _, c := range data {
		switch {
		case '0' <= c && c <= '9':
			digits++
			if digits > 200 || inExponent && digits >= 3 {
				return true
			}
		case c == '+' && inExponent:
		default:
			inExponent = digits > 0 && (c == 'e' || c == 'E')
			digits = 0
		}
	}
	return false
}
