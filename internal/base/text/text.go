// Package text makes words from a site safe to show to a model or on a
// terminal, and splits identifiers into words.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	nonJoiner = '\u200c'
	joiner    = '\u200d'
)

// Invisible reports whether r can hide or reorder text, or move a cursor.
// Line breaks, tabs, and the joiners that scripts and emoji need do not count.
func Invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\t' || r == 0x7f
	}
	if r == joiner || r == nonJoiner {
		return false
	}
	const firstExtraSelector = 0xe0100 // these can carry a byte each, unseen
	return r >= firstExtraSelector && unicode.Is(unicode.Variation_Selector, r) ||
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point)
}

// Clean drops invisible characters and cuts s to limit characters.
func Clean(s string, limit int) string {
	if !isPlain(s) {
		s = strings.Map(func(r rune) rune {
			if Invisible(r) {
				return -1
			}
			return r
		}, s)
	}
	if len(s) <= limit || utf8.RuneCountInString(s) <= limit {
		return s
	}
	return Prefix(s, limit-1) + "…"
}

// isPlain reports whether s is only printable ASCII and line feeds, as most of the megabytes in a manifest are.
func isPlain(s string) bool {
	for _, c := range []byte(s) {
		if (c < ' ' || c > '~') && c != '\n' {
			return false
		}
	}
	return true
}

// Line is [Clean] for text that must stay on one line.
func Line(s string, limit int) string {
	return Clean(strings.Join(strings.Fields(s), " "), limit)
}

// Reveal writes invisible characters as JSON escapes. It is for data, where
// dropping them would misreport what was sent or received.
func Reveal(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case !Invisible(r):
			b.WriteRune(r)
		case r > 0xffff:
			r -= 0x10000
			fmt.Fprintf(&b, `\u%04x\u%04x`, 0xd800+r>>10, 0xdc00+r&0x3ff)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

// Prefix returns the first n characters of s.
func Prefix(s string, n int) string {
	for i := range s {
		if n <= 0 {
			return s[:i]
		}
		n--
	}
	return s
}

// List joins up to most names with commas, and counts the rest.
func List(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Words splits prose or an identifier into lower-case words: "getHTTPLog_v2"
// gives get, http, log, v and 2.
func Words(s string) []string {
	var words []string
	for field := range strings.FieldsFuncSeq(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
	}) {
		runes := []rune(field)
		start := 0
		for i := 1; i <= len(runes); i++ {
			if i == len(runes) || startsWord(runes, i) {
				words = append(words, strings.ToLower(string(runes[start:i])))
				start = i
			}
		}
	}
	return words
}

func startsWord(runes []rune, i int) bool {
	before, r := runes[i-1], runes[i]
	if unicode.IsDigit(before) != unicode.IsDigit(r) {
		return true
	}
	return unicode.IsUpper(r) && (!unicode.IsUpper(before) || i+1 < len(runes) && unicode.IsLower(runes[i+1]))
}

// Capitalize puts the first letter in upper case.
func Capitalize(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// Label writes a name as a person would: "User email" for user.email.
func Label(name string) string { return Capitalize(Line(strings.Join(Words(name), " "), 80)) }
