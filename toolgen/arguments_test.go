package toolgen_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const everyType = `{"required":["s"],"properties":{"s":{"type":"string"},"n":{"type":"integer","maximum":1e20},"b":{"type":"boolean"},
	"list":{"type":"array","items":{"type":"number"}},"o":{"type":"object"},"e":{"enum":[1,2]},
	"either":{"type":["string","number","null"]},"date":{"type":"string","format":"date"}}}`

func TestMending(t *testing.T) {
	tool := newTool(t, "POST", everyType, toolgen.Options{})
	for given, want := range map[string]string{
		`{"s":"x","n":"9007199254740993","b":"true","e":"2"}`: `{"s":"x","n":9007199254740993,"b":true,"e":2}`,
		`{"s":"x","list":"[\"1.50\",2]","o":"{\"a\":\"1\"}"}`: `{"s":"x","list":[1.50,2],"o":{"a":"1"}}`,
		`{"s":1e3}`:                           `{"s":"1000"}`,
		`{"s":"x","n":null,"b":"","date":""}`: `{"s":"x"}`,
		`{"s":"x","toolCallId":"1","wait_for_previous":true}`: `{"s":"x"}`,
		`"{\"s\":\"x\"}"`: `{"s":"x"}`,
		// What the schema accepts is left alone.
		`{"s":"[1]","either":"12"}`: `{"s":"[1]","either":"12"}`,
		`{"s":"","either":null}`:    `{"s":"","either":null}`,
	} {
		input, err := tool.Check(json.RawMessage(given))
		Must(t, err)
		Equal(t, string(input.Arguments), want)
	}
}

func TestEachBadArgumentIsNamed(t *testing.T) {
	tool := newTool(t, "POST", everyType, toolgen.Options{})
	for given, want := range map[string][]string{
		`{"n":"many","list":[1,"x"]}`: {"s is required", "n must be of type integer, not string", "list.1 must be of type number"},
		`{"s":null}`:                  {"s is required, and must not be null"},
		`{"s":"x","titel":"y"}`:       {"no argument titel", "its arguments: s, n, b"},
		`{"s":"x","n":1e-1000001}`:    {"n has an exponent past the limit"},
		`{"s":"x","n":"1e1000001"}`:   {"n has an exponent past the limit"},
		`[1]`:                         {"must be a JSON object"},
	} {
		_, err := tool.Check(json.RawMessage(given))
		Contains(t, err, want...)
		failure, _ := errors.AsType[*toolgen.Failure](err)
		Equal(t, failure.Code, toolgen.InvalidArguments)
	}
	_, err := tool.Check(json.RawMessage(`{"s":"` + strings.Repeat("x", toolgen.MaxArgumentBytes) + `"}`))
	Contains(t, err, "limit of 4 MiB")
}

func TestAReadLeavesOutAnUnknownArgumentAndSaysSo(t *testing.T) {
	input, err := newTool(t, "GET", everyType, toolgen.Options{}).Check(json.RawMessage(`{"s":"x","page":2}`))
	Must(t, err)
	Equal(t, string(input.Arguments), `{"s":"x"}`)
	Contains(t, input.Note, "no such argument: page")
}

func TestArgumentsAreCheckedAgainstTheOriginalSchema(t *testing.T) {
	tool := newTool(t, "POST", `{"oneOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b"]}]}`,
		toolgen.Options{})
	Lacks(t, tool.Definition().RawInputSchema, "oneOf", "required")
	_, err := tool.Check(nil)
	Contains(t, err, "a is required, or else b is required")
}

func TestPresetArgumentsAreNotAskedFor(t *testing.T) {
	tool := newTool(t, "POST", `{"required":["password","otp"],"properties":{"password":{},"otp":{}}}`,
		toolgen.Options{Preset: json.RawMessage(`{"password":"p"}`)})
	Equal(t, string(tool.Definition().RawInputSchema), `{"required":["otp"],"properties":{"otp":{}},"type":"object"}`)
	input, err := tool.Check(json.RawMessage(`{"otp":"1"}`))
	Must(t, err)
	Equal(t, string(input.Arguments), `{"otp":"1","password":"p"}`)
}

// FuzzArguments lists any schema, and runs it against any arguments.
func FuzzArguments(f *testing.F) {
	f.Add(everyType, `{"s":1,"list":"[\"1\"]","n":null}`)
	f.Add(`{"$defs":{"a":{"$anchor":"x","items":{"$ref":"#x"}}},"properties":{"t[]":{"$ref":"#x"}},"if":{"required":["b"]},`+
		`"then":false}`, `{"t":[[]]}`)
	f.Fuzz(func(t *testing.T, schema, arguments string) {
		m, err := aura.Parse([]byte(Manifest("", Cap{ID: "it", Route: "POST /it", Schema: schema})), nil)
		if err != nil || len(m.Capabilities) != 1 {
			return
		}
		tool := toolgen.New(m.Capabilities[0], toolgen.Options{Name: "it"})
		tree, err := jsondoc.Parse(tool.Definition().RawInputSchema)
		Must(t, err)
		if root := jsondoc.AsObject(tree); root.Text("type") != "object" ||
			root.Object("properties") == nil || root.Has("oneOf") || root.Has("$ref") {
			t.Errorf("hosts would refuse %s", jsondoc.Marshal(root))
		}
		if input, err := tool.Check(json.RawMessage(arguments)); err == nil {
			Equal(t, json.Valid(input.Arguments), true)
		}
	})
}

func TestMendingSpoilsNothingForTheSakeOfAnotherBranch(t *testing.T) {
	tool := newTool(t, "POST", `{"oneOf":[
		{"properties":{"kind":{"const":"event"},"id":{"type":"integer"},"due":{"type":"string"}}},
		{"properties":{"kind":{"const":"task"},"id":{"type":"string"},"due":{"type":["string","null"]},
			"n":{"type":"integer"}}}]}`, toolgen.Options{})
	for given, want := range map[string]string{
		`{"kind":"task","id":"7","due":null,"n":"3"}`: `{"kind":"task","id":"7","due":null,"n":3}`,
		`{"kind":"event","id":"7","due":null}`:        `{"kind":"event","id":7}`,
	} {
		input, err := tool.Check(json.RawMessage(given))
		Must(t, err)
		Equal(t, string(input.Arguments), want)
	}
}
