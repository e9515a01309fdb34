package source

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// Query says where [Search] starts.
type Query struct {
	Place
	// Typed is the address as a person gave it. Unlike Site it may have a query, or end in a slash.
	Typed string
	// Token is sent, to the site only, for a document that is refused without it.
	Token string
	// Basic is a value for Authorization, and Cookies gives one for Cookie. Those go to the site's very origin only.
	Basic   string
	Cookies func(*url.URL) string
}

// ErrRefused means that the site turned down a [Query]'s Basic. It is not tried twice, as that can lock an account.
var ErrRefused = errors.New("the site did not take the user and password")

// Found is what describes a site. Its Base is the site's URL.
type Found struct {
	*Document
	Description
	// Address is the value for [Place.Manifest]. It is empty for the well-known path, and for introspection.
	Address string
	// Private is set if it took a credential. Scheme is then the one that the site asked for, if it named one.
	Private bool
	Scheme  string
	// IsTyped is set if the typed address is the document's own.
	IsTyped bool
}

// AllUnder reports whether each capability's path starts with this one.
func (f *Found) AllUnder(path string) bool {
	return !slices.ContainsFunc(f.Manifest.Capabilities, func(c *aura.Capability) bool { return !strings.HasPrefix(c.Template, path+"/") })
}

// startsLike reports whether some capability's path has the first segment of this one, as /app/rpc has of /app/web.
func (f *Found) startsLike(path string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return slices.ContainsFunc(f.Manifest.Capabilities, func(c *aura.Capability) bool { return strings.HasPrefix(c.Template, "/"+first) })
}

// At returns the document as it reads for a site at another URL, or with another [Place.APIPath].
func (f *Found) At(ctx context.Context, base *url.URL, apiPath string) (*Found, error) {
	moved := *f
	moved.Document = new(*f.Document)
	moved.Base = base
	moved.place.APIPath = apiPath
	var err error
	moved.Description, err = moved.Describe(ctx)
	return &moved, err
}

// search is one run of [Search].
type search struct {
	Query
	client   *upstream.Client
	tried    map[string]bool
	notFound NotFoundError
	// typedIsReadable is set if a GET of the typed address gave something, though no document.
	typedIsReadable bool
}

// Search looks for what describes a site: an AURA manifest, or else an OpenAPI document at the address itself,
// behind a service-desc link, in the API catalog, or at a usual path, or else a GraphQL endpoint. It asks only the site's own origin.
// With q.Manifest it reads only that.
func Search(ctx context.Context, client *upstream.Client, q Query) (*Found, error) {
	s := &search{Query: q, client: client, tried: map[string]bool{}, notFound: NotFoundError{places: map[string][]string{}}}
	if q.Manifest != "" {
		found, err := s.open(ctx, q.Manifest, q.Place)
		if isDenied(err) {
			return nil, s.note(q.Manifest, err)
		}
		if err == nil && found.Format == graphQL {
			return s.withEndpoint(ctx, found)
		}
		return found, in(q.Manifest, err)
	}
	typed, err := s.first(ctx, s.typedDocument())
	if typed == nil && err == nil && s.namesGraphQL() {
		typed, err = s.firstEndpoint(ctx, s.typedEndpoint())
	}
	if err != nil {
		return nil, err
	}
	if typed != nil {
		typed.IsTyped = true
	}
	bases := s.bases()
	if typed != nil {
		bases = []string{weburl.Origin(q.Site)}
	}
	if found, err := s.wellKnown(ctx, bases); found != nil || err != nil || typed != nil {
		return cmp.Or(found, typed), err
	}
	for _, addresses := range []func() []string{
		func() []string { return s.linksAt(ctx, q.Site.String(), linksInPage) },
		func() []string { return s.linksInCatalogs(ctx) },
		func() []string { return under(bases) },
	} {
		if found, err := s.first(ctx, addresses()); found != nil || err != nil {
			return found, err
		}
	}
	if found, err := s.firstEndpoint(ctx, s.endpoints(bases)); found != nil || err != nil {
		return found, err
	}
	return nil, &s.notFound
}

// bases returns the site's URL and its origin. Nothing lies under a document.
func (s *search) bases() []string {
	if IsDocumentName(s.Site.Path) {
		return []string{weburl.Origin(s.Site)}
	}
	return slices.Compact([]string{s.Site.String(), weburl.Origin(s.Site)})
}

// IsDocumentName reports whether a path ends as that of a document does.
func IsDocumentName(name string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml", ".graphql", ".graphqls", ".gql", ".har"}, path.Ext(name))
}

// wellKnown returns the first AURA manifest under one of the bases, or nil. One with a fault is to be mended, not passed over.
func (s *search) wellKnown(ctx context.Context, bases []string) (*Found, error) {
	for _, base := range bases {
		address := base + aura.WellKnownPath
		found, err := s.open(ctx, address, s.Place)
		_, status := errors.AsType[*statusError](err)
		if endsSearch(err) || !status && !errors.Is(err, errAbsent) && !errors.Is(err, aura.ErrNotManifest) {
			return found, in(address, err)
		}
		_ = s.note(address, err)
	}
	return nil, nil
}

// first returns the first document at one of the addresses, or nil. An error ends the search.
func (s *search) first(ctx context.Context, addresses []string) (*Found, error) {
	for _, address := range addresses {
		if s.tried[address] {
			continue
		}
		s.tried[address] = true
		place := s.Place
		place.Manifest = address
		found, err := s.open(ctx, address, place)
		if err == nil || endsSearch(err) {
			return found, in(address, err)
		}
		_ = s.note(address, err)
	}
	return nil, nil
}

func under(bases []string) (addresses []string) {
	for _, base := range bases {
		for _, format := range formats {
			for _, path := range format.usualPaths {
				addresses = append(addresses, base+path)
			}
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
	u, err := url.Parse(address)
	if err == nil && (s.Site.Path != "" || u.RawQuery != "") && !strings.HasSuffix(u.Path, aura.WellKnownPath) {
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
	return errors.Is(err, ErrRefused) || ok && (!failed.Sent || !failed.Lost && !errors.Is(err, upstream.ErrTooLarge))
}

// open reads one address, with the query's credential if it is refused without.
func (s *search) open(ctx context.Context, address string, place Place) (*Found, error) {
	found, err := s.read(ctx, s.client, address, place)
	u, bad := url.Parse(address)
	switch {
	case bad != nil || err == nil:
		return found, err
	case s.Token != "" && isDenied(err) && sameSite(s.Site, u):
		scheme := challengeIn(err).TokenScheme()
		found, err = s.read(ctx, s.client.WithHeader("Authorization", cmp.Or(scheme, "Bearer")+" "+s.Token), address, place)
		if err == nil {
			found.Scheme = scheme
		}
	case !sameOrigin(s.Site, u):
	case s.Basic != "" && isDenied(err):
		place.ownOrigin = true
		found, err = s.read(ctx, s.client.WithHeader("Authorization", s.Basic), address, place)
		if refused, ok := errors.AsType[*statusError](err); ok && refused.Status == http.StatusUnauthorized {
			return nil, ErrRefused
		}
	case s.Cookies != nil: // such a site may show a visitor its form at any path
		place.ownOrigin = true
		found, err = s.read(ctx, s.client.WithHeader("Cookie", s.Cookies(u)), address, place)
	}
	if err == nil {
		found.Private = true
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
		return nil, &signInPageError{source}
	case err != nil:
		return nil, err
	case d.IsRecording() && found.startsLike(d.Base.Path), guessed && d.Base.Path != "" && found.AllUnder(d.Base.Path):
		origin, _ := url.Parse(weburl.Origin(d.Base)) // from which the document's paths start
		return found.At(ctx, origin, "")
	}
	return found, nil
}
