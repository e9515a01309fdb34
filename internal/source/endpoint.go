package source

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/graphql"
)

// usualEndpoints are where servers answer GraphQL.
var usualEndpoints = []string{graphql.UsualPath, "/api/graphql", "/graphql/", "/v1/graphql", "/api/graphql/", "/gql"}

// namesGraphQL reports whether the typed address is plainly that of an endpoint.
func (s *search) namesGraphQL() bool {
	typed := strings.ToLower(s.typedPath())
	return strings.Contains(typed, "graphql") || strings.Contains(typed, "gql")
}

// typedPath returns the typed address without its origin, or "" if it is only that.
func (s *search) typedPath() string {
	if typed := s.typedDocument(); typed != nil {
		return strings.TrimPrefix(typed[0], weburl.Origin(s.Site))
	}
	return ""
}

// typedEndpoint returns the place whose endpoint is the typed address, if there is one.
// An address that a GET can read may be a list that a POST would add to, so that is taken only by its name.
func (s *search) typedEndpoint() []Place {
	if s.typedPath() == "" || s.typedIsReadable && !s.namesGraphQL() {
		return nil
	}
	place := s.Place
	place.Site, _ = url.Parse(weburl.Origin(s.Site))
	place.GraphQL = s.typedPath()
	return []Place{place}
}

// endpoints returns the typed one, and then the usual ones.
func (s *search) endpoints(bases []string) []Place {
	places := s.typedEndpoint()
	for _, base := range bases {
		for _, path := range usualEndpoints {
			place := s.Place
			place.Site, _ = url.Parse(base)
			place.GraphQL = path
			places = append(places, place)
		}
	}
	return places
}

// firstEndpoint returns the first schema that one of the places gives, or nil. An error ends the search.
func (s *search) firstEndpoint(ctx context.Context, places []Place) (*Found, error) {
	for _, place := range places {
		address := place.endpoint()
		if s.tried[http.MethodPost+address] {
			continue
		}
		s.tried[http.MethodPost+address] = true
		found, err := s.open(ctx, address, place)
		if err == nil || endsSearch(err) || errors.Is(err, errNoSchema) {
			return found, in(address, err)
		}
		_ = s.note(address, err)
	}
	return nil, nil
}

// withEndpoint finds where a schema from a file is served: at the first place that answers a query, or else that wants a sign-in.
func (s *search) withEndpoint(ctx context.Context, found *Found) (*Found, error) {
	places := s.endpoints(s.bases())
	var denied []Place
	for _, place := range places {
		_, err := askEndpoint(ctx, s.client, place, []byte(`{"query":"{ __typename }"}`))
		switch {
		case err == nil:
			return found.atEndpoint(ctx, place)
		case endsSearch(err):
			return found.atEndpoint(ctx, places[0])
		case isDenied(err):
			denied = append(denied, place)
		}
	}
	return found.atEndpoint(ctx, append(denied, places[0])[0])
}

func (f *Found) atEndpoint(ctx context.Context, place Place) (*Found, error) {
	f.place.GraphQL = place.GraphQL
	return f.At(ctx, place.Site, "")
}

// Endpoint returns the path of the site's GraphQL endpoint, or "" if the document is no schema.
func (f *Found) Endpoint() string {
	if f.Format != graphQL {
		return ""
	}
	return f.Conversion.APIPath
}
