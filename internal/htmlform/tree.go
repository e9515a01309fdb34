package htmlform

import (
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// ancestor returns the nearest element of a kind that holds n, or nil.
func ancestor(n *html.Node, kind atom.Atom) *html.Node {
	for above := range n.Ancestors() {
		if above.DataAtom == kind {
			return above
		}
	}
	return nil
}

// textOf returns an element's own text, without that of any control in it.
func textOf(n *html.Node) string {
	var text strings.Builder
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode {
			text.WriteString(child.Data)
		}
	}
	return text.String()
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func has(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

// short returns a label on one line, and cut to size.
func short(s string) string { return text.Prefix(oneLine(s), maxLabelChars) }

// keyword returns an attribute whose value is one of a few words, in any case.
func keyword(n *html.Node, name string) string {
	return strings.ToLower(text.Prefix(attribute(n, name), 40))
}
