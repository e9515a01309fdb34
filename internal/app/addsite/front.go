package addsite

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/html"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
)

const maxSignInLinks = 3

// frontPage is what a site's front page says of its sign-in.
type frontPage struct {
	// form is the path of a page with a password form that posts to the site, or "".
	form      string
	challenge upstream.Challenge
}

// lookForForm looks where a read was sent, if anywhere, at the front page and where that leads, and behind its links for signing in.
func (s *addition) lookForForm(ctx context.Context, location string) (front frontPage) {
	site, _ := url.Parse(s.Site.URL + "/") // it was made of a URL
	queue := []*url.URL{site}
	if to, err := site.Parse(location); err == nil && location != "" {
		queue = []*url.URL{to, site}
	}
	visitor, _ := session.New(session.Options{Store: session.NewMemoryStore(), Site: site}).Load(ctx) // memory does not fail
	jar := visitor.Begin()
	for i := 0; i < len(queue) && i < 2+maxSignInLinks; i++ {
		page := s.fetchPage(ctx, site, queue[i], jar)
		if page == nil {
			continue
		}
		if queue[i] == site && page.Status == http.StatusUnauthorized {
			front.challenge = upstream.ChallengeOf(page.Header)
		}
		links := signInLinks(page)
		f := htmlform.SignInForm(htmlform.ParseWithTemplates(page.URL, page.Header.Get("Content-Type"), page.Body))
		page.Release()
		if f != nil && f.Posts && weburl.Origin(f.Target()) == weburl.Origin(site) {
			front.form = withoutReturnPath(page.URL)
			if weburl.IsSignInLink(page.URL) || links == nil { // a page of its own is surer than a form that a visitor is shown anywhere
				return front
			}
		}
		if queue[i] == site {
			queue = append(queue, links...)
		}
	}
	return front
}

// fetchPage follows redirects within the site's origin. It returns nil if no page came.
func (s *addition) fetchPage(ctx context.Context, site, u *url.URL, jar upstream.Jar) *upstream.Reply {
	for range upstream.MaxRedirects {
		if !isHarmless(u) {
			return nil
		}
		request := &aura.Request{Method: http.MethodGet, URL: u, Header: http.Header{"Accept": {htmlform.Accept}}}
		reply, err := s.client.Do(ctx, upstream.Call{Request: request, Base: site, Jar: jar}) // it refuses another origin
		if err != nil {
			return nil
		}
		if reply.Redirect == nil {
			return reply
		}
		reply.Release()
		u = reply.Redirect
	}
	return nil
}

func isHarmless(u *url.URL) bool {
	return !intent.Consent.And(intent.SignOut...).In(withoutReturnPath(u))
}

func signInLinks(page *upstream.Reply) (links []*url.URL) {
	const mostBytes = 2 << 20
	tokens := html.NewTokenizer(bytes.NewReader(page.Body[:min(len(page.Body), mostBytes)]))
	for len(links) < maxSignInLinks && tokens.Next() != html.ErrorToken {
		tag := tokens.Token()
		for _, a := range tag.Attr {
			if tag.Data != "a" || a.Key != "href" {
				continue
			}
			if to, err := weburl.ResolveLink(page.URL, a.Val); err == nil && to.Host == page.URL.Host && weburl.IsSignInLink(to) {
				links = append(links, to)
			}
		}
	}
	return links
}

// withoutReturnPath returns a page's path and query, less what says only where to go next, and what is empty.
func withoutReturnPath(u *url.URL) string {
	values := u.Query()
	query := weburl.WithoutParameters(u.RawQuery, func(name string) bool {
		return values.Get(name) == "" || strings.Contains(values.Get(name), "/")
	})
	return (&url.URL{Path: u.Path, RawPath: u.RawPath, RawQuery: query}).RequestURI()
}
