package secret

import (
	"bytes"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Set is the secrets that one call must not show. The zero value is empty.
type Set struct{ values []string }

// Clone returns a set that can be added to without changing s.
func (s *Set) Clone() Set { return Set{slices.Clip(s.values)} }

// AddCredentials adds passwords and tokens.
func (s *Set) AddCredentials(values ...string) { s.add(minCredential, values) }

// AddOthers adds the values of cookies and headers.
func (s *Set) AddOthers(values ...string) { s.add(minOther, values) }

// add keeps each value in the spellings that a site may echo: as it is, in a
// URL, out of one, in HTML, and inside JSON that is itself inside a string.
func (s *Set) add(shortest int, values []string) {
	for _, value := range values {
		if utf8.RuneCountInString(value) < shortest || len(s.values) >= maxValues {
			continue
		}
		quoted, escaped := jsondoc.AppendString(nil, value), url.QueryEscape(value)
		unescaped, _ := url.PathUnescape(value)
		for _, spelling := range []string{value, escaped, strings.ReplaceAll(escaped, "+", "%20"),
			unescaped, html.EscapeString(value), string(quoted[1 : len(quoted)-1])} {
			if len(spelling) >= minCredential && !slices.Contains(s.values, spelling) {
				s.values = append(s.values, spelling)
			}
		}
	}
}

// In reports whether data holds any secret.
func (s *Set) In(data []byte) bool {
	return slices.ContainsFunc(s.values, func(value string) bool { return bytes.Contains(data, []byte(value)) })
}

// Text masks each secret in plain text.
func (s *Set) Text(plain string) string {
	// The longest goes first, so that one secret inside another leaves no tail.
	longest := ""
	for _, value := range s.values {
		if len(value) > len(longest) && strings.Contains(plain, value) {
			longest = value
		}
	}
	if longest == "" {
		return plain
	}
	parts := strings.Split(plain, longest)
	for i, part := range parts {
		parts[i] = s.Text(part)
	}
	return strings.Join(parts, Mask)
}

// JSON masks each secret in the strings of compact JSON, and a number that is
// itself a secret. The rest is left byte for byte.
func (s *Set) JSON(data jsondoc.Raw) jsondoc.Raw {
	if !slices.ContainsFunc(s.values, func(value string) bool {
		quoted := jsondoc.AppendString(nil, value)
		return bytes.Contains(data, quoted[1:len(quoted)-1])
	}) {
		return data
	}
	var out jsondoc.Raw
	copied := 0
	for start, end := range data.Scalars() {
		if end-start < minCredential {
			continue
		}
		plain := data[start:end].Text()
		if masked := s.Text(plain); masked != plain && (data[start] == '"' || masked == Mask) {
			out, copied = jsondoc.AppendString(append(out, data[copied:start]...), masked), end
		}
	}
	return append(out, data[copied:]...)
}
