package source

import (
	"cmp"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

const pingDocument = "openapi: 3.0.3\npaths: {/api/ping: {get: {operationId: ping}}}\n"

type routes map[string]http.HandlerFunc

// serve starts a site that answers any other path with its page, as single-page applications do.
func (r routes) serve(t *testing.T) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if handler := r[request.URL.RequestURI()]; handler != nil {
			handler(w, request)
		} else {
			Respond(200, "<!doctype html>")(w, request)
		}
	}))
	t.Cleanup(site.Close)
	return site.URL
}

func searchAt(t *testing.T, typed, manifest, token string) (*Found, error) {
	site, err := ParseSite(typed)
	Must(t, err)
	return Search(t.Context(), newClient(t, upstream.Options{}),
		Query{Place: Place{Site: site, Manifest: manifest}, Typed: typed, Token: token})
}

func TestSearchFindsTheDocumentAndTheSite(t *testing.T) {
	document := Respond(200, pingDocument)
	for _, c := range []struct {
		typed  string
		routes routes
		want   string // the site's path, then the document's
	}{
		{"", routes{"/.well-known/aura.json": Respond(200, having("one")), "/openapi.json": document}, " "},
		{"", routes{"/openapi.json": Respond(200, `{"error":"no"}`), "/swagger.json": Respond(500, ""), "/v3/api-docs": document},
			" /v3/api-docs"},
		{"/docs/x?format=yaml", routes{"/docs/x?format=yaml": document}, " /docs/x?format=yaml"},
		{"/schema/", routes{"/schema/": document}, " /schema/"},
		{"", routes{"/": Respond(401, "", "Link", `</a>; rel=next, <x.yaml>; title="a, b"; rel="help service-desc"`),
			"/x.yaml": document}, " /x.yaml"},
		{"/a/page", routes{"/a/page": Respond(200, `<link rel=service-desc href="../x?a&amp;b">`), "/x?a&b": document}, " /x?a&b"},
		{"", routes{apiCatalogPath: Respond(200, `{"linkset":[{"service-desc":[{"href":"/x"}]}]}`), "/x": document}, " /x"},
		{"/b", routes{apiCatalogPath: Respond(200, `{"linkset":[{"anchor":"/a","service-desc":[{"href":"/x"}]},
			{"anchor":"/b/","service-desc":[{"href":"/y"}]}]}`), "/x": document, "/y": document}, " /y"},
		{"", routes{apiCatalogPath: Respond(200, `{"linkset":[{"api-catalog":[{"href":"api-catalog"},{"href":"/more"}]}]}`),
			"/more": Respond(200, `{"linkset":[{"service-desc":[{"href":"x"}]}]}`), "/x": document}, " /x"},
		{"/app", routes{"/app/openapi.json": document, "/openapi.json": document}, "/app /app/openapi.json"},
		{"/a/page", routes{"/openapi.json": document}, " /openapi.json"},
		{"/api", routes{"/api/openapi.json": document}, " /api/openapi.json"},
	} {
		site := c.routes.serve(t)
		found, err := searchAt(t, site+c.typed, "", "")
		Must(t, err)
		Equal(t, found.Base.Path+" "+strings.TrimPrefix(found.Address, site), c.want)
	}
}

func TestSearchSaysWhatItTried(t *testing.T) {
	other := NewSite(t, "")
	_, err := searchAt(t, routes{
		"/":             Respond(200, "", "Link", "<"+other.URL+"/x?key=secret>; rel=service-desc"),
		"/openapi.json": Respond(200, "{\"openapi\": \"3.0.3\",\n"),
		"/openapi.yaml": Respond(302, "", "Location", other.URL+"/x"),
		"/openapi":      Respond(302, "", "Location", "/login"),
	}.serve(t), "", "")
	Contains(t, err, "/.well-known/aura.json", "/v3/api-docs", "an HTML page", "the JSON ends too soon", "another origin", "a sign-in page")
	Lacks(t, err, "secret")
	notFound, _ := errors.AsType[*NotFoundError](err)
	Equal(t, notFound.Denied, true)
	Equal(t, len(other.Hits("/x")), 0)
}

func TestSearchStopsAtABrokenManifestOrARateLimit(t *testing.T) {
	for want, handler := range (routes{"broken JSON": Respond(200, `{"protocol":`), "HTTP 429": Respond(429, "")}) {
		_, err := searchAt(t, routes{"/.well-known/aura.json": handler, "/openapi.json": Respond(200, pingDocument)}.serve(t), "", "")
		Contains(t, err, "/.well-known/aura.json: "+want)
	}
}

func TestAPrivateDocumentIsFetchedInTheSchemeThatIsAskedFor(t *testing.T) {
	for challenge, scheme := range map[string]string{
		"": "", "Token": "Token", `Basic realm="a, Key b"`: "", `Basic realm="x", charset="UTF-8", Api-Key realm="x"`: "Api-Key",
		"Negotiate, Token, bearer error=invalid_token": "Bearer",
	} {
		private := func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == cmp.Or(scheme, "Bearer")+" a-token" {
				Respond(200, pingDocument)(w, r)
			} else {
				Respond(401, "", "WWW-Authenticate", challenge)(w, r)
			}
		}
		site := routes{"/openapi": private}.serve(t)
		found, err := searchAt(t, site, "", "a-token")
		Must(t, err)
		Equal(t, found.Private, true)
		Equal(t, found.Scheme, scheme)

		_, err = searchAt(t, routes{}.serve(t), site+"/openapi", "a-token") // the token is another site's
		Contains(t, err, "HTTP 401")
	}
}
