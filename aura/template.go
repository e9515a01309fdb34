package aura

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// This file is the one adapter around yosida95/uritemplate, which parses and
// expands each expression. Left to itself, the library
//   - encodes code points and not UTF-8, so it is given one rune for each byte;
//   - cuts a prefix by bytes, so prefixes are cut here;
//   - writes the keys of {?map*} raw, so they are escaped here;
//   - refuses {post-id}, so names are percent-encoded for it;
//   - drops NUL, and encodes the % of a triplet in {+x} again. Bytes that UTF-8
//     never uses stand in for those, and are put right in its output.
const (
	standInNUL     = 0xff
	standInPercent = 0xfe
	standInEmpty   = 0xfd
)

var (
	// No value yields %2D but through a triplet, as "-" needs no escape.
	restore = strings.NewReplacer("%FF", "%00", "%FE", "%", "%FD", "", "%2D", "-")

	varspec        = regexp.MustCompile(`^((?:[\p{L}\p{N}_]|%[[:xdigit:]]{2})(?:[-.\p{L}\p{N}_]|%[[:xdigit:]]{2})*)(\*|:[1-9][0-9]{0,3})?$`)
	leadingTriplet = regexp.MustCompile(`^%[[:xdigit:]]{2}`)
)

// template is a parsed URL template.
type template struct {
	parts []templatePart
	paths map[string]bool // each variable, and whether it is ever in the path
}

// templatePart is literal text, or else an expression.
type templatePart struct {
	literal    string
	expression *uritemplate.Template
	operator   string
	variables  []variable
	// escapes are the characters that {+x} would let through, and must not at this place in the URL.
	escapes string
}

// RFC 6570 lets the value of {+x} be any part of a URL, so that "notes?.txt"
// would name another file. Here a value keeps only the syntax of the
// part that it is in. A # is always escaped, as what follows one is never sent.
const (
	escapesInLink       = "#"    // {+next}, where the value is itself a URL
	escapesInPath       = "#?;"  // /files/{+path}
	escapesInQuery      = "#"    // /find?{+query}
	escapesInQueryValue = "#&;+" // /find?q={+text}
)

type variable struct {
	name    string
	alias   string // its name for the library
	prefix  int
	explode bool
	inPath  bool
	isLink  bool // it comes first, or right after the host
}

// templateValue is a string, a list, or a map as keys and values in turn.
type templateValue = uritemplate.Value

// variableCount is the most variables that a template can have, found without parsing it.
func variableCount(source string) int { return strings.Count(source, "{") + strings.Count(source, ",") }

func parseTemplate(source string, seen expressions) (*template, error) {
	if source == "" {
		return nil, errors.New("it is empty")
	}
	t := &template{paths: map[string]bool{}}
	inPath := true
	for rest := source; rest != ""; {
		literal, after, opened := strings.Cut(rest, "{")
		if strings.Contains(literal, "}") {
			return nil, errors.New("a } has no {")
		}
		if literal != "" {
			t.parts = append(t.parts, templatePart{literal: escapeLiteral(literal)})
			inPath = inPath && !strings.ContainsAny(literal, "?#")
		}
		if !opened {
			break
		}
		body, after, closed := strings.Cut(after, "}")
		if !closed {
			return nil, errors.New("a { is not closed")
		}
		inPath = inPath && strings.IndexAny(body, "?&#") != 0
		part, err := seen.parse(body, inPath)
		if err != nil {
			return nil, err
		}
		switch _, before := splitOrigin(source[:len(source)-len(rest)+len(literal)]); {
		case before == "" && len(t.parts) < 2:
			part.escapes = escapesInLink
		case inPath:
			part.escapes = escapesInPath
		case strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&"):
			part.escapes = escapesInQuery
		default:
			part.escapes = escapesInQueryValue
		}
		for i, v := range part.variables {
			part.variables[i].isLink = inPath && part.escapes == escapesInLink
			t.paths[v.name] = t.paths[v.name] || inPath
		}
		t.parts = append(t.parts, part)
		rest = after
	}
	return t, nil
}

// expressions holds those of a manifest that have been parsed, as a few like {id} are in most of its templates.
type expressions map[placedExpression]templatePart

type placedExpression struct {
	body   string
	inPath bool
}

func (e expressions) parse(body string, inPath bool) (part templatePart, err error) {
	key := placedExpression{body, inPath}
	part, seen := e[key]
	if !seen {
		part, err = parseExpression(body, inPath)
		if err != nil {
			return templatePart{}, err
		}
		e[key] = part
	}
	part.variables = slices.Clone(part.variables)
	return part, nil
}

func parseExpression(body string, inPath bool) (templatePart, error) {
	var part templatePart
	if strings.IndexAny(body, "+#./;?&") == 0 {
		part.operator = body[:1]
	}
	var specs []string
	for i, spec := range strings.Split(body[len(part.operator):], ",") {
		match := varspec.FindStringSubmatch(spec)
		if match == nil {
			return part, fmt.Errorf("%q is not a variable", spec)
		}
		v := variable{name: match[1], alias: "v" + strconv.Itoa(i), explode: match[2] == "*", inPath: inPath}
		v.prefix, _ = strconv.Atoi(strings.TrimPrefix(match[2], ":"))
		if part.named() {
			v.alias = strings.ReplaceAll(escapeLiteral(v.name), "-", "%2D")
		}
		spec = v.alias
		if v.explode {
			spec += "*"
		}
		part.variables = append(part.variables, v)
		specs = append(specs, spec)
	}
	var err error
	part.expression, err = uritemplate.New("{" + part.operator + strings.Join(specs, ",") + "}")
	return part, err
}

func (p *templatePart) named() bool {
	return p.operator == "?" || p.operator == "&" || p.operator == ";"
}
func (p *templatePart) reserved() bool { return p.operator == "+" || p.operator == "#" }

func (t *template) has(name string) bool {
	_, ok := t.paths[name]
	return ok
}

func (t *template) inPath(name string) bool { return t.paths[name] }

func (t *template) pathVariables() (names []string) {
	for v := range t.variables() {
		if v.inPath {
			names = append(names, v.name)
		}
	}
	return names
}

// variables yields each variable, with the operator of its expression.
func (t *template) variables() iter.Seq2[variable, string] {
	return func(yield func(variable, string) bool) {
		for _, part := range t.parts {
			for _, v := range part.variables {
				if !yield(v, part.operator) {
					return
				}
			}
		}
	}
}

// shape is the template's path, with {} for each expression.
func (t *template) shape() string {
	var b strings.Builder
	for _, part := range t.parts {
		b.WriteString(part.literal)
		if part.expression != nil && part.variables[0].inPath {
			b.WriteString(strings.Trim(part.operator, "+") + "{}")
		}
	}
	_, path := splitOrigin(b.String())
	path, _, _ = strings.Cut(path, "?")
	return strings.Trim(path, "/")
}

func (t *template) expand(values map[string]templateValue, write bool) (string, error) {
	var b strings.Builder
	for i, part := range t.parts {
		if part.expression == nil {
			b.WriteString(part.literal)
			continue
		}
		if part.variables[0].isLink && (write || t.pathFollows(i)) {
			part.escapes += "?" // only a link that is read may bring its own query
		}
		given := make(uritemplate.Values, len(part.variables))
		for _, v := range part.variables {
			if value, ok := values[v.name]; ok {
				given[v.alias] = part.adapt(v, value)
			}
		}
		out, err := part.expression.Expand(given)
		if err != nil {
			return "", err
		}
		// Sites write /s?a=1{?b}, and {&b} after a {?a} that may be absent.
		if out != "" && (part.operator == "?" || part.operator == "&") {
			if strings.Contains(b.String(), "?") {
				b.WriteByte('&')
			} else {
				b.WriteByte('?')
			}
			out = out[1:]
		}
		if strings.Contains(out, "%F") || strings.Contains(out, "%2D") {
			out = restore.Replace(out)
		}
		b.WriteString(out)
	}
	return b.String(), nil
}

// pathFollows reports whether the template's path goes on after part i.
func (t *template) pathFollows(i int) bool {
	if i+1 == len(t.parts) {
		return false
	}
	if next := t.parts[i+1]; next.expression != nil {
		return next.variables[0].inPath
	}
	return !strings.ContainsAny(t.parts[i+1].literal[:1], "?&#")
}

// adapt respells a value so that the library expands it as RFC 6570 says.
func (p *templatePart) adapt(v variable, value templateValue) templateValue {
	adapted := templateValue{T: value.T, V: make([]string, len(value.V))}
	isMap := value.T == uritemplate.ValueTypeKV
	for i, s := range value.V {
		if v.prefix > 0 && value.T == uritemplate.ValueTypeString {
			s = text.Prefix(s, v.prefix)
		}
		switch {
		case isMap && v.explode && p.named() && i%2 == 0:
			adapted.V[i] = escape(s)
		case isMap && v.explode && !p.named() && s == "":
			adapted.V[i] = string(rune(standInEmpty))
		default:
			adapted.V[i] = p.byteRunes(s)
		}
	}
	return adapted
}

func (p *templatePart) byteRunes(s string) string {
	reserved := p.reserved()
	var b strings.Builder
	b.Grow(len(s))
	for i := range len(s) {
		switch c := s[i]; {
		case c == 0:
			b.WriteRune(standInNUL)
		case reserved && strings.IndexByte(p.escapes, c) >= 0:
			fmt.Fprintf(&b, "%c%02X", standInPercent, c)
		case reserved && c == '%' && leadingTriplet.MatchString(s[i:]):
			b.WriteRune(standInPercent)
		default:
			b.WriteRune(rune(c))
		}
	}
	return b.String()
}

// escapeLiteral encodes what a URL cannot hold, and leaves its structure alone.
func escapeLiteral(s string) string {
	var b strings.Builder
	for i := range len(s) {
		if c := s[i]; c <= ' ' || c >= 0x7f || strings.IndexByte("\"<>\\^`|", c) >= 0 || c == '%' && !leadingTriplet.MatchString(s[i:]) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
