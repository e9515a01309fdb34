package htmlpage

import (
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
)

var (
	// plainWords name a hidden field that says what a form is about. Masking its value would hide the page's own words and links.
	plainWords = intent.Operation.And(
		"id", "page", "title", "name", "username", "user", "path", "url", "next", "return", "redirect", "type", "lang", "ns", "slug",
		"sort",
	)
	// guardParts are in the names of the tokens that guard a write, and otherParts in those of other secrets. Many are one word.
	guardParts = []string{"csrf", "xsrf", "nonce", "sectok", "authenticity"}
	otherParts = []string{"token", "secret", "sessid", "sessionid", "sesskey"}
)

// tokensIn returns the passwords and the hidden tokens of a form, also those in its addresses.
func tokensIn(f *htmlform.Form) []string {
	tokens := tokensInQuery(f.Action, NamesToken)
	for _, field := range f.Fields {
		if field.Type == "password" && field.Value != "" || field.Type == "hidden" && isToken(field.Name, field.Value) {
			tokens = append(tokens, field.Value)
		}
		if field.Button != nil && field.Button.Action != "" {
			action, _ := url.Parse(field.Button.Action)
			tokens = append(tokens, tokensInQuery(action, NamesToken)...)
		}
	}
	return tokens
}

func tokensInQuery(u *url.URL, named func(string) bool) (tokens []string) {
	if u == nil {
		return nil
	}
	for name, values := range u.Query() {
		if named(name) && values[0] != "" {
			tokens = append(tokens, values[0])
		}
	}
	return tokens
}

// TokensOf returns those of the page that one of its forms holds, or that stand in its addresses.
func (p *Page) TokensOf(f *htmlform.Form) []string {
	tokens := tokensIn(f)
	addresses := f.Action.String() + " " + f.Page.String()
	for _, token := range p.Tokens {
		if strings.Contains(addresses, token) {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// MaskQuery hides the value of each parameter that is named like a token, however short it is.
func MaskQuery(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, _, _ := strings.Cut(pair, "="); NamesToken(name) {
			pairs[i] = name + "=" + secret.Mask
		}
	}
	return strings.Join(pairs, "&")
}

func isToken(name, value string) bool {
	const shortest = 12 // of one that is not named so; a date or a time is shorter
	if NamesToken(name) {
		return value != ""
	}
	words := text.Words(name)
	isPlain := words != nil && plainWords.In(words[len(words)-1]) || strings.ContainsAny(value, " \n") || strings.HasPrefix(value, "/") ||
		strings.Contains(value, "://")
	return len(value) >= shortest && !isPlain
}

// NamesToken reports whether a field of this name holds a secret, however short.
func NamesToken(name string) bool {
	return NamesGuard(name) || hasPart(name, otherParts) || secret.Named(name)
}

// NamesGuard is narrower, for links: one to the next page often has a token too.
func NamesGuard(name string) bool { return hasPart(name, guardParts) }

func hasPart(name string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToLower(name), part) })
}
