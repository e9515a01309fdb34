package htmlpage

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

const (
	// maxLinkBytes bounds the base that every link may repeat.
	maxLinkBytes  = 2000
	maxFrameChars = 200
)

var (
	// frames are the elements, roles and names of what surrounds a page's content.
	frameTags  = []atom.Atom{atom.Nav, atom.Header, atom.Footer}
	frameRoles = []string{"navigation", "banner", "contentinfo", "menubar"}
	frameNames = []string{"header", "footer", "navbar", "nav", "navigation", "pagetools", "sitetools", "breadcrumbs"}
	// closedTags always have an end tag, so their content can be told from what follows.
	closedTags = []atom.Atom{
		atom.Div, atom.Span, atom.Nav, atom.Header, atom.Footer, atom.Aside, atom.Section, atom.Article, atom.Main, atom.Ul, atom.Ol,
		atom.Form, atom.Dialog, atom.Table, atom.Button,
	}
	unseenTags = []atom.Atom{atom.Script, atom.Style, atom.Template, atom.Svg, atom.Noscript, atom.Iframe, atom.Datalist}
)

// content is what one pass over a page finds.
type content struct {
	// main is the HTML of the page without its frame, its fields and what is hidden.
	main       []byte
	textBytes  int
	title      string
	navigation []link
	// frameText is the start of what the frame says beside its links, such as who is signed in.
	frameText string
	tokens    []string

	hasScripts, signsIn, signsOut bool
}

type link struct{ label, path string }

// zone is an element whose content is treated in one way. The zero value is none.
type zone struct {
	element atom.Atom
	depth   int
}

func (z *zone) open(element atom.Atom) { *z = zone{element, 1} }
func (z *zone) holds() bool            { return z.depth > 0 }

// follow counts a tag, so that the zone ends with its own element.
func (z *zone) follow(token html.Token) {
	switch {
	case !z.holds() || token.DataAtom != z.element:
	case token.Type == html.StartTagToken:
		z.depth++
	case token.Type == html.EndTagToken:
		z.depth--
	}
}

// sifter reads tokens as they come, so its cost is in line with the page's size however that is nested.
type sifter struct {
	content
	page, base                *url.URL
	unseen, frame, core, form zone
	inTitle, inCell, inLink   bool
}

func sift(page *url.URL, body []byte) content {
	s := &sifter{page: page, base: page}
	for tokens := html.NewTokenizer(bytes.NewReader(body)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if s.unseen.holds() && s.unseen.element == atom.Svg { // there <style/> and <title/> are whole elements
			tokens.NextIsNotRawText()
		}
		s.notice(token)
		s.frame.follow(token)
		s.core.follow(token)
		s.form.follow(token)
		if s.unseen.holds() {
			s.unseen.follow(token)
			continue
		}
		switch token.Type {
		case html.TextToken:
			s.text(token.Data)
		case html.StartTagToken, html.SelfClosingTagToken:
			s.start(token)
		case html.EndTagToken:
			s.end(token)
		default:
		}
	}
	return s.content
}

// notice takes in what a tag says of the page, even if it is not shown.
func (s *sifter) notice(token html.Token) {
	switch token.DataAtom {
	case atom.Script:
		s.hasScripts = true
	case atom.Base:
		if href := attribute(token, "href"); href != "" && s.base == s.page {
			s.base = cmp.Or(s.resolve(href), s.page)
		}
	case atom.Meta:
		if NamesToken(attribute(token, "name")) && !strings.HasSuffix(attribute(token, "name"), "param") {
			s.tokens = append(s.tokens, attribute(token, "content"))
		}
	case atom.Input: // which may be in no form
		if strings.EqualFold(attribute(token, "type"), "hidden") && isToken(attribute(token, "name"), attribute(token, "value")) {
			s.tokens = append(s.tokens, attribute(token, "value"))
		}
	case atom.A, atom.Form:
		if to, err := url.Parse(attribute(token, "href") + attribute(token, "action") + attribute(token, "data-url")); err == nil {
			s.signsIn = s.signsIn || token.DataAtom == atom.A && weburl.IsSignInLink(to)
			s.tokens = append(s.tokens, tokensInQuery(to, NamesGuard)...)
			s.signsOut = s.signsOut || intent.SignsOut(to)
		}
	default:
	}
}

func (s *sifter) text(words string) {
	switch {
	case s.inTitle:
		s.title = text.Line(words, 200)
	case !s.frame.holds():
		s.textBytes += len(strings.TrimSpace(words))
		s.main = append(s.main, html.EscapeString(words)...)
	case !s.inLink:
		if line := text.Line(words, maxFrameChars); line != "" && len(s.frameText) < maxFrameChars {
			s.frameText += line + " "
		}
	default:
		last := &s.navigation[len(s.navigation)-1]
		last.label = text.Prefix(last.label+text.Prefix(words, 200), 200)
	}
}

func (s *sifter) start(token html.Token) {
	element := token.DataAtom
	opens := token.Type == html.StartTagToken
	isField := s.form.holds() && (element == atom.Select || element == atom.Textarea)
	switch {
	case element == atom.Title:
		s.inTitle = opens
		return
	case element == atom.Svg && !opens:
		return
	case slices.Contains(unseenTags, element) || isField || slices.Contains(closedTags, element) && isHidden(token):
		s.unseen.open(element)
		return
	case element == atom.Form && !s.form.holds():
		s.form.open(element)
	case !slices.Contains(closedTags, element):
	case element == atom.Main || element == atom.Article || attribute(token, "role") == "main":
		s.frame = zone{} // which was not closed, or is misnamed
		if !s.core.holds() {
			s.core.open(element)
		}
	case !s.frame.holds() && !s.core.holds() && isFrame(token):
		s.frame.open(element)
	}
	s.inCell = s.inCell || element == atom.Td || element == atom.Th
	if !s.frame.holds() {
		s.keep(token)
	} else if element == atom.A {
		s.startLink(attribute(token, "href"))
	}
}

func (s *sifter) startLink(href string) {
	path := s.pathOf(href)
	s.inLink = path != ""
	if s.inLink {
		s.navigation = append(s.navigation, link{path: path})
	}
}

// keep writes a tag of the main content.
func (s *sifter) keep(token html.Token) {
	switch kind := strings.ToLower(attribute(token, "type")); {
	case token.DataAtom == atom.Input && (kind == "checkbox" || kind == "radio") && s.inCell: // only its value says which row it picks
		s.main = append(s.main, " ☐"+html.EscapeString(text.Prefix(attribute(token, "value"), 100))+" "...)
		return
	case token.DataAtom == atom.Input && s.form.holds():
		return
	}
	for i, a := range token.Attr {
		if a.Key == "href" || a.Key == "src" {
			token.Attr[i].Val = s.pathOf(a.Val)
		}
	}
	s.main = append(s.main, token.String()...)
}

func (s *sifter) end(token html.Token) {
	switch token.DataAtom {
	case atom.Title:
		s.inTitle = false
	case atom.A:
		s.inLink = false
	case atom.Table:
		s.inCell = false
	default:
	}
	if !s.frame.holds() {
		s.main = append(s.main, token.String()...)
	}
}

func (s *sifter) resolve(address string) *url.URL {
	if len(s.base.Path)+len(s.base.RawQuery) > maxLinkBytes {
		return nil
	}
	to, _ := weburl.ResolveLink(s.base, strings.TrimSpace(address))
	return to
}

// pathOf returns "" for an address that leads to no other page.
func (s *sifter) pathOf(address string) string {
	to := s.resolve(address)
	if to == nil || address == "" || address[0] == '#' || to.Scheme == "javascript" {
		return ""
	}
	return pathOf(s.page, to)
}

func isHidden(token html.Token) bool {
	return slices.ContainsFunc(token.Attr, func(a html.Attribute) bool {
		return a.Key == "hidden" || a.Key == "style" && strings.Contains(strings.ReplaceAll(a.Val, " ", ""), "display:none")
	})
}

// isFrame goes by an id's last word and by whole classes, as card-header is the head of some content.
func isFrame(token html.Token) bool {
	names := strings.Fields(attribute(token, "class"))
	if words := text.Words(attribute(token, "id")); words != nil {
		names = append(names, words[len(words)-1])
	}
	isNamed := slices.ContainsFunc(names, func(name string) bool { return slices.Contains(frameNames, name) })
	return isNamed || slices.Contains(frameTags, token.DataAtom) || slices.Contains(frameRoles, attribute(token, "role"))
}

func attribute(token html.Token, name string) string {
	for _, a := range token.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
