package graphql_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/graphql"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const garden = `# The garden's API
"A file" scalar Upload
"In ISO 8601" scalar Day
enum Light { SUN SHADE }
input Where { light: Light = SUN, or: [Where!], photo: Upload }
input Photo { file: Upload! }
type Plant @key(fields: "id") { id: ID!, name: String, name: String }
type Watered { ok: Boolean!, errors: [String!] }
type Query {
  "Find plants"
  plants(where: Where, select: [ID!], since: Day, limit: Int! = 10): [Plant]
  season: String @deprecated(reason: "Ask the sky")
  self: Query
}
type Mutation { season(to: String): String, water(id: ID!, photo: Photo): Watered, snap(photo: Photo!): ID }
extend type Mutation { plantArchive(id: ID!): Plant }
type Subscription { grown: Plant }
`

func convert(t *testing.T, schema string) (*conversion.Result, func(pointer string) string) {
	t.Helper()
	Equal(t, graphql.Claims([]byte(schema)), true)
	result, err := graphql.Convert([]byte(schema), conversion.Options{Source: "garden.graphql"})
	Must(t, err)
	report, err := aura.Validate(result.Manifest, aura.ValidateOptions{})
	Must(t, err)
	Equal(t, len(report.Errors)+len(report.Warnings), 0)
	return result, func(pointer string) string {
		found, _ := jsondoc.Raw(result.Manifest).Find("/x-capabilities" + pointer)
		return found.Text()
	}
}

func TestEachRootFieldIsACapability(t *testing.T) {
	result, at := convert(t, garden)
	Equal(t, jsondoc.ParseObject([]byte(at(""))).Names(), []string{"plants", "season", "season_mutation", "water", "plantArchive"})
	Contains(t, fmt.Sprint(result.LeftOut), "{Subscription a subscription is", "grown", "{self it only leads", "{snap it needs an upload")
	Contains(t, fmt.Sprint(result.Notes), "water: its argument photo is left out", "Where.photo is left out")
	Equal(t, []string{at("/plants/effect"), at("/water/effect"), at("/plantArchive/effect")}, []string{"read", "", "destructive"})
	Equal(t, at("/season/description"), "Season\nDeprecated. Ask the sky")
	Equal(t, at("/water/fails"), `[{"at":"/errors"},{"at":"/ok","is":false}]`)
	Equal(t, at("/season_mutation/action/graphql"), `{"mutation":"season"}`)
}

func TestArgumentsBecomeASchema(t *testing.T) {
	_, at := convert(t, garden)
	Equal(t, at("/plants/parameters/required"), "")
	Equal(t, at("/plants/parameters/properties/where"), `{"type":"object","properties":{`+
		`"light":{"type":"string","enum":["SUN","SHADE"],"default":"SUN"},"or":{"type":"array","items":{"type":"object"}}},`+
		`"additionalProperties":false}`)
	Equal(t, at("/plants/parameters/properties/since"), `{"description":"Day. In ISO 8601"}`)
	Equal(t, at("/plants/action/parameterMapping/select"), "/select_argument")
	Equal(t, at("/season_mutation/parameters/properties"), `{"to":{"type":["string","null"]}}`)
}

func TestASchemaAsPeopleSaveItGivesTheSameCapabilities(t *testing.T) {
	_, want := convert(t, garden)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(garden)
	for _, saved := range []string{"\ufeff" + garden, strings.ReplaceAll(garden, "\n", "\r\n"), wide, strings.TrimSpace(garden)} {
		_, at := convert(t, saved)
		Equal(t, at(""), want(""))
	}
}

func TestAnIntrospectionIsReadWithOrWithoutItsWrapper(t *testing.T) {
	const text = `{"kind":"SCALAR","name":"String"}`
	const schema = `{"__schema":{"queryType":{"name":"Root"},"mutationType":null,"types":[
	{"kind":"OBJECT","name":"Subscription","fields":[{"name":"plan","type":` + text + `}]},
	{"kind":"OBJECT","name":"Root","fields":[
	  {"name":"mine","description":"Say \"hi\" \\ 😀","type":{"kind":"OBJECT","name":"Subscription"},
	   "args":[{"name":"a","defaultValue":"<object at 0x1>","type":{"kind":"NON_NULL","ofType":` + text + `}}]},
	  {"name":"deep","type":{"kind":"NON_NULL","ofType":{"kind":"LIST"}}}]}]}}`
	for _, saved := range []string{schema, `{"data": ` + schema + `}`} {
		result, at := convert(t, saved)
		Equal(t, at("/mine/description"), `Say "hi" \ 😀`)
		Equal(t, at("/mine/parameters/required"), "")
		Equal(t, len(result.LeftOut), 1)
		Contains(t, result.LeftOut[0].Reason, "limit on depth")
	}
}

func TestOtherDocumentsAreNotClaimed(t *testing.T) {
	for _, other := range []string{"", "type: object", `"openapi": "3.1.0"`, `{"openapi":"3.1.0","x":"__schema"}`, `{"data":[]}`,
		"<html>"} {
		Equal(t, graphql.Claims([]byte(other)), false)
	}
}

func TestAFaultIsNamedWithItsLine(t *testing.T) {
	for schema, want := range map[string]string{
		"type Query {\n a: Pet }":                         ":2: the type Pet is not defined",
		"type Query {\n\n a: ":                            ":3: broken GraphQL",
		"type Query { a(b: Query): ID }":                  "Query is given as an input",
		"type Pet { a: ID }":                              conversion.NoOperations,
		"type Query { a: " + strings.Repeat("[", 100):     "limit of 40 levels",
		"{\"data\":\n{\"__schema\":{\"types\":[":          ":2: broken JSON",
		`{"__schema":{"types":7}}`:                        "not what introspection gives",
		"type Query {" + repeat(10_001, "f%d: ID ") + "}": "more than the limit of 10000",
	} {
		_, err := graphql.Convert([]byte(schema), conversion.Options{Source: "s.graphql"})
		Contains(t, fmt.Sprint(err), "s.graphql:", want)
	}
}

func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("%d", fmt.Sprint(i), "%n", fmt.Sprint((i+1)%n)).Replace(format))
	}
	return b.String()
}

// costlyShapes make a schema at a scale, of which 10 is the largest that is worth trying.
var costlyShapes = map[string]func(scale int) string{
	"inputs that double": func(scale int) string {
		return repeat(50, "input I%d { a: I%n, b: I%n, c: I%n } ") + "type Query {" + repeat(1000*scale, "f%d(a: I0): ID ") + "}"
	},
	"a wide input": func(scale int) string {
		return "input I {" + repeat(10_000*scale, "a%d: I ") + "} type Query {" + repeat(1000*scale, "f%d(a: I): ID ") + "}"
	},
	"a wide result": func(scale int) string {
		return "type R {" + repeat(10_000*scale, "a%d: R ") + "} type Mutation {" + repeat(1000*scale, "f%d: R ") + "}"
	},
	"a long enum": func(scale int) string {
		return "enum E {" + repeat(100_000*scale, "A%d ") + "} type Query {" + repeat(1000*scale, "f%d(a: E): ID ") + "}"
	},
	"many arguments": func(scale int) string { return "type Query { f(" + repeat(40_000*scale, "a%d: ID ") + "): ID }" },
	"many extensions": func(scale int) string {
		return "type Query { f: ID } " + repeat(15_000*scale, "extend type Query { f: ID } ")
	},
	"empty types": func(scale int) string {
		return `{"__schema":{"queryType":{"name":"Q"},"types":[` + strings.Repeat("{},", 150_000*scale) + "{}]}}"
	},
}

func TestACostlySchemaEndsInAManifestOrALimit(t *testing.T) {
	for name, shape := range costlyShapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, err := graphql.Convert([]byte(shape(1)), conversion.Options{})
			if err != nil {
				Equal(t, strings.Contains(err.Error(), "limit") || name == "empty types", true)
				return
			}
			_, err = aura.Parse(result.Manifest, nil)
			Must(t, err)
		})
	}
}

// BenchmarkCostlyShapes pads each schema, so that it has the whole budget.
func BenchmarkCostlyShapes(b *testing.B) {
	for name, shape := range costlyShapes {
		b.Run(name, func(b *testing.B) {
			schema := []byte(shape(10) + strings.Repeat(" ", 6<<20))
			PeakMemory(b, func() { _, _ = graphql.Convert(schema, conversion.Options{}) }) // it may succeed or be refused
		})
	}
}
