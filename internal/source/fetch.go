package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

var errAbsent = errors.New("nothing is published there")

// fetch reads a file or a URL. If that has not changed since last, which may be nil, the result has last's bytes.
func fetch(ctx context.Context, client *upstream.Client, place Place, address string, last *Document) (*Document, error) {
	if place.introspects() {
		return introspect(ctx, client, place)
	}
	if !weburl.IsURL(address) {
		return readFile(newDocument(client, place, address, nil))
	}
	target, err := url.Parse(address)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	r := request{site: cmp.Or(place.Site, target), target: target, mayRedirect: sameSite}
	if place.ownOrigin {
		r.mayRedirect = sameOrigin
	}
	if last != nil && last.asked == address {
		r.etag = last.Header.Get("Etag")
	}
	reply, err := get(ctx, client, r)
	if err != nil {
		return nil, err
	}
	data, header := reply.Body, reply.Header
	if reply.Status == http.StatusNotModified {
		data = last.Data
		header = last.Header.Clone()
		header.Del("Age")
		maps.Copy(header, reply.Header)
	}
	d := newDocument(client, place, reply.URL.String(), data)
	d.Header = header
	d.asked = address
	if place.Manifest == "" {
		d.Base, err = baseOf(target, reply.URL)
	}
	return d, err
}

// baseOf returns the site whose well-known manifest was asked for at one URL, and came from another.
func baseOf(asked, answered *url.URL) (*url.URL, error) {
	path, wellKnown := strings.CutSuffix(answered.EscapedPath(), aura.WellKnownPath)
	if !wellKnown {
		path = strings.TrimSuffix(asked.EscapedPath(), aura.WellKnownPath)
	}
	return url.Parse(weburl.Origin(answered) + path)
}

// request is a GET of a public document.
type request struct {
	site, target *url.URL
	etag         string
	mayRedirect  func(from, to *url.URL) bool
}

// get follows redirects to a 200 or, for a request with an etag, to a 304. With an error it returns the last reply, if one came.
func get(ctx context.Context, client *upstream.Client, r request) (*upstream.Reply, error) {
	for hop := 0; ; hop++ {
		onSite := client.Allows(r.site, r.target) || sameSite(r.site, r.target)
		reply, err := client.Get(ctx,
			upstream.DocumentRequest{URL: r.target, ETag: r.etag, OnSite: onSite, MaxBytes: aura.MaxExtendedBytes})
		if err != nil || reply.Status == http.StatusOK || reply.Status == http.StatusNotModified && r.etag != "" {
			return reply, err
		}
		switch to := reply.Redirect; {
		case to == nil:
			return reply, &statusError{reply}
		case hop == upstream.MaxRedirects:
			return reply, fmt.Errorf("more than %d redirects: %w", upstream.MaxRedirects, errAbsent)
		case to.User != nil || !r.mayRedirect(r.target, to):
			return reply, fmt.Errorf("it redirects to another site, %s: %w", weburl.Origin(to), errAbsent)
		}
		r.target = reply.Redirect
	}
}

func sameOrigin(from, to *url.URL) bool { return weburl.Origin(from) == weburl.Origin(to) }

// statusError is a reply that is not the document that was asked for.
type statusError struct{ *upstream.Reply }

func (e *statusError) Error() string {
	status := e.statusLine()
	switch {
	case e.denied():
		return status + ": it needs credentials, which the site's headers in the config can supply"
	case e.Is(errAbsent):
		return status + ": " + errAbsent.Error()
	}
	return status
}

func (e *statusError) statusLine() string {
	return fmt.Sprintf("HTTP %d %s", e.Status, http.StatusText(e.Status))
}

func (e *statusError) denied() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
}

// Is makes a refusal count as absence, so that the next place is tried: object stores answer 403 for a missing file.
func (e *statusError) Is(target error) bool {
	return target == errAbsent && e.Status < 500 && e.Status != http.StatusTooManyRequests
}

// sameSite allows a manifest to move to https, or between www. and the bare host.
func sameSite(from, to *url.URL) bool {
	bare := func(u *url.URL) string { return strings.TrimPrefix(strings.ToLower(u.Hostname()), "www.") }
	return bare(from) == bare(to) && (from.Scheme == "http" && to.Scheme == "https" || from.Scheme == to.Scheme && port(from) == port(to))
}

func port(u *url.URL) string { return (&url.URL{Host: weburl.Host(u)}).Port() }
