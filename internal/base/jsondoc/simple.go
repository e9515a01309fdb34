package jsondoc

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Most replies are compact already, and hold nothing that needs care. Checking
// for that, and quoting such JSON, are the bulk of a call's work on a large
// reply, and these loops do it in a third of the general encoder's time.

const (
	maxSimpleDepth  = 64
	maxSimpleDigits = 15
)

// special marks the bytes that a JSON string cannot hold as they are.
var special = func() (table [256]bool) {
	for c := range ' ' {
		table[c] = true
	}
	table['"'] = true
	table['\\'] = true
	return table
}()

// Simple reports whether data is JSON that [Compact] would leave as it is, with shallow nesting, and only
// numbers that any parser reads exactly. It errs toward false. It outlines the data on the way.
func Simple(data []byte) (outline Outline, ok bool) {
	ok = outline.value(data, 0, 0) == len(data) && utf8.Valid(data)
	return outline, ok
}

// value returns the offset past the value at i, or -1.
func (o *Outline) value(data []byte, i, depth int) int {
	if i < 0 || i >= len(data) {
		return -1
	}
	switch c := data[i]; c {
	case '"':
		return simpleString(data, i)
	case '{', '[':
		start, closer := i, c+2 // in ASCII
		if i+1 < len(data) && data[i+1] == closer {
			return i + 2
		}
		for count := 1; depth < maxSimpleDepth; count++ {
			i++
			if c == '{' {
				i = simpleString(data, i)
				if i < 0 || i >= len(data) || data[i] != ':' {
					return -1
				}
				i++
			}
			i = o.value(data, i, depth+1)
			if i < 0 || i >= len(data) || data[i] != ',' && data[i] != closer {
				return -1
			}
			if data[i] == closer {
				o.add(data[start:i+1], count)
				return i + 1
			}
		}
		return -1
	case 't':
		return literal(data, i, "true")
	case 'f':
		return literal(data, i, "false")
	case 'n':
		return literal(data, i, "null")
	}
	return simpleNumber(data, i)
}

func simpleString(data []byte, i int) int {
	if i >= len(data) || data[i] != '"' {
		return -1
	}
	for i++; i < len(data); i++ {
		c := data[i]
		if !special[c] {
			continue
		}
		if c == '"' {
			return i + 1
		}
		i++
		if c != '\\' || i >= len(data) || strings.IndexByte(`"\\ntr`, data[i]) < 0 {
			return -1
		}
	}
	return -1
}

func literal(data []byte, i int, word string) int {
	if end := i + len(word); end <= len(data) && string(data[i:end]) == word {
		return end
	}
	return -1
}

func simpleNumber(data []byte, i int) int {
	digits := func() (n int) {
		for ; i < len(data) && data[i]-'0' <= 9; i++ {
			n++
		}
		return n
	}
	if data[i] == '-' {
		i++
	}
	if n := digits(); n == 0 || n > maxSimpleDigits || n > 1 && data[i-n] == '0' {
		return -1
	}
	if i < len(data) && data[i] == '.' {
		i++
		if digits() == 0 {
			return -1
		}
	}
	return i
}

// AppendQuoted appends compact JSON as a JSON string, like [AppendString].
// It has no control character and no invalid UTF-8, so only two bytes need an escape.
func (r Raw) AppendQuoted(dst []byte) []byte {
	n := len(dst)
	dst = slices.Grow(dst, 2*len(r)+2)[:n+2*len(r)+2]
	dst[n] = '"'
	n++
	for _, c := range r {
		dst[n] = '\\'
		if special[c] {
			n++
		}
		dst[n] = c
		n++
	}
	return append(dst[:n], '"')
}
