package site

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// methodOverride is the member whose value many frameworks take for the request's method.
const methodOverride = "_method"

// reserved is the address of a capability that the config or consent restricts, so that no page tool may go there.
type reserved struct {
	id, method string
	path       []string   // in lower case; "*" is any one segment, and "**" any number
	query      url.Values // what its template fixes
}

var anyExpression = regexp.MustCompile(`\{[^}]+\}`)

// reserve notes a capability's address if it is restricted.
func (c *Catalog) reserve(own *aura.Capability) {
	s := c.Site
	override := s.Config.overrideFor(own.ID)
	effect := s.effectOf(own, NoRole, override.Effect)
	restricted := effect.needsConsent || s.denialOf(own, NoRole, effect.reads) != denial{} || override.Fields != nil ||
		len(override.Fixed) > 0
	if !restricted || own.Origin() != "" && own.Origin() != weburl.Origin(c.Base) {
		return
	}
	template := strings.TrimPrefix(own.Template, own.Origin())
	if own.Origin() == "" {
		template = c.Base.EscapedPath() + "/" + template
	}
	literal, query, _ := strings.Cut(anyExpression.ReplaceAllStringFunc(template, wildcardFor), "?")
	r := reserved{id: own.ID, method: own.Method, query: url.Values{}}
	if own.GraphQL != "" { // a server takes a query by GET too
		r.method = ""
	}
	for _, segment := range segmentsOf(literal, "/") {
		if strings.Contains(segment, "**") {
			segment = "**"
		} else if strings.Contains(segment, "*") {
			segment = "*"
		}
		r.path = append(r.path, segment)
	}
	fixed, _ := url.ParseQuery(query)
	for name, values := range fixed {
		if !strings.Contains(values[0], "*") {
			r.query[name] = values
		}
	}
	c.reserved = append(c.reserved, r)
}

// wildcardFor says what an expression of a template can be in a path.
func wildcardFor(expression string) string {
	switch expression[1] {
	case '?', '&', '#', ';', '.':
		return ""
	case '+':
		return "**"
	case '/':
		return "/**"
	default:
		return "*"
	}
}

// segmentsOf reads a path as a lenient server does: decoded twice, in any case, and with no ;parameters.
func segmentsOf(path, separators string) (segments []string) {
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		segment, _, _ = strings.Cut(strings.ToLower(decoded(segment)), ";")
		segment = strings.TrimSpace(segment)
		if segment != "" {
			segments = append(segments, segment)
		}
	}
	return segments
}

var escape = regexp.MustCompile(`%(25)?[0-9A-Fa-f]{2}`)

func decoded(escaped string) string {
	return escape.ReplaceAllStringFunc(escaped, func(one string) string {
		plain, _ := url.PathUnescape("%" + one[len(one)-2:]) // it has two hex digits
		return plain
	})
}

func (r reserved) matches(method string, segments []string, query url.Values) bool {
	for name, values := range r.query {
		if !slices.ContainsFunc(query[name], func(value string) bool { return strings.EqualFold(value, values[0]) }) {
			return false
		}
	}
	if r.method != "" && r.method != method {
		return false
	}
	for i, wanted := range r.path {
		switch {
		case wanted == "**":
			return true
		case i == len(segments):
			return false
		case wanted != "*" && wanted != segments[i] && wanted != strings.TrimSuffix(segments[i], path.Ext(segments[i])): // as in .json
			return false
		}
	}
	return len(segments) == len(r.path)
}

// root is the address under which the page tools stay. It has no slash at its end.
func (c *Catalog) root() *url.URL {
	return &url.URL{Scheme: c.Base.Scheme, Host: c.Base.Host, Path: c.Site.URL.Path, RawPath: c.Site.URL.RawPath}
}

// checkAddress returns why no page tool may send a request, or nil.
func (c *Catalog) checkAddress(method string, u *url.URL) error {
	root := c.root()
	rest, under := strings.CutPrefix(u.EscapedPath(), root.EscapedPath())
	// To some servers an escaped slash parts two segments, and to others it is in one.
	segments := segmentsOf(decoded(u.EscapedPath()), `/\`)
	asWritten := segmentsOf(u.EscapedPath(), "/")
	switch {
	case u.Host == "":
		return errors.New("it has no address that the bridge can use, and may need a script")
	case u.User != nil || weburl.Origin(u) != weburl.Origin(root) || !under || rest != "" && rest[0] != '/':
		return fmt.Errorf("%s is not under the site's url, %s", text.Line(weburl.WithoutQuery(u.Redacted()), 200), root)
	case slices.Contains(segments, "..") || slices.Contains(segments, "."):
		return errors.New("its path has a disguised . or .. segment")
	}
	query, _ := url.ParseQuery(strings.ReplaceAll(u.RawQuery, ";", "&"))
	for _, r := range c.reserved {
		if r.matches(method, segments, query) || r.matches(method, asWritten, query) {
			return fmt.Errorf("that address belongs to the capability %s, which is denied, narrowed or needs consent", text.Line(r.id, 100))
		}
	}
	return nil
}

var errUnasked = errors.New("that address may sign out, delete or write, so only request sends it, with the user's consent")

// checkOpen is checkAddress for a GET that no one is asked about.
func (c *Catalog) checkOpen(u *url.URL) error {
	if err := c.checkAddress(http.MethodGet, u); err != nil {
		return err
	}
	if intent.Ending.Name(u) || intent.SignsOut(u) || u.Query().Has(methodOverride) {
		return errUnasked
	}
	return nil
}

// onward returns why a page tool does not follow a redirect, or nil.
func (c *Catalog) onward(method string, from, to *url.URL) error {
	if method == http.MethodGet {
		return c.checkOpen(to)
	}
	if strings.TrimSuffix(from.Path, "/") != strings.TrimSuffix(to.Path, "/") || from.RawQuery != to.RawQuery {
		return errors.New("the write would go to another address than the one that was asked for")
	}
	return c.checkAddress(method, to)
}
