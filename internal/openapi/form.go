package openapi

import (
	"mime"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
)

// readFieldStyles notes how the fields of a form are written.
func (c *converter) readFieldStyles(op *operation, m media, n *schema.Level) {
	op.fieldStyles = map[string]*jsondoc.Object{}
	for name, value := range m.entry.Object("encoding").All() {
		encoding := jsondoc.AsObject(value)
		source := n.Properties().Get(name)
		field, err := c.schemas.Fold(source)
		if err != nil || source == nil {
			continue
		}
		kind, _, _ := mime.ParseMediaType(encoding.Text("contentType")) // a list of types does not parse, and leaves the choice to the file
		typed := kind == jsonType || op.encoding == "multipart" && strings.Contains(kind, "/") && !strings.Contains(kind, "*")
		styled := c.version == swagger2 || encoding.Has("style") || encoding.Has("explode")
		if typed && op.encoding == "multipart" && c.version == openAPI30 { // which has styles only for a URL-encoded form
			styled = false
		}
		switch {
		case styled && c.isCompound(field) && !c.takesFiles(source):
			op.fieldStyles[name] = c.styleOf(encoding, "body", field)
		case typed:
			op.fieldStyles[name] = typedStyle(kind, field)
		}
		if op.encoding == "form" {
			op.fieldStyles[name] = allowReserved(op.fieldStyles[name], encoding)
		}
	}
}

// withUntypedFiles returns the schema of a multipart body, in which each part that has no type is a file.
// That is how 3.1 writes one. In any version, a part with no type is a file if its media type is not for text.
func (c *converter) withUntypedFiles(m media, n *schema.Level) *jsondoc.Object {
	file := object("type", "string", "format", "binary")
	files := new(jsondoc.Object)
	for _, member := range c.schemas.Members(n) {
		kind, _, _ := strings.Cut(m.entry.Object("encoding").Object(member.Name).Text("contentType"), ";")
		part := media{kind: strings.ToLower(strings.TrimSpace(kind))}
		field, err := c.schemas.Fold(member.Schema)
		switch {
		case err != nil || part.isJSON() || part.kind == "text/plain" || !n.Properties().Has(member.Name):
		case c.version < openAPI31 && (part.kind == "" || part.isText()):
		case field.IsUntyped():
			files.Set(member.Name, file)
		case field.Items() != nil:
			if item, err := c.schemas.Fold(field.Items()); err == nil && item.IsUntyped() {
				files.Set(member.Name, object("items", file))
			}
		}
	}
	if files.Len() == 0 {
		return m.entry.Object("schema")
	}
	return object("allOf", []any{m.entry.Object("schema")}, "properties", files)
}
