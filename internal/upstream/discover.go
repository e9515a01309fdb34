package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/openapi"
)

// acceptDocument takes any type, since a server that has only YAML would otherwise answer 406.
const acceptDocument = "application/json, */*;q=0.8"

var (
	errAbsent      = errors.New("nothing is published there")
	errNotModified = errors.New("not modified")
)

// statusError is a reply that is not the document that was asked for.
type statusError struct{ Reply }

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

// Place says where a site's manifest is looked for.
type Place struct {
	Site *url.URL
	// Manifest is a file or URL to read in place of the well-known one.
	Manifest string
}

// Find fetches a site's manifest and gives it to read, whose error may say that
// it is none. A URL with a path is tried first, and then its origin.
func (c *Client) Find(ctx context.Context, place Place, read func(*Document) error) error {
	return c.refind(ctx, place, nil, read)
}

// refind is Find for a manifest that may have been seen before.
func (c *Client) refind(ctx context.Context, place Place, last *Document, read func(*Document) error) error {
	candidates := []string{place.Manifest}
	if place.Manifest == "" {
		candidates = wellKnown(place.Site)
	}
	// A site under a path must not turn into the one at its origin during an outage.
	// The other way round, the path gets another chance at each start.
	if last != nil && (!last.restored || last.asked == candidates[0]) {
		candidates = []string{last.asked}
	}
	var failures []error
	for _, candidate := range candidates {
		d, err := c.fetch(ctx, place, candidate, last)
		if err == nil {
			err = read(d)
		}
		if !errors.Is(err, errAbsent) && !errors.Is(err, aura.ErrNotManifest) {
			return in(candidate, err)
		}
		failures = append(failures, in(candidate, err))
	}
	err := errors.Join(failures...)
	if place.Manifest == "" && last == nil && errors.Is(err, errAbsent) {
		return fmt.Errorf("%w. For a site that has only an OpenAPI document, run `aura-mcp add %s`", err, place.Site)
	}
	return err
}

func wellKnown(site *url.URL) []string {
	return slices.Compact([]string{site.String() + aura.WellKnownPath, Origin(site) + aura.WellKnownPath})
}

// in puts a document's path or URL before an error, unless the error has it already.
func in(place string, err error) error {
	_, located := errors.AsType[*openapi.Error](err)
	if _, named := errors.AsType[*fs.PathError](err); err == nil || located || named {
		return err
	}
	return fmt.Errorf("%s: %w", withoutQuery(place), err)
}

// withoutQuery is for messages, since the query of a signed URL is a secret.
func withoutQuery(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return address
}

// fetch reads a file or a URL.
func (c *Client) fetch(ctx context.Context, place Place, address string, last *Document) (*Document, error) {
	if !IsURL(address) {
		data, err := ReadFile(address)
		return &Document{Data: data, Source: address, Base: place.Site, asked: address}, err
	}
	target, err := url.Parse(address)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	etag := ""
	if last != nil && last.asked == address {
		etag = last.Header.Get("Etag")
	}
	got, err := c.get(ctx, cmp.Or(place.Site, target), target, etag, sameSite)
	if errors.Is(err, errNotModified) && etag != "" {
		header := last.Header.Clone()
		header.Del("Age")
		maps.Copy(header, got.header)
		got.data, got.header, err = last.Data, header, nil
	}
	if err != nil {
		return nil, err
	}
	d := &Document{Data: got.data, Source: got.url.String(), Base: place.Site, Header: got.header, asked: address}
	if place.Manifest == "" { // the base follows the manifest
		path, wellKnown := strings.CutSuffix(got.url.EscapedPath(), aura.WellKnownPath)
		if !wellKnown {
			path = strings.TrimSuffix(target.EscapedPath(), aura.WellKnownPath)
		}
		d.Base, err = url.Parse(Origin(got.url) + path)
	}
	return d, err
}

// sameSite allows a manifest to move to https, or between www. and the bare host.
func sameSite(from, to *url.URL) bool {
	bare := func(u *url.URL) string { return strings.TrimPrefix(strings.ToLower(u.Hostname()), "www.") }
	return bare(from) == bare(to) && (from.Scheme == "http" && to.Scheme == "https" || from.Scheme == to.Scheme && port(from) == port(to))
}

func port(u *url.URL) string { return (&url.URL{Host: host(u)}).Port() }

type fetched struct {
	data   []byte
	url    *url.URL
	header http.Header
}

// get fetches a public document, with no one's cookies or token.
func (c *Client) get(ctx context.Context, site, target *url.URL, etag string, mayRedirect func(from, to *url.URL) bool) (fetched, error) {
	ctx, timer := c.startTimer(ctx)
	defer timer.stop()
	for hop := 0; ; hop++ {
		header := http.Header{"Accept": {acceptDocument}, "User-Agent": c.userAgent, "X-Request-Id": {NewRequestID()}}
		if etag != "" {
			header.Set("If-None-Match", etag)
		}
		if c.Allows(site, target) || sameSite(site, target) {
			maps.Copy(header, c.headers)
		}
		response, err := c.transport.RoundTrip((&http.Request{Method: http.MethodGet, URL: target, Header: header}).WithContext(ctx))
		if err != nil {
			return fetched{}, c.fault(ctx, false, err)
		}
		got := fetched{url: target, header: response.Header}
		if response.StatusCode == http.StatusOK {
			if got.data, err = readDocument(response, aura.MaxExtendedBytes); err != nil {
				return got, c.fault(ctx, true, err)
			}
			return got, nil
		}
		discard(response)
		switch status, to := response.StatusCode, redirectOf(target, response); {
		case status == http.StatusNotModified:
			return got, errNotModified
		case to == nil:
			return got, &statusError{Reply{Status: status, Header: response.Header}}
		case hop == maxRedirects:
			return got, fmt.Errorf("more than %d redirects: %w", maxRedirects, errAbsent)
		case to.User != nil || !mayRedirect(target, to):
			return got, fmt.Errorf("it redirects to another site, %s: %w", Origin(to), errAbsent)
		default:
			target = to
		}
	}
}
