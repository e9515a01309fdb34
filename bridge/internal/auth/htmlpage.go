package auth

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// maxPageBytes is how much of a page is searched for forms.
const maxPageBytes = 2 << 20

// page is the forms of an HTML page.
type page []*htmlForm

// readPage finds the forms in a reply. It reads tags as they come, since a tree would cost many times the page.
func readPage(reply *upstream.Reply) (forms page) {
	body := reply.Body[:min(len(reply.Body), maxPageBytes)]
	written, posted := encodings(body, reply.Header.Get("Content-Type"))
	base, open, byID := reply.URL, new(htmlForm), map[string]*htmlForm{}
	named := func(id string) *htmlForm { // a control may name its form before that starts
		byID[id] = cmp.Or(byID[id], new(htmlForm))
		return byID[id]
	}
	owner, before := open, html.Token{}
	for tags := html.NewTokenizer(written.NewDecoder().Reader(bytes.NewReader(body))); tags.Next() != html.ErrorToken; {
		tag := tags.Token()
		switch starts := tag.Type == html.StartTagToken || tag.Type == html.SelfClosingTagToken; {
		case tag.Type == html.TextToken:
			owner.addText(before, tag.Data)
		case tag.DataAtom == atom.Form && !starts:
			open = new(htmlForm) // what follows belongs to no form
		case !starts:
		case tag.DataAtom == atom.Noscript:
			tags.NextIsNotRawText()
		case tag.DataAtom == atom.Base:
			base = resolve(reply.URL, attribute(tag, "href"), base)
		case tag.DataAtom == atom.Form:
			if open = named(attribute(tag, "id")); open.page != nil {
				open = new(htmlForm)
			}
			open.page, open.action, open.encoding = reply.URL, resolve(base, attribute(tag, "action"), reply.URL), posted
			open.multipart = strings.EqualFold(attribute(tag, "enctype"), "multipart/form-data")
			if strings.Contains(strings.ToLower(attribute(tag, "accept-charset")), "utf-8") {
				open.encoding = unicode.UTF8
			}
			forms = append(forms, open)
		case tag.DataAtom == atom.Option:
			owner.addOption(tag)
		case tag.DataAtom == atom.Input || tag.DataAtom == atom.Button || tag.DataAtom == atom.Select || tag.DataAtom == atom.Textarea:
			if owner = open; attribute(tag, "form") != "" {
				owner = named(attribute(tag, "form"))
			}
			owner.add(tag, base)
		}
		before = tag
	}
	for _, f := range forms {
		f.dropDecoys()
	}
	return forms
}

// encodings returns the one that a page is written in, and the one that its forms are posted in. A page that names none is UTF-8.
func encodings(body []byte, contentType string) (written, posted encoding.Encoding) {
	switch found, name, certain := charset.DetermineEncoding(body, contentType); {
	case !certain && !bytes.Contains(bytes.ToLower(body[:min(len(body), 1024)]), []byte("charset")):
		return unicode.UTF8, unicode.UTF8
	case strings.HasPrefix(name, "utf-"):
		return found, unicode.UTF8
	default:
		return found, found
	}
}

// resolve reads an address in an attribute. One that is no URL leads nowhere.
func resolve(base *url.URL, address string, ifEmpty *url.URL) *url.URL {
	if address = strings.TrimSpace(address); address == "" {
		return ifEmpty
	}
	to, _ := weburl.ResolveLink(base, address)
	return cmp.Or(to, new(url.URL))
}

func attribute(tag html.Token, name string) string {
	if i := slices.IndexFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return tag.Attr[i].Val
	}
	return ""
}

func has(tag html.Token, name string) bool {
	return slices.ContainsFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == name })
}

// signInForm returns the form with one password field, or nil. One with more is for signing up.
// So is one that asks for a new password, unless it is alone: sites also say that to turn autofill off.
func (p page) signInForm() (found *htmlForm) {
	for _, f := range p {
		switch {
		case len(f.names("password")) != 1:
		case !slices.ContainsFunc(f.fields, func(c field) bool { return c.kind == "password" && c.purpose == "new-password" }):
			return f
		case found == nil:
			found = f
		}
	}
	return found
}

// shows reports whether the page has the same sign-in form again, and not one such as "change your password".
func (p page) shows(f *htmlForm) bool {
	return slices.ContainsFunc(p, func(other *htmlForm) bool {
		return slices.Equal(other.names("password"), f.names("password")) &&
			(other.action.Path == f.action.Path || slices.Equal(other.visibleNames(), f.visibleNames()))
	})
}

// asksForCode reports whether the page has a form for a second factor and nothing else.
func (p page) asksForCode() bool {
	return slices.ContainsFunc(p, func(f *htmlForm) bool {
		names := f.visibleNames()
		return len(names) == 1 && (f.names("code") != nil || slices.ContainsFunc(text.Words(names[0]), func(word string) bool {
			return word == "otp" || word == "totp" || word == "passcode"
		}))
	})
}
