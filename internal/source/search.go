package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// Query says where [Search] starts.
type Query struct {
	Place
	// Typed is the address as a person gave it. Unlike Site it may have a query, or end in a slash.
	Typed string
	// Token is sent, to the site only, for a document that is refused without it.
	Token string
}

// Found is a site's manifest or OpenAPI document. Its Base is the site's URL.
type Found struct {
	*Document
	Description
	// Address is the value for [Place.Manifest]. It is empty for the well-known path.
	Address string
	// Private is set if it took the token. Scheme is then the one that the site asked for, if it named one.
	Private bool
	Scheme  string
}

// NotFoundError lists what a search tried.
type NotFoundError struct {
	// Denied is set if some place asked for credentials.
	Denied bool

	causes []string
	places map[string][]string // by cause
}

func (e *NotFoundError) Error() string {
	const width = 100
	message := "found neither " + strings.Join(formatNames(), " nor ") + ". Tried:"
	for _, cause := range e.causes {
		line := "  " + cause + ":"
		for _, place := range e.places[cause] {
			if len(line)+len(place) >= width {
				message, line = message+"\n"+line, "     "
			}
			line += " " + place
		}
		message += "\n" + line
	}
	return message
}

func (e *NotFoundError) add(place, cause string) {
	cause = text.Line(cause, 400)
	if e.places[cause] == nil {
		e.causes = append(e.causes, cause)
	}
	e.places[cause] = append(e.places[cause], text.Line(weburl.WithoutQuery(place), 200))
}

// search is one run of [Search].
type search struct {
	Query
	client   *upstream.Client
	tried    map[string]bool
	notFound NotFoundError
}

// Search looks for what describes a site: an AURA manifest, or else an OpenAPI document at the address itself,
// behind a service-desc link, in the API catalog, or at a usual path. It asks only the site's own origin.
// With q.Manifest it reads only that.
func Search(ctx context.Context, client *upstream.Client, q Query) (*Found, error) {
	s := &search{Query: q, client: client, tried: map[string]bool{}, notFound: NotFoundError{places: map[string][]string{}}}
	if q.Manifest != "" {
		found, err := s.open(ctx, q.Manifest, q.Place)
		if isDenied(err) {
			return nil, s.note(q.Manifest, err)
		}
		return found, in(q.Manifest, err)
	}
	for _, address := range wellKnown(q.Site) {
		found, err := s.open(ctx, address, q.Place)
		// A manifest with a fault is to be mended, not passed over.
		if _, status := errors.AsType[*statusError](err); endsSearch(err) ||
			!status && !errors.Is(err, errAbsent) && !errors.Is(err, aura.ErrNotManifest) {
			return found, in(address, err)
		}
		_ = s.note(address, err)
	}
	origin := weburl.Origin(q.Site)
	for _, addresses := range []func() []string{
		func() []string { return s.typedDocument() },
		func() []string { return s.linksAt(ctx, q.Site.String(), linksInPage) },
		func() []string { return s.linksInCatalogs(ctx) },
		func() []string { return under(q.Site.String()) },
		func() []string { return under(origin) },
	} {
		for _, address := range addresses() {
			if s.tried[address] {
				continue
			}
			s.tried[address] = true
			found, err := s.open(ctx, address, Place{Site: q.Site, Manifest: address})
			if err == nil || endsSearch(err) {
				return found, in(address, err)
			}
			_ = s.note(address, err)
		}
	}
	return nil, &s.notFound
}

func under(base string) (addresses []string) {
	for _, format := range formats {
		for _, path := range format.usualPaths {
			addresses = append(addresses, base+path)
		}
	}
	return addresses
}

// typedDocument returns the typed address, unless that is a bare origin.
func (s *search) typedDocument() []string {
	address, _, _ := strings.Cut(strings.TrimSpace(s.Typed), "#")
	if !weburl.IsURL(address) {
		address = s.Site.Scheme + "://" + address
	}
	if u, err := url.Parse(address); err == nil && (s.Site.Path != "" || u.RawQuery != "") {
		return []string{weburl.Origin(s.Site) + u.RequestURI()}
	}
	return nil
}

// endsSearch reports whether the site is unreachable, silent or tired of requests, so that no other path would do better.
func endsSearch(err error) bool {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return refused.Status == http.StatusTooManyRequests
	}
	failed, ok := errors.AsType[*upstream.Error](err)
	return ok && (!failed.Sent || !failed.Lost && !errors.Is(err, upstream.ErrTooLarge))
}

func isDenied(err error) bool {
	refused, ok := errors.AsType[*statusError](err)
	return ok && refused.denied() || errors.Is(err, errSignInPage)
}

var errSignInPage = fmt.Errorf("it redirects to a sign-in page, so %w without credentials", errAbsent)

// note records a failure, and returns all that have been recorded.
func (s *search) note(address string, err error) error {
	cause := err.Error()
	if refused, ok := errors.AsType[*statusError](err); ok {
		cause = refused.statusLine()
	} else if bad, ok := errors.AsType[*conversion.Error](err); ok && bad.Line == 1 {
		cause = bad.Cause
	}
	s.notFound.Denied = s.notFound.Denied || isDenied(err)
	s.notFound.add(cmp.Or(strings.TrimPrefix(address, weburl.Origin(s.Site)), "/"), cause)
	return &s.notFound
}

// open reads one address, with the token if it is refused without.
func (s *search) open(ctx context.Context, address string, place Place) (*Found, error) {
	found, err := s.read(ctx, s.client, address, place)
	if u, bad := url.Parse(address); bad != nil || s.Token == "" || !isDenied(err) || !sameSite(s.Site, u) {
		return found, err
	}
	scheme := ""
	if refused, ok := errors.AsType[*statusError](err); ok {
		scheme = upstream.ChallengeOf(refused.Header).TokenScheme()
	}
	found, err = s.read(ctx, s.client.WithHeader("Authorization", cmp.Or(scheme, "Bearer")+" "+s.Token), address, place)
	if err == nil {
		found.Private = true
		found.Scheme = scheme
	}
	return found, err
}

func (s *search) read(ctx context.Context, client *upstream.Client, address string, place Place) (*Found, error) {
	d, err := fetch(ctx, client, place, address, nil)
	if err != nil {
		return nil, err
	}
	found := &Found{Document: d, Address: place.Manifest}
	source, _ := url.Parse(d.Source)
	guessed := s.Manifest == "" && place.Manifest != ""
	if guessed {
		// The site is at the typed path only if the document lies under that.
		d.Base, _ = url.Parse(weburl.Origin(source))
		if strings.HasPrefix(source.Path, s.Site.Path+"/") && source.Path != s.Site.Path+"/" {
			d.Base.Path = s.Site.Path
			d.Base.RawPath = s.Site.RawPath
		}
		if weburl.Origin(source) != weburl.Origin(s.Site) {
			found.Address = d.Source
		}
	}
	found.Description, err = d.Describe(ctx)
	switch {
	case err != nil && d.Header != nil && d.Source != address && weburl.IsSignInPath(source):
		return nil, errSignInPage
	case err != nil:
		return nil, err
	case guessed && d.Base.Path != "" && allUnder(found.Manifest, d.Base.Path): // the document's paths start from the origin
		d.Base.Path = ""
		d.Base.RawPath = ""
	}
	return found, nil
}

func allUnder(m *aura.Manifest, path string) bool {
	return !slices.ContainsFunc(m.Capabilities, func(c *aura.Capability) bool { return !strings.HasPrefix(c.Template, path+"/") })
}
