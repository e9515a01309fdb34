// Package secret recognises credentials by their names, and masks them by
// their values.
package secret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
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
		case last == "pass" || last == "pw": // but not a boarding_pass
			return words[0] == last || words[0] == "user"
		case last == "id":
			return len(words) == 2 && words[0] == "session"
		default:
			return slices.Contains(secretWords, last) || strings.HasSuffix(last, "password")
		}
	}
	return false
}

// hints are parts of the names above. Compact JSON with none of them has nothing to hide.
var hints = []string{"pass", "pw", "secret", "token", "jwt", "otp", "key", "session", "credential", "authorization", "access", "refresh"}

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
func Hide(tree any) []string { return hideIf(tree, func(string) bool { return true }) }

// HideTokens is [Hide] for a tree where such a field may hold a complaint about the secret.
func HideTokens(tree any) []string { return hideIf(tree, tokenLike) }

func tokenLike(value string) bool {
	return len(value) >= minOther && !strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' })
}

var parameter = regexp.MustCompile(`(?:^|[?&#])([\w.-]+)=([^&#"\s]+)`)

// InParameters returns the tokens, by their names, in a URL or a form-encoded body.
func InParameters(encoded string) (values []string) {
	for _, match := range parameter.FindAllStringSubmatch(encoded, maxValues) {
		if Named(match[1]) && tokenLike(match[2]) {
			values = append(values, match[2])
		}
	}
	return values
}

func hideIf(tree any, secret func(value string) bool) (values []string) {
	// A value under a secret's name is masked if it has at least shortest bytes.
	const always = -1 // as 1, and at any depth: {"password": {"first": …, "second": …}}
	var hide func(v any, shortest int) any
	hide = func(v any, shortest int) any {
		switch v := v.(type) {
		case *jsondoc.Object:
			for name, member := range v.All() {
				switch named := Named(name); {
				case shortest == always || named && strings.Contains(strings.ToLower(name), "pass"):
					v.Set(name, hide(member, always))
				case named:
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
			if value := fmt.Sprint(v); shortest != 0 && v != Mask && len(value) >= max(1, shortest) && secret(value) {
				values = append(values, value)
				return Mask
			}
		}
		return v
	}
	hide(tree, 0)
	return values
}
