package htmlform

import (
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var (
	formTags = []atom.Atom{atom.Base, atom.Form, atom.Label, atom.Input, atom.Button, atom.Select, atom.Option, atom.Textarea}
	// codeTags hold text that is not the page's.
	codeTags = []atom.Atom{atom.Script, atom.Style}
)

// sift leaves of a page only its text, and the tags that make up its forms.
//
// So the parser builds a small, flat tree, however the rest is nested or misnested. And a control stays
// in the form that was open where it is written, which old pages rely on: <table><form><tr><td><input>.
func sift(page io.Reader) io.Reader {
	var kept strings.Builder
	var previous html.Token
	for tokens := html.NewTokenizer(page); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		switch {
		case token.Type == html.TextToken && (previous.Type == html.EndTagToken || !slices.Contains(codeTags, previous.DataAtom)):
			kept.WriteString(token.String())
		case token.DataAtom == atom.Noscript:
			tokens.NextIsNotRawText()
		case token.DataAtom == atom.Label || token.DataAtom == atom.Form: // the tag that would have closed these may be gone
			kept.WriteString("</select></button></label>")
			kept.WriteString(token.String())
		case slices.Contains(formTags, token.DataAtom):
			kept.WriteString(token.String())
		}
		previous = token
	}
	return strings.NewReader(kept.String())
}
