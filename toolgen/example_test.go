package toolgen_test

import (
	"fmt"
	"net/http"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

func ExampleTool_Check() {
	capability := &aura.Capability{Method: "GET", Parameters: []byte(`{"properties": {"limit": {"type": "integer", "maximum": 50}}}`)}
	tool := toolgen.New(capability, toolgen.Options{Name: "list_posts"})

	input, _ := tool.Check([]byte(`{"limit": "5"}`))
	fmt.Println(string(input.Arguments))
	_, err := tool.Check([]byte(`{"limit": 500}`))
	fmt.Println(err)
	// Output:
	// {"limit":5}
	// Wrong arguments for list_posts: limit must be <= 50. Nothing was sent; correct them and call again.
}

func ExampleFromReply() {
	header := http.Header{"Content-Type": {"application/json"}, "Location": {"/posts/3"}}
	fmt.Println(string(toolgen.FromReply(201, header, []byte(`{ "id": 3 }`)).JSON()))
	// Output: {"status":201,"data":{"id":3},"headers":{"Location":"/posts/3"}}
}
