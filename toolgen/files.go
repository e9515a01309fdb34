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
	fileSchema = `{"type":"object","properties":{"name":{"type":"string"},"text":{"type":"string"},` +
		`"base64":{"type":"string"},"path":{"type":"string","minLength":1}},"additionalProperties":false}`
	// fileRule is checked and not listed, as fileAdvice says it in fewer words.
	fileRule = `{"oneOf":[{"required":["text"]},{"required":["base64"]},{"required":["path"]}]}`
)

// takeFiles turns each string with the format "binary" into an object that gives a file.
func takeFiles(root *jsondoc.Object, withRule bool) {
	schema.Walk(root, func(node *jsondoc.Object) {
		types := append(node.Texts("type"), node.Text("type"))
		if node.Text("format") != "binary" || node.Has("type") && !slices.Contains(types, "string") {
			return
		}
		description := strings.TrimSpace(cmp.Or(node.Text("description"), node.Text("title")) + " " + fileAdvice)
		node.DeleteFunc(func(string, any) bool { return true })
		fill(node, parseObject([]byte(fileSchema)))
		node.Set("description", description)
		if slices.Contains(types, "null") {
			node.Set("type", []any{"object", "null"})
		}
		if withRule {
			node.Set("if", parseObject([]byte(`{"type":"object"}`)))
			node.Set("then", parseObject([]byte(fileRule)))
		}
	})
}
