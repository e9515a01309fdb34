package aura

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// schemaKey has the SDL that the actions with the encoding graphql call.
const schemaKey = "x-graphql"

// graphQLCall is a root field, or a document.
type graphQLCall interface {
	Request(arguments *jsondoc.Object, selection string) ([]byte, error)
	Pointer() string
	Fails(value jsondoc.Raw) bool
}

// graphQLSchema parses a schema when it is first needed.
type graphQLSchema func() (*gql.Schema, error)

func (r *reader) readGraphQLSchema() graphQLSchema {
	sdl := r.root.Object(schemaKey).Text("schema")
	if sdl == "" {
		return nil
	}
	return sync.OnceValues(func() (*gql.Schema, error) {
		schema, err := gql.Parse(sdl)
		if err != nil {
			return nil, fmt.Errorf("the schema in %s cannot be read: %w", schemaKey, err)
		}
		return schema, nil
	})
}

// readGraphQL reads which root field an action calls.
func (d *draft) readGraphQL(action *jsondoc.Object) {
	const fix = `Write {"query": FIELD}, {"mutation": FIELD} or {"document": TEXT}.`
	spec := action.Object("graphql")
	if d.Method != http.MethodPost || action.Has("body") {
		d.fail("/action", `Use POST, and drop "body".`, "a GraphQL call is a POST, with a body of its own")
	}
	if spec.Len() == 1 && spec.Has("document") {
		document, err := gql.ParseDocument(spec.Text("document"))
		if err != nil {
			d.fail("/action/graphql/document", fix, "the document cannot be sent: %v", err)
			return
		}
		d.GraphQL = document.Operation
		d.graphQL = func() (graphQLCall, error) { return document, nil }
		return
	}
	operation := gql.Query
	if spec.Has(gql.Mutation) {
		operation = gql.Mutation
	}
	name := spec.Text(operation)
	schema := d.reader.manifest.graphQL
	switch {
	case spec.Len() != 1 || name == "":
		d.fail("/action/graphql", fix, "it does not name one root field")
	case schema == nil:
		d.fail("/action/graphql", `Add the SDL at the top, as "x-graphql": {"schema": …}.`, "the manifest has no GraphQL schema")

	}
	d.GraphQL = operation
	d.graphQL = sync.OnceValues(func() (graphQLCall, error) {
		parsed, err := schema()
		if err != nil {
			return nil, err
		}
		return parsed.Field(operation, name)
	})
	if d.reader.strict && d.broken == "" {
		if _, err := d.graphQL(); err != nil {
			d.fail("/action/graphql", fix, "%v", err)
		}
	}
}

// writeGraphQL makes the body of the members, which are the field's arguments.
func (p *placer) writeGraphQL() error {
	field, err := p.graphQL()
	if err != nil {
		return err
	}
	body, err := field.Request(&p.members, p.selection)
	p.writeBody(body, typeJSON)
	return err
}

// GraphQLReply is what the reply to a GraphQL call says.
type GraphQLReply struct {
	// Value is that of the root field. It is null if there is none.
	Value json.RawMessage
	// Errors is the reply's list of them, or nil.
	Errors json.RawMessage
	// Failed is set if there are errors, or the value holds userErrors, or a union's member whose name ends in Error.
	Failed bool
}

// ReadGraphQL reads a reply's compact JSON. ok is false if that is no GraphQL reply, or the capability is no GraphQL call.
func (c *Capability) ReadGraphQL(data json.RawMessage) (reply GraphQLReply, ok bool) {
	if c.graphQL == nil || len(data) == 0 {
		return reply, false
	}
	field, err := c.graphQL()
	if err != nil {
		return reply, false
	}
	errors := gql.Errors(jsondoc.Raw(data))
	value, hasValue := jsondoc.Raw(data).Find(field.Pointer())
	if !hasValue {
		value = jsondoc.Raw("null")
	}
	failed := errors != nil || field.Fails(value)
	return GraphQLReply{json.RawMessage(value), json.RawMessage(errors), failed}, hasValue || errors != nil
}

// GraphQLType returns a type of the site's GraphQL schema in SDL, in about room bytes, or "" if there is no such type.
func (m *Manifest) GraphQLType(name string, room int) string {
	if m.graphQL == nil {
		return ""
	}
	schema, err := m.graphQL()
	if err != nil {
		return ""
	}
	return schema.Describe(name, room)
}
