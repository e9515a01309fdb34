package toolgen

import (
	"encoding/json"
	"math"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const maxPropertyName = 64

// listing is a capability's schema, changed only as far as hosts need.
type listing struct {
	schema   json.RawMessage
	rules    string          // from hints
	declared map[string]bool // the top-level properties, by the site's names: true if a caller may give it
	names    []string        // those that are listed, by their listed names
	aliases  *aliases        // nil unless some property had to be renamed
	// constants is a JSON object of the required arguments that can have only one value, or nil.
	constants json.RawMessage
	// requires is set if a caller must give some argument.
	requires bool
}

// newListing lists parameters without the constants, and those that the preset and fixed arguments fill.
func newListing(parameters, preset, fixed *jsondoc.Object) listing {
	flat, _, err := schema.Flatten(parameters)
	if err != nil { // aura.Parse leaves such a capability out; one made by hand takes no arguments
		return newListing(new(jsondoc.Object), nil, nil)
	}
	properties := flat.Object("properties")
	l := listing{declared: make(map[string]bool, properties.Len())}
	names := properties.Names()
	omit(flat, fixed)
	for _, name := range names {
		l.declared[name] = properties.Has(name)
	}
	omit(flat, preset)
	if constants := constantsOf(flat); constants.Len() > 0 {
		l.constants = jsondoc.Marshal(constants)
		omit(flat, constants)
	}
	l.requires = len(flat.Array("required")) > 0

	l.aliases = chooseAliases(flat)
	l.rules = l.hints(flat)
	schema.MakePortable(flat, maxDescription)
	l.aliases.rename(flat)
	// Marshal escapes control characters, so this drops only what would stay unseen.
	l.schema = json.RawMessage(text.Clean(string(jsondoc.Marshal(flat)), math.MaxInt))
	l.names = flat.Object("properties").Names()
	return l
}

// omit takes the properties that values fills, under path, out of a schema.
func omit(root, values *jsondoc.Object, path ...string) {
	for name, value := range values.All() {
		if nested := jsondoc.AsObject(value); nested.Len() > 0 {
			omit(root, nested, append(path, name)...)
		} else {
			schema.DropProperty(root, append(path, name))
		}
	}
}

// constantsOf returns the required properties that have a const, also inside required objects.
func constantsOf(object *jsondoc.Object) *jsondoc.Object {
	constants := new(jsondoc.Object)
	for _, name := range object.Texts("required") {
		property := object.Object("properties").Object(name)
		if property.Has("const") {
			constants.Set(name, property.Get("const"))
		} else if nested := constantsOf(property); nested.Len() > 0 {
			constants.Set(name, nested)
		}
	}
	return constants
}
