package jsondoc

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-openapi/jsonpointer"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// Raw is valid, compact JSON that is read where it lies. A reply of many
// megabytes would take some thirty times its size as a tree.
type Raw []byte

// Compact checks that data is JSON and drops its spaces and needless escapes.
// Each string then has one spelling, so a search of the bytes finds any text.
func Compact(data []byte) (Raw, bool) {
	if !utf8.Valid(data) { // the encoder would mend it too, in buffers that grow by steps
		data, _, _ = transform.Append(runes.ReplaceIllFormed(), make([]byte, 0, len("\ufffd")*len(data)), data)
	}
	// The encoder writes straight into a bytes.Buffer, and moves it unless a quarter stays free.
	out := bytes.NewBuffer(make([]byte, 0, len(data)+len(data)/4+2))
	if jsontext.NewEncoder(out, Lenient).WriteValue(data) != nil {
		return nil, false
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), true
}

// Text returns the content of a JSON string, or any other value as written.
func (r Raw) Text() string {
	if len(r) == 0 || r[0] != '"' {
		return string(r)
	}
	return string(r.Unquoted())
}

// StartsWith reports whether r is a string whose first character, after any white space, is c.
func (r Raw) StartsWith(c byte) bool {
	const mostSpace = 1000
	if len(r) == 0 || r[0] != '"' {
		return false
	}
	text, _ := jsontext.AppendUnquote(nil, r[:min(len(r), mostSpace)]) // it gives what it read of a string that is cut
	text = bytes.TrimSpace(text)
	return len(text) > 0 && text[0] == c
}

// Unquoted returns the content of a JSON string. It may share memory with r.
func (r Raw) Unquoted() []byte {
	if bytes.IndexByte(r, '\\') < 0 {
		return r[1 : len(r)-1 : len(r)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, r)
	return text
}

// Quote writes text as a JSON string, in one allocation. Invalid UTF-8 becomes U+FFFD.
func Quote(text []byte) Raw { return AppendString(make([]byte, 0, QuotedLen(text)), text) }

// QuotedLen is the length of what [Quote] returns: up to six times that of text.
func QuotedLen(text []byte) int {
	n := len(text) + len(`""`)
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c >= utf8.RuneSelf:
			_, size := utf8.DecodeRune(text[at:])
			at += size - 1
			if size == 1 {
				n += len("\ufffd") - 1
			}
		case !special[c]:
		case c >= ' ' || c >= '\b' && c <= '\r' && c != '\v':
			n++
		default:
			n += len(`\u0000`) - 1
		}
	}
	return n
}

// Elements yields the members of an object, each with its quoted name, or the
// items of an array, each with a nil name.
func (r Raw) Elements() iter.Seq2[Raw, Raw] { return Outline(nil).Elements(r) }

// Scalars yields the start and end of each string, number and literal, the
// names of members included.
func (r Raw) Scalars() iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for at := 0; at < len(r); {
			switch r[at] {
			case '{', '}', '[', ']', ',', ':':
				at++
			default:
				end := r.End(at)
				if !yield(at, end) {
					return
				}
				at = end
			}
		}
	}
}

// End returns the offset just past the value that starts at start.
func (r Raw) End(start int) int {
	switch r[start] {
	case '"':
		return r.stringEnd(start)
	case '{', '[':
		return r.containerEnd(start)
	}
	for start < len(r) && r[start] != ',' && r[start] != ']' && r[start] != '}' {
		start++
	}
	return start
}

func (r Raw) stringEnd(start int) int {
	at := start + 1
	for ; r[at] != '"'; at++ {
		if r[at] == '\\' {
			at++
		}
	}
	return at + 1
}

func (r Raw) containerEnd(at int) int {
	for depth := 0; ; at++ {
		switch r[at] {
		case '"':
			at = r.stringEnd(at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return at + 1
			}
		}
	}
}

// Walk calls visit for each element of the object or array at start, with the
// element's quoted name (nil for an item) and the offset of its value. visit
// returns the offset past that value, and Walk the offset past the container.
// A recursive Walk reads each byte once, where [Raw.Elements] would read it once for each level.
func (r Raw) Walk(start int, visit func(name Raw, at int) (end int)) int {
	at := start + 1
	for r[at] != '}' && r[at] != ']' {
		if r[at] == ',' {
			at++
		}
		var name Raw
		if r[start] == '{' {
			end := r.stringEnd(at)
			name, at = r[at:end], end+1
		}
		at = visit(name, at)
	}
	return at + 1
}

// Find returns the value that a JSON Pointer names.
func (r Raw) Find(pointer string) (Raw, bool) {
	start, end, ok := r.span(pointer)
	return r[start:end:end], ok
}

// Replace returns a copy with value in place of the one that pointer names, or r if it names none.
func (r Raw) Replace(pointer string, value Raw) Raw {
	start, end, ok := r.span(pointer)
	switch {
	case !ok:
		return r
	case pointer == "":
		return value
	}
	return slices.Concat(r[:start], value, r[end:])
}

func (r Raw) span(pointer string) (start, end int, ok bool) {
	parsed, err := jsonpointer.New(pointer)
	if err != nil || len(r) == 0 {
		return 0, 0, false
	}
	if pointer == "" {
		return 0, len(r), true
	}
	for _, token := range parsed.DecodedTokens() {
		start, ok = r.child(start, token)
		if !ok {
			return 0, 0, false
		}
	}
	return start, r.End(start), true
}

// child returns the offset of an element of the value at start, without reading that element.
func (r Raw) child(start int, token string) (int, bool) {
	if r[start] != '{' && r[start] != '[' {
		return 0, false
	}
	wanted := AppendString(nil, token)
	index, err := strconv.Atoi(token)
	if err != nil || strconv.Itoa(index) != token {
		index = -1
	}
	for i, at := 0, start; r[at] != '}' && r[at] != ']' && r[at+1] != '}' && r[at+1] != ']'; i++ {
		at++
		found := i == index
		if r[start] == '{' {
			end := r.stringEnd(at)
			found = bytes.Equal(r[at:end], wanted)
			at = end + 1
		}
		if found {
			return at, true
		}
		at = r.End(at)
	}
	return 0, false
}

// Names lists up to most names of an object's members, or of those of an array's first objects. Long names are left out.
func (r Raw) Names(most int) (names []string) {
	const itemsRead, longest = 10, 200
	add := func(object Raw) {
		read := 0
		for name := range object.Elements() {
			read++
			if name == nil || read > most || len(names) == most {
				return
			}
			if len(name) <= longest && !slices.Contains(names, name.Text()) {
				names = append(names, name.Text())
			}
		}
	}
	if len(r) == 0 || r[0] != '[' {
		add(r)
		return names
	}
	read := 0
	for _, item := range r.Elements() {
		add(item)
		read++
		if read == itemsRead {
			break
		}
	}
	return names
}
