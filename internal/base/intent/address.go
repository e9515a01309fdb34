package intent

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Operation has the names of the members by which one address takes several operations.
var Operation = Words{"method", "action", "do", "op", "cmd", "operation"}

// OperationIn returns the words by which a member names an operation, as do=delete and do[delete]=1 do, or "".
func OperationIn(name, value string) string {
	if Operation.Starts(name) {
		return name + " " + value
	}
	return ""
}

// SignsOut reports whether a GET of an address is likely to end a session. That may also be a longer name, as in Special:UserLogout.
func SignsOut(u *url.URL) bool {
	endsSo := func(part string) bool {
		words := text.Words(part)
		return len(words) > 1 && slices.Contains(SignOut, words[len(words)-1])
	}
	for _, values := range u.Query() {
		if !strings.Contains(values[0], " ") && endsSo(values[0]) {
			return true
		}
	}
	return SignOut.Name(u) || endsSo(path.Base(u.Path))
}

// Name reports whether one of the words is what an address does. It must be a segment or a parameter's
// name, alone or with one other word, or be in an operation member. So a title in a path does not count.
func (w Words) Name(u *url.URL) bool {
	isCommand := func(part string) bool {
		part, _, _ = strings.Cut(strings.TrimLeft(part, "."), ".")
		return len(text.Words(part)) <= 2 && w.In(part)
	}
	if slices.ContainsFunc(strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' || r == ';' }), isCommand) {
		return true
	}
	for pair := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		if decoded, err := url.QueryUnescape(pair); err == nil {
			pair = decoded
		}
		name, value, _ := strings.Cut(pair, "=")
		if isCommand(name) || w.In(OperationIn(name, value)) {
			return true
		}
	}
	return false
}
