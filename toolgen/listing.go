package toolgen

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const maxPropertyName = 64

// listing is a capability's schema, changed only as far as hosts need.
type listing struct {
	schema   json.RawMessage
	declared map[string]bool // the top-level properties, by the site's names
	names    []string        // those that are listed, by their listed names

	// Set only if some property had to be renamed.
	originals map[string]string // by alias
	aliases   map[string]string // by original
	tree      *jsondoc.Object
}

func newListing(parameters, preset *jsondoc.Object) listing {
	if parameters == nil {
		parameters = new(jsondoc.Object)
	}
	flat, _, err := schema.Flatten(parameters)
	if err != nil { // aura.Parse leaves such a capability out; one made by hand takes no arguments
		return newListing(nil, nil)
	}
	l := listing{declared: make(map[string]bool, flat.Object("properties").Len())}
	for name := range flat.Object("properties").All() {
		l.declared[name] = true
	}
	omit(flat, preset)
	l.chooseAliases(flat)
	schema.Walk(flat, func(node *jsondoc.Object) {
		suitHosts(node)
		l.rename(node)
	})
	// Marshal escapes control characters, so this drops only what would stay unseen.
	l.schema = json.RawMessage(text.Clean(string(jsondoc.Marshal(flat)), math.MaxInt))
	l.names = flat.Object("properties").Names()
	if l.aliases != nil {
		l.tree = flat
	}
	return l
}

// omit takes the properties that preset fills, under path, out of a schema.
func omit(root, preset *jsondoc.Object, path ...string) {
	for name, value := range preset.All() {
		if nested := jsondoc.AsObject(value); nested != nil {
			omit(root, nested, append(path, name)...)
		} else {
			schema.DropProperty(root, append(path, name))
		}
	}
}

func suitHosts(node *jsondoc.Object) {
	// x-mcp-header would have clients copy an argument into an HTTP header.
	node.Delete("x-mcp-header", "$comment")
	isArray := node.Get("type") == "array" || slices.Contains(node.Texts("type"), "array")
	if isArray && node.Object("items") == nil {
		node.Set("items", new(jsondoc.Object))
	}
	properties := node.Object("properties")
	properties.DeleteFunc(func(_ string, property any) bool { return property == false })
	for name, property := range properties.All() {
		if jsondoc.AsObject(property) == nil {
			properties.Set(name, new(jsondoc.Object))
		}
	}
	for keyword, value := range node.All() {
		switch {
		case keyword == "pattern":
			node.Set(keyword, text.Reveal(node.Text(keyword)))
		case !schema.Constrains(keyword):
			node.Set(keyword, jsondoc.MapStrings(value, func(s string) string { return text.Clean(s, maxDescription) }))
		}
	}
}
