package webpage

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

const (
	maxFormBytes = 64 << 10
	formTimeout  = 10 * time.Second
)

// Form posts to the page's own URL, unless it has an Action.
type Form struct {
	Action string
	Hidden map[string]string
	Fields []Field
	// Buttons all look alike, so that none is the default.
	Buttons []Button
	// Leaves is set if the answer redirects to another origin.
	Leaves bool
}

// Field is one question of a form.
type Field struct {
	Name, Label, Hint string
	// Value fills the field in, unless it is a Secret.
	Value            string
	Secret, Required bool
	// Choices, if set, are the only answers.
	Choices []string
}

// Button submits a form, with its Value under its Name if it has one.
type Button struct{ Label, Name, Value string }

func (f *Form) write(b *builder, mayFocus bool) {
	b.WriteString(`<form method="post"`)
	b.optional(` action="%s"`, f.Action)
	b.WriteString(`>`)
	for name, value := range f.Hidden {
		b.printf(`<input type="hidden" name="%s" value="%s">`, name, value)
	}
	focused := !mayFocus
	for i, field := range f.Fields {
		focus := !focused && (field.Secret || field.Value == "") // a button never gets it, or a stray Enter could approve
		focused = focused || focus
		field.write(b, "field-"+strconv.Itoa(i), focus)
	}
	b.WriteString(`<div class="buttons">`)
	for _, button := range f.Buttons {
		b.WriteString(`<button`)
		b.optional(` name="%s"`, button.Name)
		b.optional(` value="%s"`, button.Value)
		b.printf(`>%s</button>`, button.Label)
	}
	b.WriteString(`</div></form>`)
}

func (f Field) write(b *builder, id string, focus bool) {
	b.printf(`<label for="%s"><bdi>%s</bdi>`, id, f.Label)
	if !f.Required {
		b.WriteString(` <span>(optional)</span>`)
	}
	b.optional(`<small><bdi>%s</bdi></small>`, f.Hint)
	b.WriteString(`</label>`)
	switch {
	case f.Secret:
		// All sites' fields share this origin, so a browser must neither save nor fill one. It ignores autocomplete=off.
		b.WriteString(`<input type="password" autocomplete="one-time-code"`)
	case f.Choices != nil:
		b.WriteString(`<select`)
	default:
		b.printf(`<input type="text" value="%s" autocapitalize="none" spellcheck="false"`, f.Value)
	}
	b.printf(` id="%s" name="%s"`, id, f.Name)
	if f.Required {
		b.WriteString(` required`)
	}
	if focus {
		b.WriteString(` autofocus`)
	}
	b.WriteString(`>`)
	if f.Secret || f.Choices == nil {
		return
	}
	b.WriteString(`<option value="">Choose…</option>`)
	for _, choice := range f.Choices {
		b.printf(`<option value="%s"`, choice)
		if choice == f.Value {
			b.WriteString(` selected`)
		}
		b.printf(`>%s</option>`, choice)
	}
	b.WriteString(`</select>`)
}

// Forged answers a form that did not come from its own page.
var Forged = Page{
	Status: http.StatusForbidden, Title: "This form was not accepted",
	Lead: "It was not sent from the page that it belongs to. Nothing was changed.",
	Next: "Open the link from your assistant again.",
}

// ReadForm returns the fields that a page under base has posted. If it cannot, it answers the request.
// It is stricter than [http.CrossOriginProtection], which lets in a request that names no origin.
func ReadForm(w http.ResponseWriter, r *http.Request, base string) (_ url.Values, ok bool) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(formTimeout)) // a writer that has no deadlines leaves that to its server
	own, err := url.Parse(base)
	if from := r.Header.Get("Sec-Fetch-Site"); err != nil || r.Header.Get("Origin") != weburl.Origin(own) ||
		from != "" && from != "same-origin" {
		Forged.Write(w)
		return nil, false
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if err := r.ParseForm(); err != nil {
		page := Page{Status: http.StatusBadRequest, Title: "This form could not be read", Next: "Go back and try again."}
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			page.Status = http.StatusRequestEntityTooLarge
			page.Lead = fmt.Sprintf("It is larger than the limit of %d KiB.", maxFormBytes>>10)
		}
		page.Write(w)
		return nil, false
	}
	_ = control.SetReadDeadline(time.Time{}) // or else it would cancel a slow sign-in
	return r.PostForm, true
}

// SetCookie gives the browser a cookie that it sends only to address and below. A life of 0 removes it.
// The cookie also comes with a link or a redirect from another site, as that is how a visitor arrives.
func SetCookie(w http.ResponseWriter, address, name, value string, life time.Duration) {
	cookie := &http.Cookie{Name: name, Value: value, MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: strings.HasPrefix(address, "https:"), SameSite: http.SameSiteLaxMode}
	if life == 0 {
		cookie.MaxAge = -1
	}
	if u, err := url.Parse(address); err == nil {
		cookie.Path = u.EscapedPath()
		http.SetCookie(w, cookie)
	}
}
