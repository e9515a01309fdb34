package source_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/source"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

const introspected = `{"data":{"__schema":{"queryType":{"name":"Q"},"types":[
	{"kind":"OBJECT","name":"Q","fields":[{"name":"ping","type":{"kind":"SCALAR","name":"ID"}}]}]}}}`

func searchFor(t *testing.T, address, manifest string) (*source.Found, error) {
	client, err := upstream.NewClient(upstream.Options{})
	Must(t, err)
	t.Cleanup(client.Close)
	site, _ := source.ParseSite(address)
	return source.Search(t.Context(), client, source.Query{Place: source.Place{Site: site, Manifest: manifest}, Typed: address})
}

func endpointAt(t *testing.T, path string, answer http.HandlerFunc) *Site {
	site := NewSite(t, "")
	site.Otherwise(http.NotFound)
	site.Handle(aura.WellKnownPath, http.NotFound)
	site.Handle(path, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		answer(w, r)
	})
	return site
}

func TestAnEndpointIsFoundWhereItIsTypedOrUsual(t *testing.T) {
	schema := WriteText(t, filepath.Join(t.TempDir(), "s.graphql"), "type Query { ping: ID }")
	for _, c := range [][4]string{
		{"/api/graphql", "", "", "/api/graphql"}, {"/app/graphql", "/app", "/app", "/graphql"}, {"/shop/api", "/shop/api", "", "/shop/api"},
		{"/graphql/", "/graphql/", "", "/graphql/"},
	} {
		site := endpointAt(t, c[0], Respond(200, introspected))
		for _, manifest := range []string{"", schema} {
			found, err := searchFor(t, site.URL+c[1], manifest)
			Must(t, err)
			Equal(t, [2]string{found.Base.Path, found.Endpoint()}, [2]string{c[2], c[3]})
			Equal(t, found.Manifest.Capabilities[0].Template, c[3])
		}
	}
}

func TestNothingIsPostedToAListThatWasTyped(t *testing.T) {
	site := endpointAt(t, "/graphql", Respond(200, introspected))
	site.Handle("/api/notes", Respond(200, `[]`))
	_, err := searchFor(t, site.URL+"/api/notes", "")
	Must(t, err)
	Equal(t, len(site.Hits("/api/notes")) > 0, true)
	Lacks(t, fmt.Sprint(site.Hits("/api/notes")), http.MethodPost)
}

func TestAServerThatLimitsDepthGetsAShallowerQuery(t *testing.T) {
	site := endpointAt(t, "/graphql", func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Count(string(body), "ofType") > 12 {
			Respond(400, `{"errors":[{"message":"Too deep"}]}`)(w, r)
			return
		}
		Respond(200, introspected)(w, r)
	})
	_, err := searchFor(t, site.URL, "")
	Must(t, err)
	Equal(t, len(site.Hits("/graphql")), 2)
}

func TestAnEndpointWithNoSchemaSaysWhatToDo(t *testing.T) {
	for reply, want := range map[string]string{
		`{"errors":[{"message":"Introspection is off"}]}`:                       `("Introspection is off"). Get the schema from its owner`,
		`{"errors":[{"message":"No","extensions":{"code":"UNAUTHENTICATED"}}]}`: "HTTP 401 Unauthorized: /graphql",
	} {
		_, err := searchFor(t, endpointAt(t, "/graphql", Respond(200, reply)).URL, "")
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestIntrospectionCarriesTheConfigsToken(t *testing.T) {
	site := endpointAt(t, "/graphql", Respond(200, introspected))
	client, err := upstream.NewClient(upstream.Options{})
	Must(t, err)
	address, _ := source.ParseSite(site.URL)
	authorize := source.WithCredential("k", aura.SendToken{Header: "X-Key"}, "", "")
	_, err = source.Load(t.Context(), client, source.Place{Site: address, GraphQL: "/graphql", Authorize: authorize})
	Must(t, err)
	Equal(t, site.Last("/graphql").Header.Get("X-Key"), "k")
}
