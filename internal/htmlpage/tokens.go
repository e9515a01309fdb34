package htmlpage

import (
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
)

var (
	// plainWords name a hidden field that says what a form is about. Masking its value would hide the page's own words and links.
	plainWords = intent.Operation.And(
		"id", "page", "title", "name", "username", "user", "path", "url", "next", "return", "redirect", "type", "lang", "ns", "slug", "sort",
	)
	// tokenParts are in the names of tokens, which are often written as one word.
	tokenParts = []string{"csrf", "xsrf", "token", "nonce", "sectok", "secret", "sess", "signature"}
)

// Tokens returns the passwords and the hidden tokens of a form, also those in its action.
func Tokens(f *htmlform.Form) []string {
	tokens := secret.InParameters(f.Action.RawQuery)
	for _, field := range f.Fields {
		if field.Type == "password" && field.Value != "" || field.Type == "hidden" && isToken(field.Name, field.Value) {
			tokens = append(tokens, field.Value)
		}
	}
	return tokens
}

func isToken(name, value string) bool {
	const shortest = 12 // of one that is not named so; a date or a time is shorter
	if NamesToken(name) {
		return value != ""
	}
	isPlain := plainWords.In(name) || strings.ContainsAny(value, " \n") || strings.HasPrefix(value, "/") || strings.Contains(value, "://")
	return len(value) >= shortest && !isPlain
}

// NamesToken reports whether a field of this name holds a secret, however short.
func NamesToken(name string) bool {
	lower := strings.ToLower(name)
	for _, part := range tokenParts {
		if strings.Contains(lower, part) {
			return true
		}
	}
	return secret.Named(name)
}
