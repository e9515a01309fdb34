package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/graphql"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// errNoSchema means that a GraphQL endpoint answers, and will not describe itself.
var errNoSchema = errors.New("it speaks GraphQL, but does not give its schema")

// introspects reports whether the place's document comes from its GraphQL endpoint.
func (p Place) introspects() bool { return p.GraphQL != "" && p.Manifest == "" }

func (p Place) endpoint() string { return p.Site.String() + p.GraphQL }

// introspect asks an endpoint for its schema, and more shallowly each time that it refuses.
func introspect(ctx context.Context, client *upstream.Client, place Place) (*Document, error) {
	var said string
	for _, body := range graphql.Introspections() {
		reply, err := askEndpoint(ctx, client, place, body)
		if err != nil {
			return nil, err
		}
		if types, _ := reply.Find("/data/__schema/types"); len(types) > len("null") {
			d := newDocument(client, place, place.endpoint(), reply)
			d.Header = http.Header{"Cache-Control": {fmt.Sprint("max-age=", longestAge.Seconds())}} // a server says no-store of any reply
			return d, nil
		}
		message, _ := reply.Find("/errors/0/message")
		said = cmp.Or(said, message.Text())
	}
	return nil, fmt.Errorf("%w (%q). Get the schema from its owner, as SDL or the JSON of an introspection, "+
		"and name that file with --manifest, or as the site's manifest in the config", errNoSchema, text.Line(said, 200))
}

// askEndpoint posts a query, and returns the reply if that is GraphQL's. It follows no redirect.
func askEndpoint(ctx context.Context, client *upstream.Client, place Place, body []byte) (jsondoc.Raw, error) {
	target, err := url.Parse(place.endpoint())
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	request := &aura.Request{URL: target, Header: http.Header{}}
	if place.Authorize != nil {
		place.Authorize(request)
	}
	for name := range request.Header {
		client = client.WithHeader(name, request.Header.Get(name))
	}
	reply, err := client.Get(ctx, upstream.DocumentRequest{URL: request.URL, Query: body, OnSite: true, MaxBytes: aura.MaxExtendedBytes})
	if err != nil {
		return nil, err
	}
	reply.URL = target // without a token
	data, _ := jsondoc.Compact(jsondoc.TrimBOM(reply.Body))
	_, hasData := data.Find("/data")
	_, hasError := data.Find("/errors/0/message")
	if reply.Status == http.StatusOK || reply.Status == http.StatusBadRequest || reply.Status == http.StatusUnprocessableEntity {
		reply.Status = cmp.Or(gql.Denial(gql.Errors(data)), http.StatusOK)
	}
	switch {
	case reply.Redirect != nil:
		return nil, fmt.Errorf("it redirects to %s: %w", text.Line(reply.Redirect.Redacted(), 200), errAbsent)
	case reply.Status != http.StatusOK:
		return nil, &statusError{reply}
	case !hasData && !hasError:
		return nil, fmt.Errorf("it is no GraphQL endpoint: %w", errAbsent)
	}
	return data, nil
}
