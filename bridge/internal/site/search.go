package site

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/rank"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	maxMatches = 5
	// maxParameterText is how much of each parameter's description is searched.
	maxParameterText = 200
)

// Match is a tool that a search found.
type Match struct {
	Catalog *Catalog
	Tool    *Tool
	// Named is set if the query is the tool's name.
	Named bool
	// Supplies is the argument of the match before that this tool gives a value for, if that is why it was found.
	Supplies string
}

// Search finds the sites' tools that best fit a query, best first.
func Search(sites []*Site, query string) []Match {
	var catalogs []*Catalog
	var indexes []*rank.Index
	for _, s := range sites {
		if c := s.Catalog(); c != nil {
			catalogs = append(catalogs, c)
			indexes = append(indexes, c.index())
		}
	}
	matches := Lookup(sites, query)
	for _, hit := range rank.Search(indexes, query, maxMatches) {
		c := catalogs[hit.Index]
		if t := c.Tools[hit.Operation]; !slices.ContainsFunc(matches, func(m Match) bool { return m.Tool == t }) {
			matches = append(matches, Match{Catalog: c, Tool: t, Supplies: hit.Supplies})
		}
	}
	return matches[:min(len(matches), maxMatches)]
}

// Lookup finds the tools that have a name or an id.
func Lookup(sites []*Site, name string) []Match {
	var matches []Match
	for _, s := range sites {
		if c := s.Catalog(); c != nil {
			if t := usable(cmp.Or(c.ByName[name], c.ByID[name])); t != nil {
				matches = append(matches, Match{Catalog: c, Tool: t, Named: true})
			}
		}
	}
	return matches
}

// newSearchIndex is called at a catalog's first search, so that a start pays nothing for it.
func newSearchIndex(tools []*Tool) *rank.Index {
	operations := make([]rank.Operation, len(tools))
	for i, t := range tools {
		c := t.Capability
		operations[i] = rank.Operation{
			Name: c.ID, Method: c.Method, Path: c.Template, Reads: t.ReadOnly(), Description: t.Description,
			Parameters: parameterText(jsondoc.Raw(c.Parameters)),
		}
		if t.override.Name != "" {
			operations[i].Name += " " + t.override.Name
		}
	}
	return rank.New(operations)
}

// parameterText gathers the names and descriptions in a schema, the outer ones first, until there is as much as a search reads.
// A real schema can be a megabyte, so it is read where it lies.
func parameterText(schema jsondoc.Raw) string {
	var b strings.Builder
	for queue := []jsondoc.Raw{schema}; len(queue) > 0 && b.Len() < rank.MaxText; queue = queue[1:] {
		for keyword, value := range queue[0].Elements() {
			switch string(keyword) {
			case `"description"`, `"title"`:
				b.WriteString(text.Prefix(value.Text(), maxParameterText) + " ")
			case `"items"`:
				queue = append(queue, value)
			case `"properties"`, `"$defs"`, `"allOf"`, `"anyOf"`, `"oneOf"`:
				for name, child := range value.Elements() {
					b.WriteString(name.Text() + " ")
					queue = append(queue, child)
				}
			}
		}
	}
	return b.String()
}
