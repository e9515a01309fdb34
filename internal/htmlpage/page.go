// Package htmlpage reads a web page for someone who cannot see it: its main content, its forms, and whether it is a visitor's.
// It does no I/O.
package htmlpage

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/media"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
)

// MaxBytes is how much of a page is read.
const MaxBytes = htmlform.MaxPageBytes

// Page is one that has been read.
type Page struct {
	URL   *url.URL
	Title string
	Forms []*htmlform.Form
	// Cut is set if it is larger than [MaxBytes]. Its last form is then left out, as that may lack fields.
	Cut bool
	// Tokens are the passwords and the hidden tokens that it holds.
	Tokens []string

	content
}

// Read returns nil if the body is no web page.
func Read(at *url.URL, contentType string, body []byte) *Page {
	mediaType, _ := media.Of(contentType, body)
	start := bytes.TrimSpace(body[:min(len(body), 100)])
	mislabelled := (contentType == "" || strings.HasSuffix(mediaType, "json")) && bytes.HasPrefix(start, []byte("<"))
	if !media.IsHTML(mediaType) && !mislabelled || len(body) == 0 {
		return nil
	}
	p := &Page{URL: at, Forms: htmlform.Parse(at, contentType, body), Cut: len(body) > MaxBytes}
	p.content = sift(at, media.Decode(contentType, mediaType, body[:min(len(body), MaxBytes)]))
	p.Title = p.title
	p.Tokens = slices.Concat(p.tokens, tokensInQuery(at, NamesGuard))
	for _, f := range p.Forms {
		p.Tokens = append(p.Tokens, tokensIn(f)...)
	}
	slices.Sort(p.Tokens)
	p.Tokens = slices.Compact(p.Tokens)
	if p.Cut && p.Forms != nil {
		p.Forms = p.Forms[:len(p.Forms)-1]
	}
	return p
}

// IsShell reports whether the page has scripts, and next to nothing else.
func (p *Page) IsShell() bool {
	const little = 40
	return p.hasScripts && p.textBytes < little && p.Forms == nil && len(p.navigation) == 0
}

// AsksToSignIn reports whether the page is there for its sign-in form. One that merely has a password field is not.
func (p *Page) AsksToSignIn() bool {
	const mostText = 1500
	return p.hasSignInForm() && !p.signsOut && p.textBytes < mostText
}

// IsForVisitor reports whether the page offers to sign in, and not to sign out.
func (p *Page) IsForVisitor() bool { return (p.signsIn || p.hasSignInForm()) && !p.signsOut }

// otherUses are words on the button of a form that asks a signed-in user for their password.
var otherUses = intent.Consent.And("save", "update", "change", "confirm", "apply", "test")

func (p *Page) hasSignInForm() bool {
	const mostOthers = 2 // a name, and a code or a domain
	f := htmlform.SignInForm(p.Forms)
	if f == nil {
		return false
	}
	others := 0
	for _, field := range f.Fields {
		if field.Type == "password" && field.Value != "" || field.Button != nil && field.Sent && otherUses.In(field.Label) {
			return false
		}
		if field.Type == "text" || field.Type == "email" || field.Type == "textarea" {
			others++
		}
	}
	return others <= mostOthers
}

// PathOf returns an address as it is given to a reader: from the origin, if that is the page's.
func (p *Page) PathOf(u *url.URL) string { return pathOf(p.URL, u) }

var lowerEscape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

func pathOf(page, u *url.URL) string {
	path := lowerEscape.ReplaceAllStringFunc(u.RequestURI(), strings.ToUpper) // as a token is looked for
	if weburl.Origin(u) != weburl.Origin(page) || strings.HasPrefix(path, "//") {
		return u.String()
	}
	return path
}
