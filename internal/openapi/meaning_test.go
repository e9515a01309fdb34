package openapi_test

import (
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/openapi"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func onlyCapability(t *testing.T, document string) (*aura.Capability, *conversion.Result) {
	t.Helper()
	result, err := openapi.Convert([]byte(document), conversion.Options{})
	Must(t, err)
	manifest, err := aura.Parse(result.Manifest, nil)
	Must(t, err)
	return manifest.Capabilities[0], result
}

func TestAPostReadsOnlyIfItsNameAndItsPathSaySo(t *testing.T) {
	for operation, want := range map[string]string{
		"/runs/filter: {post: {operationId: readRuns}}":       "read",
		"/runs/count/: {post: {summary: Count the runs}}":     "read",
		"'/books:search': {post: {operationId: SearchBooks}}": "read",
		"/tokens: {post: {operationId: get_token}}":           "",
		"/mail/filter: {post: {operationId: add_rule}}":       "",
		"/search/save: {post: {summary: Search and save}}":    "",
		"/runs/filter: {put: {operationId: readRuns}}":        "",
	} {
		capability, _ := onlyCapability(t, "openapi: 3.0.0\npaths: {"+operation+"}\n")
		Equal(t, operation+capability.Effect, operation+want)
	}
}

func TestAWebPageFailsWhereOnlyJSONIsPromised(t *testing.T) {
	const three = "openapi: 3.0.0\npaths: {/a: {get: {responses: "
	const two = "swagger: '2.0'\nproduces: [application/json]\npaths: {/a: {get: {responses: "
	for responses, want := range map[string]string{
		three + "{200: {content: {'application/hal+json; v=1': {}}}, 404: {content: {text/html: {}}}}": `[{"html":true}]`,
		three + "{200: {content: {application/json: {}, text/html: {}}}}":                              "",
		three + "{204: {}}":                    "",
		two + "{200: {schema: {type: array}}}": `[{"html":true}]`,
		two + "{200: {schema: {type: file}}}":  "",
	} {
		capability, _ := onlyCapability(t, responses+"}}}\n")
		Equal(t, responses+string(capability.Fails), responses+want)
	}
}

func TestAParameterNamedLikeAKeyIsAnArgumentOrHasANote(t *testing.T) {
	const schemes = "openapi: 3.0.0\ncomponents: {securitySchemes: {a: {type: http, scheme: bearer}}}\n"
	const key = "{parameters: [{in: query, name: api_key}]}"
	rare, result := onlyCapability(t, schemes+"paths: {/keys: {delete: "+key+", get: {}, post: {}}}\n")
	Contains(t, rare.Parameters, "api_key")
	Equal(t, result.Notes, nil)
	common, result := onlyCapability(t, schemes+"paths: {/keys: {delete: "+key+", get: "+key+"}}\n")
	Lacks(t, common.Parameters, "api_key")
	Contains(t, result.Notes, `"api_key"`, "under query in the config")
}

func TestARequiredArgumentKeepsItsConst(t *testing.T) {
	capability, _ := onlyCapability(t,
		"openapi: 3.1.0\npaths: {/a: {get: {parameters: [{in: query, name: do, required: true, schema: {const: x}}]}}}\n")
	Contains(t, capability.Parameters, `"do":{"const":"x"}`)
}
