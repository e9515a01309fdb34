package rank

import (
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
)

// route is the segments of a path. A variable is written as its name after a brace.
type route []string

func parseRoute(template string) route {
	if _, rest, absolute := strings.Cut(template, "://"); absolute {
		_, template, _ = strings.Cut(rest, "/")
	}
	template, _, _ = strings.Cut(template, "?")
	var r route
	for segment := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSuffix(template, "{"), "{/", "/{"), "/") {
		if _, variable, ok := strings.Cut(segment, "{"); ok {
			name, _, _ := strings.Cut(variable, "}")
			segment = "{" + strings.Trim(name, "+*.;")
		}
		if segment != "" {
			r = append(r, segment)
		}
	}
	return r
}

func isVariable(segment string) bool { return segment[0] == '{' }

func (r route) literals() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(r), isVariable), " ")
}

// startsWith reports whether two routes start alike, whatever they call their variables.
func (r route) startsWith(prefix route) bool {
	return len(r) >= len(prefix) && slices.EqualFunc(r[:len(prefix)], prefix, func(a, b string) bool {
		return a == b || isVariable(a) && isVariable(b)
	})
}

// scope counts the segments up to the last variable: what a caller must already know.
func (r route) scope() int {
	n := len(r)
	for n > 0 && !isVariable(r[n-1]) {
		n--
	}
	return n
}

// namesMany reports whether the route is that of a collection, or of a way to delete from one, such as /notes/delete.
func (r route) namesMany() bool {
	if len(r) > 0 && intent.Ending.Starts(r[len(r)-1]) {
		r = r[:len(r)-1]
	}
	return len(r) > 0 && !isVariable(r[len(r)-1]) && isPlural(r[len(r)-1])
}
