package openapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/openapi"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const takesS = "paths: {/a: {post: {requestBody: {content: {application/json: {schema: {$ref: '#/s'}}}}}}}\n"

func sharing(n int, item string) string {
	return v3 + "item: " + item + "\npaths: {" + repeat(n, "/p%d: {$ref: '#/item'},") + "}\n"
}

// costlyShapes are small documents that stand for much. Each takes a scale, and any file that it refers to is part.
var costlyShapes = map[string]func(n int) (document, part string){
	"merge keys inside each other": func(n int) (string, string) {
		return v3 + takesS + "s: " + strings.Repeat("{<<: ", 2000) + "{" + repeat(1000*n, "k%d: 1,") + strings.Repeat("}", 2001), ""
	},
	"files that merge": func(n int) (string, string) {
		return v3 + takesS + "s: {properties: {" + repeat(10*n, "p%d: {$ref: f%[1]d},") + "}}",
			"a: &a {" + repeat(400, "k%d: 1,") + "}\nb: [" + strings.Repeat("{<<: *a},", 400) + "]"
	},
	"files with aliases of aliases": func(n int) (string, string) {
		part := "a0: &a0 {$ref: '#/a0'}\n"
		for i := range 6 {
			part += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
		}
		return v3 + takesS + "s: {properties: {" + repeat(100*n, "p%d: {$ref: f%[1]d},") + "}}", part
	},
	"very many files": func(n int) (string, string) {
		return v3 + takesS + "s: {properties: {" + repeat(10_000*n, "p%d: {$ref: f%[1]d},") + "}}", "{}"
	},
	"comments": func(n int) (string, string) {
		return v3 + "x:\n  y:\n    z: 1\n" + strings.Repeat("  #\n#\n", 380_000+5000*n) + takesS, ""
	},
	"values": func(n int) (string, string) {
		return v3 + "a: [" + strings.Repeat("0,", 600_000+110_000*n) + "]\n" + takesS, ""
	},
	"operations": func(n int) (string, string) {
		return sharing(15_000*n, "{get: {}, put: {}, post: {}, patch: {}, delete: {}}"), ""
	},
	"parameters that paths share": func(n int) (string, string) {
		return sharing(1000*n, "{get: {}, parameters: ["+repeat(1000, "{in: query, name: p%d},")+"]}"), ""
	},
	"a long text that paths share": func(n int) (string, string) {
		return sharing(1000*n, "{get: {parameters: [{name: a, in: "+strings.Repeat("Q", 400_000)+"}]}}"), ""
	},
	"servers with long variables": func(n int) (string, string) {
		server := "{url: '/" + strings.Repeat("{a}", 600) + "', variables: {a: {default: " + strings.Repeat("x", 200) + "}}},"
		return sharing(100*n, "{get: {}, servers: ["+strings.Repeat(server, 100)+"]}"), ""
	},
	"security schemes": func(n int) (string, string) {
		return v3 + takesS + "k: {type: apiKey, in: header, name: Authorization, description: " + strings.Repeat("prefix", 330) + "}\n" +
			"components: {securitySchemes: {" + repeat(1000*n, "s%d: {$ref: '#/k'},") + "}}", ""
	},
	"types that operations inherit": func(n int) (string, string) {
		return v2 + "produces: [" + repeat(5000, "a/b%d,") + "]\npaths: {" + repeat(1000*n, "/p%d: {get: {}},") + "}", ""
	},
	"a long allOf": func(n int) (string, string) {
		return v3 + takesS + "a: &a {properties: {" + repeat(3000*n, "k%d: {},") + "}}\nb: &b {properties: {z: {}}}\n" +
			"s: {allOf: [*a" + strings.Repeat(",*b", 3000*n) + "]}", ""
	},
	"a wide choice that properties share": func(n int) (string, string) {
		return v3 + takesS + "s: {properties: {" + repeat(2000, "p%d: {$ref: '#/u'},") + "}}\n" +
			"u: {oneOf: [" + strings.Repeat("{type: object},", 12_000*n) + "]}", ""
	},
	"references in a file with a long address": func(n int) (string, string) {
		return v3 + takesS + "s: {$ref: " + strings.Repeat("./", 990) + "f}",
			`{"x":[` + strings.Repeat(`{"$ref":"#/x"},`, 60_000*n) + "0]}"
	},
	"subtypes with many properties": func(n int) (string, string) {
		parent := "{properties: {k: {}}, discriminator: {mapping: {a: '#/t'}}}"
		return v3 + "paths: {" + repeat(20*n, "/p%d: {post: {requestBody: {content: {application/json: {schema: "+parent+"}}}}},") +
			"}\nt: {properties: {" + repeat(20_000, "k%d: {},") + "}}", ""
	},
}

func convertShape(document, part string) error {
	_, err := openapi.Convert([]byte(document), conversion.Options{Load: func(string) ([]byte, error) { return []byte(part), nil }})
	return err
}

func TestASmallDocumentThatStandsForMuchIsRefused(t *testing.T) {
	for name, shape := range costlyShapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			Contains(t, convertShape(shape(1)), "the document:", "the limit on work and memory")
		})
	}
}

func TestOperationsMayShareALargeSchema(t *testing.T) {
	document := v3 + "r: {content: {application/json: {schema: {properties: {" + repeat(500, "k%d: {type: string},") + "}}}}}\n" +
		"paths: {" + repeat(3000, "/p%d: {get: {responses: {200: {$ref: '#/r'}}}},") + "}"
	Must(t, convertShape(document, ""))
}

// BenchmarkCostlyShapes gives each shape the largest budget, with a long text, and reports the most memory that was in use.
func BenchmarkCostlyShapes(b *testing.B) {
	for name, shape := range costlyShapes {
		b.Run(name, func(b *testing.B) {
			document, part := shape(10)
			document += "\nx-padding: " + strings.Repeat("x", 6<<20)
			PeakMemory(b, func() { _ = convertShape(document, part) }) // it may succeed or be refused
		})
	}
}
