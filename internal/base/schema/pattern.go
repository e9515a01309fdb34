package schema

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// spaces is what \s means in a JSON Schema pattern. Go's is ASCII only.
const spaces = `\s\v\p{Z}\x{feff}`

// adaptPatterns makes a schema's patterns mean in Go what they mean to the site.
// One that Go cannot compile, such as a lookahead, is left for the site to
// check. That must only ever let more through, so a keyword that would turn it
// round (not, if, oneOf) is loosened with it.
func adaptPatterns(root *jsondoc.Object) {
	loosened := map[*jsondoc.Object]bool{}
	Walk(root, func(node *jsondoc.Object) {
		if pattern, ok := node.Get("pattern").(string); ok {
			node.Set("pattern", widenSpaces(pattern))
			if !compiles(node.Text("pattern")) {
				node.Delete("pattern")
				loosened[node] = true
			}
		}
		node.Object("patternProperties").DeleteFunc(func(pattern string, _ any) bool {
			if compiles(pattern) {
				return false
			}
			node.Delete("additionalProperties", "unevaluatedProperties")
			loosened[node] = true
			return true
		})
	})
	if len(loosened) == 0 {
		return
	}
	affected := func(v any) bool { o := jsondoc.AsObject(v); return loosened[o] || o.Has("$ref") }
	Walk(root, func(node *jsondoc.Object) {
		if eachChild(node, func(child any) *Error {
			if affected(child) {
				return new(Error)
			}
			return nil
		}) == nil {
			return
		}
		loosened[node] = true
		if affected(node.Get("not")) {
			node.Delete("not")
		}
		if affected(node.Get("if")) {
			node.Delete("if", "then", "else")
		}
		if node.Has("oneOf") {
			node.Set("anyOf", node.Get("oneOf"))
			node.Delete("oneOf")
		}
	})
}

// compiles is also false for a pattern that ignores case and goes beyond ASCII. Go takes long to fold a wide range, a letter at a time.
func compiles(pattern string) bool {
	if ignoresCase().MatchString(pattern) && (strings.Contains(pattern, `\x{`) || len(pattern) != utf8.RuneCountInString(pattern)) {
		return false
	}
	_, err := regexp.Compile(pattern)
	return err == nil
}

var ignoresCase = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(\?[msU]*i`) })

func widenSpaces(pattern string) string {
	var b strings.Builder
	inClass := false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c != '\\' || i+1 == len(pattern):
			inClass = c == '[' || inClass && c != ']'
			b.WriteByte(c)
			continue
		case pattern[i+1] != 's':
			b.WriteString(pattern[i : i+2])
		case inClass:
			b.WriteString(spaces)
		default:
			b.WriteString("[" + spaces + "]")
		}
		i++
	}
	return b.String()
}

// portablePattern reports whether a pattern is read alike by RE2, Python and JavaScript in its
// strict Unicode mode. Hosts and model APIs compile listed patterns with one or another of them.
func portablePattern(pattern string) bool {
	if strings.ContainsFunc(pattern, text.Invisible) || !portableSyntax().MatchString(pattern) {
		return false
	}
	_, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil
}

// portableSyntax lists the tokens that the dialects share. Go's parser checks how they are put together.
var portableSyntax = sync.OnceValue(func() *regexp.Regexp {
	const (
		escaped = `\\[\^$\\.*+?()\[\]{}|/fnrtv]|\\x[0-9A-Fa-f]{2}`
		set     = `\\[dDsSwW]`
		member  = `(?:[^\\\[\]-]|\\-|` + escaped + `)`
		first   = `(?:[^\\\[\]^-]|\\-|` + escaped + `)`
		members = `(?:` + member + `(?:-` + member + `)?|` + set + `)*`
		class   = `\[(?:\^(?:-|` + member + `(?:-` + member + `)?|` + set + `)|-|` +
			first + `(?:-` + member + `)?|` + set + `)` + members + `-?\]`
		atom   = `[^\\\[\]{}()*+?|^$]|\)|` + escaped + `|` + set + `|` + class
		repeat = `(?:[*+?]|\{\d+(?:,\d*)?\})\??`
	)
	return regexp.MustCompile(`^(?:(?:` + atom + `)(?:` + repeat + `)?|\((?:\?:)?|[|^$]|\\[bB])*$`)
})
