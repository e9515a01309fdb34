package gql

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

// The usual selection stops at these limits.
const (
	maxSteps  = 4
	maxLooked = 20_000 // fields, selected or not
	maxChosen = 1_000
)

var (
	// holders lead from a list to its items. With nodes, edges would only repeat them.
	holders = []string{"nodes", "edges", "node", "items", "pageInfo"}
	// bookkeeping is what a type may have, and still be only a wrapper for the data.
	bookkeeping = []string{"clientMutationId", "totalCount", "totalItems", "total", "count", "cursor", "hasMore", "next", "previous"}
)

// chooser makes the selection of a call that gives none.
type chooser struct {
	schema         *Schema
	looked, chosen int
	// takesDeprecated is set for a second try, and hasData once more than bookkeeping is chosen.
	takesDeprecated, hasData bool
	inMutation               bool
}

// usual returns the scalars of a field's value, and those of what it wraps.
func (f Field) usual() ast.SelectionSet {
	c := chooser{schema: f.Schema, inMutation: f.Operation == Mutation}
	set := c.choose(f.Result, c.inMutation, maxSteps)
	if c.hasData {
		return set
	}
	c = chooser{schema: f.Schema, inMutation: c.inMutation, takesDeprecated: true}
	return c.choose(f.Result, c.inMutation, maxSteps)
}

// choose may return nothing. made is set for a mutation's own result.
func (c *chooser) choose(t *ast.Definition, made bool, steps int) ast.SelectionSet {
	if t.Kind != ast.Union {
		return c.fields(t, made, steps, map[string]string{})
	}
	var set ast.SelectionSet
	types := map[string]string{}
	for _, member := range c.schema.GetPossibleTypes(t) {
		c.looked++
		if own := c.fields(member, made, steps, types); own != nil {
			set = append(set, &ast.InlineFragment{TypeCondition: member.Name, SelectionSet: own})
		}
	}
	return set
}

// fields chooses from an object or an interface. types has the type of each name in the result, since one name cannot have two.
func (c *chooser) fields(t *ast.Definition, made bool, steps int, types map[string]string) (set ast.SelectionSet) {
	if c.schema.IsRoot(t) || c.looked > maxLooked {
		return nil
	}
	c.looked += len(t.Fields)
	wraps := made && isPayload(t) || !slices.ContainsFunc(t.Fields, c.isData)
	hasNodes := t.Fields.ForName("nodes") != nil
	for _, f := range t.Fields {
		clashes := types[f.Name] != "" && types[f.Name] != f.Type.String()
		if clashes || !c.mayTake(f) || c.schema.mayRunRoot(t, f) || c.chosen >= maxChosen {
			continue
		}
		field := &ast.Field{Name: f.Name, Definition: f}
		if inner := c.schema.TypeOf(f.Type); !inner.IsLeafType() {
			holds := slices.Contains(holders, f.Name) || wraps && len(f.Arguments) == 0
			if holds && steps > 0 && (f.Name != "edges" || !hasNodes) {
				field.SelectionSet = c.choose(inner, false, steps-1)
			}
			if field.SelectionSet == nil {
				continue
			}
		}
		c.chosen++
		c.hasData = c.hasData || c.isData(f)
		types[f.Name] = f.Type.String()
		set = append(set, field)
	}
	return set
}

func (c *chooser) isData(f *ast.FieldDefinition) bool {
	return c.schema.TypeOf(f.Type).IsLeafType() && c.mayTake(f) && !slices.Contains(bookkeeping, f.Name)
}

func (c *chooser) mayTake(f *ast.FieldDefinition) bool {
	return !needsArgument(f) && (!c.inMutation || !isAction(f)) && (c.takesDeprecated || !isDeprecated(f))
}

func isDeprecated(f *ast.FieldDefinition) bool { return f.Directives.ForName("deprecated") != nil }
