// Package secret recognises credentials by their names, and masks them by
// their values.
package secret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/internal/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/text"
)

// Mask stands in for a secret.
const Mask = "[hidden]"

// A shorter value could well be an ordinary word or number, and masking it
// would damage data. Cookies and headers often hold no secret at all.
const (
	minCredential = 8
	minOther      = 16
)

// maxValues bounds the time that masking takes, when a caller or a site offers thousands.
const maxValues = 1000

var (
	// A name's last word decides: "token_type" and "password_hint" are no secrets.
	secretWords = []string{
		"password", "passwd", "passphrase", "passcode", "pwd", "secret", "token", "jwt", "otp",
		"apikey", "accesstoken", "refreshtoken", "authtoken", "sessionid", "credential", "authorization",
	}
	// These are passed over at the end of a name, as digits are: "password_confirmation".
	qualifiers = []string{"confirmation", "confirm", "again", "repeat", "new", "old", "current", "hash", "value"}
	keyKinds   = []string{"api", "secret", "private", "access"}
	// A token for paging is data that the model has to pass back.
	cursorWords = []string{"page", "paging", "pagination", "next", "prev", "previous", "cursor", "continuation", "sync"}
	// These hold a secret only if what is under them is long: {"tokens": {"access": "eyJ…"}}.
	doubtfulNames = []string{"tokens", "access", "refresh"}
)

// Named reports whether an argument or field of this name holds a secret.
func Named(name string) bool {
	words := text.Words(name)
	for _, last := range slices.Backward(words) {
		switch {
		case slices.Contains(qualifiers, last) || strings.Trim(last, "0123456789") == "":
		case last == "token":
			return !containsAny(words, cursorWords)
		case last == "key":
			return containsAny(words, keyKinds)
		case last == "id":
			return len(words) == 2 && words[0] == "session"
		default:
			return slices.Contains(secretWords, last) || strings.HasSuffix(last, "password")
		}
	}
	return false
}

// hints are parts of the names above. Compact JSON with none of them has nothing to hide.
var hints = []string{"pass", "pwd", "secret", "token", "jwt", "otp", "key", "session", "credential", "authorization", "access", "refresh"}

// MayHold reports whether [Hide] could find anything in compact JSON. It is far cheaper.
func MayHold(data []byte) bool {
	lower := bytes.ToLower(data)
	return slices.ContainsFunc(hints, func(hint string) bool { return bytes.Contains(lower, []byte(hint)) })
}

func containsAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(wanted, w) })
}

// Hide masks, in place, each field of a tree that is [Named] like a secret,
// whatever its length. It returns the values that it masked.
func Hide(tree any) (values []string) {
	var hide func(v any, shortest int) any
	hide = func(v any, shortest int) any {
		switch v := v.(type) {
		case *jsondoc.Object:
			for name, member := range v.All() {
				switch {
				case Named(name):
					v.Set(name, hide(member, 1))
				case shortest > 0 || slices.Contains(doubtfulNames, name):
					v.Set(name, hide(member, 2*minOther))
				default:
					hide(member, 0)
				}
			}
		case []any:
			for i, item := range v {
				v[i] = hide(item, shortest)
			}
		case string, json.Number:
			if shortest > 0 && v != Mask && len(fmt.Sprint(v)) >= shortest {
				values = append(values, fmt.Sprint(v))
				return Mask
			}
		}
		return v
	}
	hide(tree, 0)
	return values
}

// Set is the secrets that one call must not show. The zero value is empty.
type Set struct{ values []string }

// Clone returns a set that can be added to without changing s.
func (s *Set) Clone() Set { return Set{slices.Clip(s.values)} }

// AddCredentials adds passwords and tokens.
func (s *Set) AddCredentials(values ...string) { s.add(minCredential, values) }

// AddOthers adds the values of cookies and headers.
func (s *Set) AddOthers(values ...string) { s.add(minOther, values) }

// add keeps each value in the spellings that a site may echo: as it is, in a
// URL, out of one, and inside JSON that is itself inside a string.
func (s *Set) add(shortest int, values []string) {
	for _, value := range values {
		if utf8.RuneCountInString(value) < shortest || len(s.values) >= maxValues {
			continue
		}
		quoted, escaped := jsondoc.AppendString(nil, value), url.QueryEscape(value)
		unescaped, _ := url.PathUnescape(value)
		for _, spelling := range []string{value, escaped, strings.ReplaceAll(escaped, "+", "%20"), unescaped, string(quoted[1 : len(quoted)-1])} {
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
