// Package graphql turns a GraphQL schema, as SDL or as the reply to introspection, into an AURA manifest.
// Each root field becomes a capability. The package does no I/O.
package graphql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/lexer"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

// UsualPath is the endpoint, unless the options give another.
const UsualPath = "/graphql"

// Claims reports whether a document is meant as a schema.
func Claims(data []byte) bool {
	const enough = 64 << 10
	data = conversion.UTF8(data[:min(len(data), enough)])
	if isJSON(data) {
		return isIntrospection(data)
	}
	l := lexer.New(&ast.Source{Input: string(data)})
	var words []lexer.Token
	for len(words) < 2 {
		token, err := l.ReadToken()
		if err != nil || token.Kind == lexer.EOF {
			return false
		}
		isDescription := words == nil && (token.Kind == lexer.String || token.Kind == lexer.BlockString)
		if token.Kind != lexer.Comment && !isDescription {
			words = append(words, token)
		}
	}
	definitions := []string{"schema", "type", "scalar", "directive", "enum", "interface", "union", "input", "extend"}
	return slices.Contains(definitions, words[0].Value) && slices.Contains([]lexer.Type{lexer.Name, lexer.BraceL, lexer.At}, words[1].Kind)
}

// converter holds one schema while it is converted.
type converter struct {
	opts   conversion.Options
	budget conversion.Budget
	schema *gql.Schema
	inputs *inputs
	result conversion.Result
}

// Convert reads a schema. [conversion.Options.APIPath] is the endpoint. An error is a *[conversion.Error].
func Convert(data []byte, opts conversion.Options) (*conversion.Result, error) {
	c := &converter{opts: opts, result: conversion.Result{Format: "GraphQL", APIPath: cmp.Or(opts.APIPath, UsualPath)}}
	data = conversion.UTF8(data)
	err := c.convert(data)
	if err == nil {
		return &c.result, nil
	}
	file, _, _ := strings.Cut(opts.Source, "?") // the query of a signed URL is a secret
	fault := &conversion.Error{File: cmp.Or(file, "the schema"), Line: 1, Cause: err.Error()}
	if located, ok := errors.AsType[*gql.Error](err); ok {
		fault.Cause = text.Line(located.Cause, 300)
		if !isJSON(data) { // the lines are then those of the document itself
			fault.Line = located.Line
		}
	} else if broken, ok := errors.AsType[*jsondoc.SyntaxError](err); ok {
		fault.Line = broken.Line
		fault.Cause = "broken JSON: " + broken.Cause
	}
	return nil, fault
}

func (c *converter) convert(data []byte) (err error) {
	if len(data) > aura.MaxExtendedBytes {
		return fmt.Errorf("it is larger than the limit of %d MiB", aura.MaxExtendedBytes>>20)
	}
	c.budget.AddFile(len(data))
	sdl := string(data)
	if isJSON(data) {
		sdl, err = c.writeSDL(data)
		if err != nil {
			return err
		}
	}
	c.schema, err = gql.Parse(sdl)
	if err != nil {
		return err
	}
	if !c.budget.Spend(c.schema.Tokens * gql.StepsPerToken) {
		return conversion.ErrTooCostly
	}
	c.inputs = newInputs(c.schema, &c.budget)
	operations, err := conversion.Pick(c.operations(), c.opts, func(op *operation) (string, []string) {
		return op.id, []string{op.Operation}
	})
	if err != nil {
		return err
	}
	c.noteSubscriptions()
	operations = slices.DeleteFunc(operations, c.leaveOut)
	if len(operations) == 0 && c.opts.Keep != nil {
		return conversion.ErrNoneKept
	}
	if len(operations) == 0 {
		return errors.New(conversion.NoOperations)
	}
	return c.writeManifest(operations, sdl)
}

// operations returns the queries and then the mutations, each with an id of its own.
func (c *converter) operations() (operations []*operation) {
	fields := slices.Concat(c.schema.Fields(gql.Query), c.schema.Fields(gql.Mutation))
	names := map[string]bool{}
	for _, f := range fields {
		names[f.Name] = true
	}
	taken := map[string]bool{}
	for _, f := range fields {
		id := f.Name
		for taken[id] || id != f.Name && names[id] {
			id += "_mutation"
		}
		taken[id] = true
		operations = append(operations, &operation{Field: f, id: id})
	}
	return operations
}

// leaveOut reports whether an operation cannot work, and notes why.
func (c *converter) leaveOut(op *operation) bool {
	var reason string
	switch {
	case c.schema.IsRoot(op.Result):
		reason = "it only leads to the site's other operations"
	case slices.ContainsFunc(op.Arguments, func(a *ast.ArgumentDefinition) bool { return c.inputs.needsUpload(a.Type, a.DefaultValue) }):
		reason = "it needs an upload, which GraphQL calls cannot send"
	default:
		return false
	}
	c.result.LeftOut = append(c.result.LeftOut, aura.LeftOut{ID: op.id, Reason: reason})
	return true
}

// noteSubscriptions gives them one note in all, as some servers have one for each query.
func (c *converter) noteSubscriptions() {
	root := c.schema.Subscription
	if root == nil || len(root.Fields) == 0 {
		return
	}
	var names []string
	for _, f := range root.Fields {
		names = append(names, f.Name)
	}
	c.result.LeftOut = append(c.result.LeftOut,
		aura.LeftOut{ID: root.Name, Reason: "a subscription is a stream, and a tool gives one result: " + text.List(names, 10)})
}
