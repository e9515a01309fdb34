package openapi

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	maxSketchBytes = 1200
	maxSketchDepth = 6
)

// sketchXML shows a model how to write an XML body: its elements and attributes, with a type in place of each value.
// It has as many levels as fit.
func (c *converter) sketchXML(source *jsondoc.Object) string {
	root := "root"
	if ref := source.Text("$ref"); ref != "" {
		root = path.Base(ref[max(0, len(ref)-maxID):])
	}
	for depth := maxSketchDepth; ; depth-- {
		s := sketch{converter: c}
		s.element(root, source, depth)
		if s.Len() <= maxSketchBytes || depth == 1 {
			return s.String()
		}
	}
}

type sketch struct {
	*converter
	strings.Builder
	open []*schema.Level // the elements being written
}

func (s *sketch) element(name string, source any, depth int) {
	n, err := s.schemas.Fold(source)
	if err != nil || s.Len() > maxSketchBytes || !s.budget.Spend(argumentSteps) {
		return
	}
	isList := n.Items() != nil
	if isList && len(s.open) > 0 && n.XML().Get("wrapped") != true && n.XML().Text("nodeType") != "element" {
		s.items(name, n, depth)
		return
	}
	tag := xmlName(name, n)
	s.WriteString("<" + tag)
	if namespace := text.Prefix(n.XML().Text("namespace"), maxID); namespace != "" {
		fmt.Fprintf(&s.Builder, " %s=%q", strings.TrimSuffix("xmlns:"+text.Prefix(n.XML().Text("prefix"), maxID), ":"), namespace)
	}
	children := s.attributes(n)
	s.WriteString(">")
	s.content(name, n, children, depth)
	s.WriteString("</" + tag + ">")
}

// attributes writes those of an element, and returns its other members.
func (s *sketch) attributes(n *schema.Level) (children []schema.Member) {
	for _, member := range s.schemas.AllMembers(n) {
		field, err := s.schemas.Fold(member.Schema)
		switch {
		case err != nil || s.Len() > maxSketchBytes || !s.budget.Spend(1):
		case field.XML().Get("attribute") == true || field.XML().Text("nodeType") == "attribute":
			fmt.Fprintf(&s.Builder, " %s=%q", xmlName(member.Name, field), typeName(field))
		default:
			children = append(children, member)
		}
	}
	return children
}

func (s *sketch) content(name string, n *schema.Level, children []schema.Member, depth int) {
	switch {
	case n.Items() == nil && n.Properties().Len() == 0:
		s.WriteString(typeName(n))
		return
	case depth <= 0 || slices.Contains(s.open, n):
		s.WriteString("…")
		return
	}
	s.open = append(s.open, n)
	if n.Items() != nil {
		s.items(cmp.Or(n.XML().Text("name"), name), n, depth)
	}
	for _, child := range children {
		field, _ := s.schemas.Fold(child.Schema) // attributes has folded it
		if kind := field.XML().Text("nodeType"); kind == "text" || kind == "cdata" {
			s.WriteString(typeName(field))
		} else {
			s.element(child.Name, child.Schema, depth-1)
		}
	}
	s.open = s.open[:len(s.open)-1]
}

// items writes one item of a list, and shows that more may follow.
func (s *sketch) items(name string, list *schema.Level, depth int) {
	if depth >= 0 {
		s.element(name, list.Items(), depth-1)
	}
	s.WriteString("…")
}

func xmlName(usual string, n *schema.Level) string {
	name := text.Prefix(cmp.Or(n.XML().Text("name"), usual), maxID)
	return strings.TrimPrefix(text.Prefix(n.XML().Text("prefix"), maxID)+":"+name, ":")
}

func typeName(n *schema.Level) string { return cmp.Or(strings.Join(n.Types(), " or "), "text") }
