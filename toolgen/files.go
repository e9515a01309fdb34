package toolgen

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
)

const (
	fileAdvice = "A file: give name and text, name and base64, or a path in the site's files folder."
	// That a file has just one content is checked when the request is built.
	fileSchema = `{"type":"object","properties":{"name":{"type":"string"},"text":{"type":"string"},` +
		`"base64":{"type":"string"},"path":{"type":"string"}},"additionalProperties":false}`
)

// takeFiles turns each string with the format "binary" into an object that gives a file.
func takeFiles(root *jsondoc.Object, forChecking bool) {
	schema.Walk(root, func(node *jsondoc.Object) {
		types := append(node.Texts("type"), node.Text("type"))
		if node.Text("format") != "binary" || node.Has("type") && !slices.Contains(types, "string") {
			return
		}
		description := strings.TrimSpace(cmp.Or(node.Text("description"), node.Text("title")) + " " + fileAdvice)
		node.DeleteFunc(func(string, any) bool { return true })
		fill(node, jsondoc.ParseObject([]byte(fileSchema)))
		node.Set("description", description)
		if slices.Contains(types, "null") {
			node.Set("type", []any{"object", "null"})
		}
		if forChecking { // some hosts send a null for each member that is not used
			for _, member := range node.Object("properties").All() {
				jsondoc.AsObject(member).Set("type", []any{"string", "null"})
			}
		}
	})
}
