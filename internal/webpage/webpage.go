// Package webpage writes the pages that a person sees: one layout, with no script and a strict policy.
//
// It does not use html/template. Executing a template turns off the linker's
// removal of unused methods, which makes this program half as large again.
package webpage

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // for the style sheet
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
)

//go:embed style.css
var style string

// Page is one screen. All of its strings are plain text, and a part that is empty is left out.
type Page struct {
	// Status defaults to 200.
	Status int
	// Done marks a page that reports a success.
	Done        bool
	Title, Lead string
	// Alert says what went wrong with the last try.
	Alert string
	// Quote is in the words of a site, and not the bridge's.
	Quote string
	// Rows are what the page is about, and Facts are its circumstances.
	Rows, Facts []Fact
	// Details is shown exactly, in a box that the person can unfold.
	Details Details
	Form    *Form
	// Link is a second way on.
	Link Link
	// Next says what comes after this page.
	Next string
}

// Fact is a row in the page's table.
type Fact struct{ Label, Value string }

// Details is text for those who want it.
type Details struct{ Label, Text string }

// Link leads to one of the server's own pages.
type Link struct{ Label, URL string }

// StrayReturn answers a browser that comes back from an OAuth server without having been sent there.
var StrayReturn = Page{
	Status: http.StatusBadRequest, Title: "This sign-in cannot be finished here",
	Lead: "It was started in another browser, is already over, or took too long.",
	Next: "Open the link from your assistant again, and stay in the same browser.",
}

// Write sends the page.
func (p Page) Write(w http.ResponseWriter) {
	var b builder
	b.printf(`<!doctype html><html lang="en"><head><meta charset="utf-8"><title>%s · aura-mcp</title>`, p.Title)
	b.WriteString(`<meta name="viewport" content="width=device-width, initial-scale=1"><style>` + style + `</style></head>`)
	b.WriteString(`<body><main><p class="brand">aura-mcp</p>`)
	if p.Done {
		b.WriteString(`<div class="done" aria-hidden="true"></div>`)
	}
	b.printf(`<h1><bdi>%s</bdi></h1>`, p.Title)
	b.optional(`<p class="alert" role="alert">%s</p>`, p.Alert)
	b.optional(`<blockquote><bdi>%s</bdi></blockquote>`, p.Quote)
	b.table("rows", p.Rows)
	b.optional(`<p>%s</p>`, p.Lead)
	b.table("facts", p.Facts)
	if p.Details.Text != "" {
		b.printf(`<details><summary>%s</summary><pre>%s</pre></details>`, p.Details.Label, p.Details.Text)
	}
	if p.Form != nil {
		p.Form.write(&b, p.Alert == "") // to focus a field would scroll the alert out of view
	}
	if p.Link.URL != "" {
		b.printf(`<p><a href="%s">%s</a></p>`, p.Link.URL, p.Link.Label)
	}
	b.optional(`<p class="next">%s</p>`, p.Next)
	b.WriteString("</main></body></html>\n")

	protect(w.Header(), p.Form != nil && p.Form.Leaves)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = io.WriteString(w, b.String()) // the visitor has gone
}

// Redirect sends the browser on, without telling the next server which page it came from.
func Redirect(w http.ResponseWriter, to string) {
	protect(w.Header(), false)
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}

// DropSlash sends the browser to the same address without its last slash, which chats and mail programs add.
func DropSlash(w http.ResponseWriter, r *http.Request) {
	Redirect(w, "../"+url.PathEscape(path.Base(r.URL.Path)))
}

func protect(header http.Header, formLeaves bool) {
	formAction := "'self'"
	if formLeaves { // the policy also governs each redirect, and a sign-in service may hand over to any other
		formAction += " https: http:"
	}
	styleHash := sha256.Sum256([]byte(style))
	header.Set("Content-Security-Policy", fmt.Sprintf(
		"default-src 'none'; style-src 'sha256-%s'; form-action %s; base-uri 'none'; frame-ancestors 'none'",
		base64.StdEncoding.EncodeToString(styleHash[:]), formAction))
	header.Set("Referrer-Policy", "same-origin") // with no-referrer, a browser posts a form with Origin: null
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Del("Access-Control-Allow-Origin") // a server may allow other origins to call it, but not to read its pages
}

// builder holds markup. Text gets into it only through printf.
type builder struct{ strings.Builder }

// printf escapes each text, for an element's content or a quoted attribute.
func (b *builder) printf(markup string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = html.EscapeString(strings.ToValidUTF8(text, "\ufffd"))
	}
	fmt.Fprintf(&b.Builder, markup, escaped...)
}

func (b *builder) optional(markup, text string) {
	if text != "" {
		b.printf(markup, text)
	}
}

func (b *builder) table(class string, facts []Fact) {
	if facts == nil {
		return
	}
	b.printf(`<dl class="%s">`, class)
	for _, fact := range facts {
		if fact.Value != "" {
			b.printf(`<dt><bdi>%s</bdi></dt><dd><bdi>%s</bdi></dd>`, fact.Label, fact.Value)
		}
	}
	b.WriteString(`</dl>`)
}
