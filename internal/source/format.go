package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/graphql"
	"github.com/aura-mcp/aura-mcp/internal/openapi"
)

// formats are the kinds of document that can describe a site. The first that claims a document reads it.
var formats = []*Format{
	graphQL,
	{
		Name: "an OpenAPI document", key: "openapi", textSuffix: ".yaml", claims: openapi.Claims, convert: openapi.Convert,
		checkLinked: checkJSONOrYAML,
		usualPaths: []string{
			"/openapi.json", "/openapi.yaml", "/openapi.yml", "/openapi", "/swagger.json", "/swagger.yaml", "/swagger.v1.json",
			"/api/openapi.json", "/api/openapi.yaml", "/api/swagger.json", "/api/schema/", "/api/spec.yaml",
			"/api/v1/openapi.json", "/api/v3/schema/", "/v3/api-docs", "/v2/api-docs", "/api-docs", "/api-json", "/q/openapi",
			"/openapi/v2", "/openapi/v1.json", "/swagger/v1/swagger.json", "/swagger/doc.json", "/docs/openapi.json",
			"/.well-known/openapi.json", "/api/v1/swagger.json", "/api/v1/swagger.yaml", "/api/v1/openapi.yaml", "/api/v2/openapi.json",
			"/api/v2/swagger.json", "/api/swagger.yaml", "/api/openapi", "/api/spec.json", "/api/doc.json", "/api/docs.json",
			"/api/docs-json", "/api/docs/openapi.json", "/api/swagger/doc.json", "/api-docs/openapi.json", "/api-docs/swagger.json",
			"/swagger/swagger.json", "/docs/swagger.json", "/v1/openapi.json", "/apispec_1.json",
		},
	},
	AURA,
}

var graphQL = &Format{Name: "a GraphQL schema", key: "graphql", claims: graphql.Claims, convert: graphql.Convert}

// AURA is the format that the others are converted to.
var AURA = &Format{Name: "an AURA manifest", key: "aura", claims: isJSONObject, checkLinked: checkJSON}

// Format is one kind of document that describes a site.
type Format struct {
	// Name is for messages, and has its article.
	Name string

	// key ends the names of files, before .json or textSuffix.
	key, textSuffix string
	claims          func(data []byte) bool
	convert         func(data []byte, opts conversion.Options) (*conversion.Result, error) // nil for AURA
	// checkLinked refuses what a server gave in place of a file that the document links to.
	checkLinked func(data []byte) error
	// usualPaths are where web frameworks serve such a document, for [Search].
	usualPaths []string
}

// Suffix returns how the name of a file with this document should end, such as ".openapi.yaml".
func (f *Format) Suffix(data []byte) string {
	if isJSONObject(data) {
		return "." + f.key + ".json"
	}
	return "." + f.key + f.textSuffix
}

// FormatOf returns the format that claims a document, or nil.
func FormatOf(data []byte) *Format {
	for _, format := range formats {
		if format.claims(data) {
			return format
		}
	}
	return nil
}

// formatNames lists them, AURA first, with a word before the last.
func formatNames(word string) string {
	var names []string
	for _, format := range slices.Backward(formats) {
		names = append(names, format.Name)
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " " + word + " " + names[last]
}

// unclaimed is the error for a document that no format claims.
func unclaimed(d *Document) error {
	if wrapped := conversion.Wrapping(weburl.WithoutQuery(d.Source), d.Data); wrapped != nil {
		return wrapped
	}
	kinds := formatNames("or")
	cause := "it is not " + kinds + ", or is cut short"
	switch start := trimmed(d.Data); {
	case len(start) == 0:
		cause = "it is empty"
	case start[0] == '<':
		cause = "it is an HTML page, not " + kinds
	}
	return &conversion.Error{File: weburl.WithoutQuery(d.Source), Line: 1, Cause: cause}
}

// Description is what a document says of a site.
type Description struct {
	Manifest *aura.Manifest
	// Conversion is nil if the document was an AURA manifest already.
	Conversion *conversion.Result
}

// Describe reads a document of any format.
func (d *Document) Describe(ctx context.Context) (Description, error) {
	if d.Format == AURA {
		manifest, err := aura.Parse(d.Data, d.Loader(ctx))
		return Description{Manifest: manifest}, err
	}
	result, err := d.convert(ctx, nil)
	if err != nil {
		return Description{}, err
	}
	manifest, err := parseConverted(result.Manifest, result.LeftOut)
	return Description{manifest, result}, err
}

func parseConverted(data []byte, leftOut []aura.LeftOut) (*aura.Manifest, error) {
	manifest, err := aura.Parse(data, nil)
	if err != nil {
		return nil, err
	}
	manifest.LeftOut = append(manifest.LeftOut, leftOut...)
	return manifest, nil
}

// Convert makes an AURA manifest of a document in another format. keep may be nil.
// It is an error if a linked file could not be fetched just now, as the manifest would lack a part.
func (d *Document) Convert(ctx context.Context, keep conversion.Filter) (*conversion.Result, error) {
	if d.Format == AURA {
		return nil, notConvertible(d)
	}
	result, err := d.convert(ctx, keep)
	return result, cmp.Or(err, d.links.missing)
}

func (d *Document) convert(ctx context.Context, keep conversion.Filter) (*conversion.Result, error) {
	if d.Format == nil {
		return nil, unclaimed(d)
	}
	if d.place.GraphQL != "" && d.Format != graphQL {
		return nil, fmt.Errorf("the site has a graphql endpoint, and this is %s, not a GraphQL schema", d.Format.Name)
	}
	opts := conversion.Options{
		Source: d.Source, Site: d.Base, APIPath: cmp.Or(d.place.GraphQL, d.place.APIPath), Load: d.Loader(ctx), Keep: keep,
	}
	if d.place.Narrow != nil {
		opts.Narrow = func(id string, tags []string) bool {
			d.narrowed = true
			return d.place.Narrow(id, tags)
		}
	}
	if d.IsRecording() {
		return d.visit.Convert(opts)
	}
	return d.Format.convert(d.Data, opts)
}

// notConvertible says why a JSON object that only AURA claims cannot be converted.
func notConvertible(d *Document) error {
	fault := &conversion.Error{File: weburl.WithoutQuery(d.Source), Line: 1}
	_, err := aura.Parse(d.Data, nil)
	switch syntax, broken := errors.AsType[*jsondoc.SyntaxError](err); {
	case broken:
		fault.Line = syntax.Line
		fault.Cause = "broken JSON: " + syntax.Cause
	case errors.Is(err, aura.ErrNotManifest):
		return unclaimed(d)
	default:
		fault.Cause = "it is an AURA manifest already, and not an OpenAPI document or a GraphQL schema"
	}
	return fault
}

func trimmed(data []byte) []byte { return bytes.TrimSpace(jsondoc.TrimBOM(data)) }

func isJSONObject(data []byte) bool { return bytes.HasPrefix(trimmed(data), []byte("{")) }

// checkJSON refuses a file cut short, and the page that some servers give for any path.
func checkJSON(data []byte) error {
	if _, ok := jsondoc.Compact(jsondoc.TrimBOM(data)); !ok {
		return errors.New("it is not valid JSON")
	}
	return nil
}

func checkJSONOrYAML(data []byte) error {
	switch {
	case bytes.HasPrefix(trimmed(data), []byte("<")):
		return fmt.Errorf("it is an HTML page: %w", errAbsent)
	case isJSONObject(data):
		return checkJSON(data)
	}
	return nil
}
