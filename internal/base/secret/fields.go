package secret

import (
	"bytes"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const (
	// maxFields bounds the secrets that one document gives.
	maxFields = 1000
	maxName   = 200
)

var (
	// hints are parts of all the names that [Named] accepts. Looking for them is far cheaper.
	hints = []string{"pass", "pw", "secret", "token", "jwt", "otp", "key", "session", "credential", "authorization", "access", "refresh"}
	// These hold a secret only if what is under them is long: {"tokens": {"access": "eyJ…"}}.
	doubtfulNames = []string{"tokens", "access", "refresh"}
)

// mayHold reports whether JSON, or a name, has any of the hints.
func mayHold(data []byte) bool {
	lower := bytes.ToLower(data)
	return slices.ContainsFunc(hints, func(hint string) bool { return bytes.Contains(lower, []byte(hint)) })
}

// HideArguments puts [Mask] in each field that is [Named] like a secret, whatever its length, and returns the values that it hid.
func HideArguments(arguments []byte) (masked jsondoc.Raw, values []string) {
	h := hider{data: arguments, mask: Mask}
	return h.run()
}

// TakeCredentials is [HideArguments] for the reply to a sign-in, with [InReply] for a mask. After
// a failure it takes only what looks like a token, as {"password": "is too short"} is no secret.
func TakeCredentials(reply []byte, succeeded bool) (masked jsondoc.Raw, values []string) {
	h := hider{data: reply, mask: InReply, onlyTokens: !succeeded}
	masked, values = h.run()
	if h.hidden > maxFields {
		return jsondoc.Quote([]byte(InReply)), values
	}
	return masked, values
}

// InParameters returns the tokens, by their names, in a URL or a form-encoded body.
func InParameters(encoded string) (values []string) {
	for parameter := range strings.FieldsFuncSeq(encoded, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`?&#"`, r) }) {
		name, value, _ := strings.Cut(parameter, "=")
		if len(values) < maxFields && len(name) <= maxName && tokenLike(value) && Named(name) {
			values = append(values, strings.Clone(value))
		}
	}
	return values
}

func tokenLike(value string) bool {
	return len(value) >= minOther && !strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' })
}

// hider copies JSON with masks in place of its secret fields.
type hider struct {
	data       jsondoc.Raw
	mask       string
	onlyTokens bool

	out    jsondoc.Raw
	copied int // how much of data is in out
	hidden int
	values []string
}

// suspicion says which of the values under a name are secrets.
type suspicion int

const (
	none     suspicion = iota
	ifLong             // under a doubtful name, or further down from a secret's
	direct             // any value, or any item of an array
	anyDepth           // under a password: {"password": {"first": …, "second": …}}
)

func (h *hider) run() (jsondoc.Raw, []string) {
	if mayHold(h.data) {
		h.value(0, none)
	}
	if h.hidden == 0 {
		return h.data, nil
	}
	return append(h.out, h.data[h.copied:]...), h.values
}

func (h *hider) value(at int, s suspicion) (end int) {
	switch h.data[at] {
	case '{', '[':
		return h.data.Walk(at, func(name jsondoc.Raw, at int) int { return h.value(at, s.under(name)) })
	case 't', 'f', 'n':
		return h.data.End(at)
	}
	// A reply with more secrets than can be remembered is dropped whole, so the rest of it needs no masks.
	end = h.data.End(at)
	if s == none || h.mask == InReply && h.hidden > maxFields {
		return end
	}
	value := h.data[at:end].Text()
	if value == "" || value == Mask || value == InReply || s == ifLong && len(value) < 2*minOther || h.onlyTokens && !tokenLike(value) {
		return end
	}
	h.out = jsondoc.AppendString(append(h.out, h.data[h.copied:at]...), h.mask)
	h.copied = end
	h.hidden++
	if h.hidden <= maxFields {
		h.values = append(h.values, value)
	}
	return end
}

// under is the suspicion for an element, by its quoted name, of a value under s.
func (s suspicion) under(quoted jsondoc.Raw) suspicion {
	if quoted == nil || s == anyDepth {
		return s
	}
	if len(quoted) <= maxName && mayHold(quoted) {
		switch name := quoted.Text(); {
		case Named(name) && strings.Contains(strings.ToLower(name), "pass"):
			return anyDepth
		case Named(name):
			return direct
		case slices.Contains(doubtfulNames, name):
			return ifLong
		}
	}
	return min(s, ifLong)
}
