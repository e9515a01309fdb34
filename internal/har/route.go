package har

import (
	"cmp"
	"hash/maphash"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// maxRemembered bounds each set of what replies have held.
const maxRemembered = 500_000

var (
	// idLike is a number, an address, a date, a long hexadecimal, or a long run with digits in it.
	idLike = regexp.MustCompile(`^-?\d+$|[@%\s]|^\d{4}-\d\d|^[0-9a-fA-F-]{16,}$|\d{4}|` +
		`^[0-9a-f]*\d[0-9a-f]{6,}$|\d[A-Za-z]+\d[A-Za-z]+\d`)
	apiPrefix  = regexp.MustCompile(`^(api|rest|v\d+(\.\d+)?)$`)
	namesThing = intent.Words{"id", "uuid", "slug", "name", "login", "username", "handle", "key", "hash", "path", "owner", "code"}
	seed       = maphash.MakeSeed()
)

func hash(value string) uint64 { return maphash.String(seed, value) }

// replies remembers, as hashes, what the site has said.
type replies struct {
	// names are values that name a thing, tokens are long values of any kind, and members are the names of members.
	names, tokens, members set
	// literals are the paths whose last segment was there before any reply could have given it.
	literals set
}

type set map[uint64]bool

func (s set) has(value string) bool { return s[hash(value)] }

func (s set) add(value string) {
	if len(s) < maxRemembered {
		s[hash(value)] = true
	}
}

func newReplies() replies { return replies{set{}, set{}, set{}, set{}} }

func (r *replies) observe(value any, member string) {
	switch value := value.(type) {
	case string:
		if len(value) >= shortestToken {
			r.tokens.add(value)
		}
		if len(value) <= 200 && (member == "" || namesThing.In(member)) {
			r.names.add(value)
		}
	case []any:
		for _, item := range value {
			r.observe(item, member)
		}
	case *jsondoc.Object:
		for name, inner := range value.All() {
			r.members.add(name)
			r.observe(inner, name)
		}
	}
}

// route is a path with variables in place of its values.
type route struct {
	template  string
	variables []string
	// words are those of its other segments.
	words []string
}

func (r *replies) routeOf(u *url.URL) (found route) {
	previous := ""
	for i, escaped := range strings.Split(strings.TrimPrefix(u.EscapedPath(), "/"), "/") {
		escaped, _, _ = strings.Cut(escaped, ";") // where a session's id may be
		segment, _ := url.PathUnescape(escaped)
		extension := path.Ext(escaped)
		if !slices.Contains([]string{".json", ".xml", ".csv"}, extension) {
			extension = ""
		}
		stem := strings.TrimSuffix(segment, extension)
		literal := found.template + "/" + escaped
		mayBeName := i > 0 && !apiPrefix.MatchString(previous) && !r.literals.has(literal) && !slices.Contains(writeWords, stem)
		if !apiPrefix.MatchString(stem) && (idLike.MatchString(stem) || isJumble(stem) || mayBeName && stem != "" && r.names.has(stem)) {
			found.template += "/{" + found.addVariable() + "}" + extension
		} else {
			r.literals.add(literal)
			found.template += "/" + strings.ReplaceAll(escaped, "'", "%27") // which a template cannot hold
			if !apiPrefix.MatchString(stem) {
				found.words = append(found.words, text.Words(stem)...)
			}
		}
		previous = stem
	}
	return found
}

// isJumble reports whether a long segment is made of no words, as a token for sharing is.
func isJumble(segment string) bool {
	const long = 20
	words := len(text.Words(segment))
	return len(segment) >= long && (words == 1 || len(segment) < 3*words)
}

func (r *route) addVariable() string {
	thing := strings.TrimSuffix(strings.Join(r.words[max(0, len(r.words)-1):], ""), "s")
	if !plainName.MatchString(thing) {
		thing = ""
	}
	name := cmp.Or(thing, "item") + "_id"
	for slices.Contains(r.variables, name) {
		name += "2"
	}
	r.variables = append(r.variables, name)
	return name
}
