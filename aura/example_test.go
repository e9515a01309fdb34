package aura_test

import (
	"fmt"
	"log"
	"net/url"

	"github.com/aura-mcp/aura-mcp/aura"
)

func ExampleCapability_NewRequest() {
	manifest, err := aura.Parse([]byte(`{"protocol": "AURA", "version": "1.0", "capabilities": {"rename": {
		"parameters": {"properties": {"id": {"type": "string"}, "title": {"type": "string"}}},
		"action": {"method": "PUT", "urlTemplate": "/posts/{id}"}}}}`), nil)
	if err != nil {
		log.Fatal(err)
	}
	site := &url.URL{Scheme: "https", Host: "blog.example"}
	request, err := manifest.Capabilities[0].NewRequest(site, []byte(`{"id": "café", "title": "Hello"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(request.Method, request.URL, string(request.Body))
	// Output: PUT https://blog.example/posts/caf%C3%A9 {"title":"Hello"}
}

func ExampleValidate() {
	report, err := aura.Validate([]byte(`{"$schema": "", "protocol": "AURA", "version": "1.0",
		"site": {"name": "Blog"}, "resources": {}, "capabilities": {}}`), aura.ValidateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range report.Errors {
		fmt.Println(finding.Line, finding.Pointer, finding.Fix)
	}
	// Output: 2 /site/url Add "url".
}
