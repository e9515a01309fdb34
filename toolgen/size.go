package toolgen

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"
)

// Some hosts cut a result past 40,000 bytes, as they count them once it is quoted inside their own JSON.
// Whoever allows more characters than the default has a host that takes more.
const (
	defaultChars = 30_000
	maxHostBytes = 39_000
)

// limit is the most characters that a result may have.
type limit int

// excess is about how many characters must go for data to be within the limit. If it is, excess is not positive.
func (l limit) excess(data []byte) int {
	return width(data) - l.charsLike(data)
}

// charsLike is how many characters fit, if they take as many bytes as those at the start of data.
func (l limit) charsLike(data []byte) int {
	if l > defaultChars {
		return int(l)
	}
	data = data[:min(len(data), maxHostBytes+1)]
	return min(int(l), int(int64(width(data))*maxHostBytes/int64(hostBytes(data))))
}

func hostBytes(data []byte) int {
	return len(data) + bytes.Count(data, []byte(`"`)) + bytes.Count(data, []byte(`\`))
}

func fits(data []byte, budget int) bool {
	return len(data) <= budget || widthUpTo(data, budget) <= budget
}

// widthUpTo is [width], but for data that is sure to be over a budget it gives the length, and reads nothing.
func widthUpTo(data []byte, budget int) int {
	const maxBytesInUnit = 3
	if len(data)/maxBytesInUnit > budget {
		return len(data)
	}
	return width(data)
}

// width counts UTF-16 units, as hosts do. That is never fewer than the characters.
func width(data []byte) int {
	n := len(data)
	for len(data) > 0 {
		const highBits = 0x8080808080808080
		if len(data) >= 8 && binary.LittleEndian.Uint64(data)&highBits == 0 {
			data = data[8:]
			continue
		}
		if c := data[0]; c >= 0xf0 {
			n++
		} else if !utf8.RuneStart(c) {
			n--
		}
		data = data[1:]
	}
	return n
}

// charLen is the length of the first character, or escape, in a part of a compact JSON string.
func charLen(quoted []byte) int {
	switch {
	case quoted[0] != '\\':
		_, size := utf8.DecodeRune(quoted)
		return size
	case quoted[1] != 'u':
		return len(`\n`)
	case bytes.EqualFold(quoted[2:3], []byte("d")) && bytes.ContainsAny(quoted[3:4], "89abAB") && bytes.HasPrefix(quoted[6:], []byte(`\u`)):
		return len(`\ud83d\ude00`)
	}
	return len(`\u0000`)
}
