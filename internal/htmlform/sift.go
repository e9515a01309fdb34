package htmlform

import (
	"io"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var (
	formTags = []atom.Atom{atom.Base, atom.Form, atom.Label, atom.Input, atom.Button, atom.Select, atom.Option, atom.Textarea}
	// codeTags hold text that is not the page's.
	codeTags = []atom.Atom{atom.Script, atom.Style}
	// rowTags start a part of a page that a form may be about.
	rowTags = []atom.Atom{atom.Tr, atom.Li, atom.Article}
)

// nearAttribute carries [Form.Near] through the parser.
const (
	nearAttribute = "near"
	maxNearChars  = 60
)

// sifter leaves of a page only its text, and the tags that make up its forms.
//
// So the parser builds a small, flat tree, however the rest is nested or misnested. And a control stays
// in the form that was open where it is written, which old pages rely on: <table><form><tr><td><input>.
type sifter struct {
	withTemplates bool
	kept          strings.Builder
	// These count the open elements of a kind. Fieldsets count from the outermost that is disabled.
	templates, drawings, disabledSets int
	inCode                            bool
	// near is the start of the text of the row that is open, if one is.
	near *strings.Builder
}

func sift(page io.Reader, withTemplates bool) io.Reader {
	s := &sifter{withTemplates: withTemplates}
	for tokens := html.NewTokenizer(page); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		closesItself := s.drawings > 0 && token.Type == html.SelfClosingTagToken // which no tag of HTML's own can
		if closesItself || token.DataAtom == atom.Noscript {
			tokens.NextIsNotRawText()
		}
		if s.templates == 0 || s.withTemplates {
			s.keep(token)
		}
		s.count(token)
		s.inCode = !closesItself && token.Type != html.EndTagToken && slices.Contains(codeTags, token.DataAtom)
	}
	return strings.NewReader(s.kept.String())
}

func (s *sifter) keep(token html.Token) {
	switch {
	case token.Type == html.TextToken && !s.inCode && s.drawings == 0:
		s.kept.WriteString(token.String())
		if s.near != nil && s.near.Len() < 4*maxNearChars {
			s.near.WriteString(oneLine(text.Prefix(token.Data, 4*maxNearChars)) + " ")
		}
	case slices.Contains(rowTags, token.DataAtom):
		s.near = nil
		if token.Type == html.StartTagToken {
			s.near = new(strings.Builder)
		}
	case token.DataAtom == atom.Label || token.DataAtom == atom.Form: // the tag that would have closed these may be gone
		token.Attr = slices.DeleteFunc(token.Attr, func(a html.Attribute) bool { return a.Key == nearAttribute })
		if s.near != nil && token.DataAtom == atom.Form {
			token.Attr = append(token.Attr, html.Attribute{Key: nearAttribute, Val: text.Prefix(oneLine(s.near.String()), maxNearChars)})
		}
		s.kept.WriteString("</select></button></label>")
		s.kept.WriteString(token.String())
	case slices.Contains(formTags, token.DataAtom):
		if s.disabledSets > 0 && token.DataAtom != atom.Option {
			token.Attr = append(token.Attr, html.Attribute{Key: "disabled"})
		}
		s.kept.WriteString(token.String())
	}
}

func (s *sifter) count(token html.Token) {
	step := map[html.TokenType]int{html.StartTagToken: 1, html.EndTagToken: -1}[token.Type]
	switch {
	case token.DataAtom == atom.Template:
		s.templates = max(0, s.templates+step)
	case token.DataAtom == atom.Svg:
		s.drawings = max(0, s.drawings+step)
	case token.DataAtom == atom.Fieldset && (s.disabledSets > 0 || has(&html.Node{Attr: token.Attr}, "disabled")):
		s.disabledSets = max(0, s.disabledSets+step)
	}
}
