package testkit

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// Visitor opens pages and posts their forms as a browser does, with cookies of its own.
type Visitor struct {
	*http.Client
	t testing.TB
}

// NewVisitor returns one that has no cookies.
func NewVisitor(t testing.TB) *Visitor {
	jar, _ := cookiejar.New(nil)
	return &Visitor{&http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}, t}
}

// Page is where a visit has ended, after any redirects.
type Page struct {
	Response
	URL     *url.URL
	visitor *Visitor
}

// Open gets a page. headers are names and values in turn.
func (v *Visitor) Open(address string, headers ...string) Page {
	v.t.Helper()
	return v.send(NewRequest(v.t, http.MethodGet, address, "", headers...))
}

// Post sends a form with only the given headers.
func (v *Visitor) Post(address string, form url.Values, headers ...string) Page {
	v.t.Helper()
	return v.send(NewRequest(v.t, http.MethodPost, address, form.Encode(),
		append([]string{"Content-Type", "application/x-www-form-urlencoded"}, headers...)...))
}

func (v *Visitor) send(request *http.Request) Page {
	v.t.Helper()
	response, err := v.Do(request)
	Must(v.t, err)
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return Page{Response{response.StatusCode, response.Header, string(body)}, response.Request.URL, v}
}

// Form returns where a button posts to and what, with these names and values filled in.
func (p Page) Form(button string, values ...string) (action string, form url.Values) {
	t := p.visitor.t
	t.Helper()
	document, err := html.Parse(strings.NewReader(p.Body))
	Must(t, err)
	form = url.Values{}
	asked := []string{}
	pressed := false
	for node := range document.Descendants() {
		attributes := map[string]string{}
		for _, a := range node.Attr {
			attributes[a.Key] = a.Val
		}
		name, isButton := attributes["name"], node.Data == "button" && node.FirstChild != nil && node.FirstChild.Data == button
		pressed = pressed || isButton
		asked = append(asked, name)
		if node.Data == "form" {
			action = attributes["action"]
		} else if name != "" && (node.Data == "input" || isButton) {
			form.Set(name, attributes["value"])
		}
	}
	for pair := range slices.Chunk(values, 2) {
		form.Set(pair[0], pair[1])
		pressed = pressed && slices.Contains(asked, pair[0])
	}
	to, err := p.URL.Parse(action)
	if err != nil || !pressed {
		t.Fatalf("the page lacks the button %q, or a field of %q: %s", button, values, p.Body)
	}
	return to.String(), form
}

// Submit fills in names and values, and presses a button.
func (p Page) Submit(button string, values ...string) Page {
	p.visitor.t.Helper()
	action, form := p.Form(button, values...)
	return p.visitor.Post(action, form, "Origin", p.URL.Scheme+"://"+p.URL.Host)
}

// Is checks the page's status, and that its markup has each of the parts.
func (p Page) Is(status int, parts ...string) Page {
	t := p.visitor.t
	t.Helper()
	body := p.Body[strings.Index(p.Body, "<main>")+1:]
	if p.Status != status {
		t.Errorf("got %d, want %d: %.2000s", p.Status, status, body)
	}
	Contains(t, body, parts...)
	return p
}

// Link returns the page that a result gives for the user to open, or "".
func (r Result) Link() string {
	var result struct{ URL string }
	_ = json.Unmarshal([]byte(r.Text), &result) // Call has checked it
	return result.URL
}
