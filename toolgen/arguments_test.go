package toolgen_test

import (
	"encoding/json"
	"errors"
	"fmt"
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

func check(tool *toolgen.Tool, arguments string) string {
	input, err := tool.Check(json.RawMessage(arguments))
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(string(input.Arguments) + " " + input.Note)
}

func TestANullThatClearsAFieldIsSent(t *testing.T) {
	for _, due := range []string{
		`{"type":"string","enum":["today"],"nullable":true}`, `{"type":"string","x-nullable":true}`, `{"const":"today","nullable":true}`,
		`{"allOf":[{"$ref":"#/$defs/day"}],"nullable":true}`, `{"$ref":"#/$defs/day","nullable":true}`, `{"$ref":"#/$defs/maybe"}`,
		`{"allOf":[{"$ref":"#/$defs/day"},{"nullable":true}]}`, `{"oneOf":[{"$ref":"#/$defs/maybe"},{"type":"integer","nullable":true}]}`,
		`{"type":["string","null"],"enum":["today"]}`, `{"type":"string","enum":["today",null]}`,
	} {
		tool := newTool(t, "POST", `{"properties":{"due":`+due+`,"n":{"type":"integer"}},
			"$defs":{"day":{"type":"string"},"maybe":{"type":"string","nullable":true}}}`, toolgen.Options{})
		Equal(t, check(tool, `{"due":null,"n":"1"}`), `{"due":null,"n":1}`)
		Contains(t, check(tool, `{"due":true}`), "Wrong arguments for it: due ")
	}
}

func TestAWriteNeverDropsABlankUnnoticed(t *testing.T) {
	for _, blank := range []string{`null`, `""`} {
		arguments := `{"s":"x","date":` + blank + `}`
		Equal(t, check(newTool(t, "GET", everyType, toolgen.Options{}), arguments), `{"s":"x"}`)
		for _, method := range []string{"POST", "PUT"} {
			Contains(t, check(newTool(t, method, everyType, toolgen.Options{}), arguments),
				`{"s":"x"} Not sent, and so not cleared`, ": date.")
		}
		Contains(t, check(newTool(t, "PATCH", everyType, toolgen.Options{}), arguments),
			"date must", "cannot be cleared", "Nothing was sent")
	}
	replace := toolgen.New(&aura.Capability{Method: "PUT", Pointer: "/x-capabilities/it", Parameters: []byte(everyType)}, toolgen.Options{})
	Contains(t, check(replace, `{"s":"x","n":null}`), "cannot be cleared")
	update := toolgen.New(&aura.Capability{Method: "PATCH", Template: "/it{?b,n}", Parameters: []byte(everyType)}, toolgen.Options{})
	Contains(t, check(update, `{"s":"x","n":null}`), `{"s":"x"} Not sent`)
}

func TestArgumentsTooCostlyToMendHaveTheirFaultsNamed(t *testing.T) {
	tool := newTool(t, "POST", `{"properties":{"a":{"items":{"oneOf":[{"required":["x"]},{"required":["y"]}]}}}}`, toolgen.Options{})
	Contains(t, check(tool, `{"a":[`+strings.Repeat("{},", 200_000)+`{}]}`), "a.0.x is required", "limit of work")
}

func TestFixedArguments(t *testing.T) {
	const parameters = `{"required":["owner","q"],"properties":{"owner":{"type":"string"},"q":{},
		"filter":{"nullable":true,"allOf":[{"properties":{"team":{},"state":{}}}]},"labels":{"type":"object"}}}`
	opts := toolgen.Options{Fixed: json.RawMessage(`{"owner":7,"filter":{"team":"ours"},"labels":{"by":"bot"},"elsewhere":1}`)}
	const fixed = `"owner":"7","filter":{"team":"ours"},"labels":{"by":"bot"}}`
	read, write := newTool(t, "GET", parameters, opts), newTool(t, "POST", parameters, opts)
	Lacks(t, read.Definition().RawInputSchema, "owner", "team", "labels")
	Equal(t, check(write, `{"q":1}`), `{"q":1,`+fixed)
	Contains(t, check(write, `{"q":1,"filter":"{\"state\":1}"}`), `"filter":{"state":1,"team":"ours"}`)
	for _, attempt := range []string{`"owner":"x"`, `"filter":{"team":"x"}`,
		`"filter":"{\"team\":\"x\"}"`, `"filter":[]`, `"labels":{"a":1}`} {
		Contains(t, check(write, `{"q":1,`+attempt+`}`), "has no argument", "Nothing was sent")
		Contains(t, check(read, `{"q":1,`+attempt+`}`), `"owner":"7"`, `"filter":{"team":"ours"}`, `"labels":{"by":"bot"}`, "Not sent")
	}
}

func TestAFileIsAnObject(t *testing.T) {
	tool := toolgen.New(&aura.Capability{Method: "PATCH", Pointer: "/x-capabilities/it", Parameters: []byte(`{"properties":{
		"logo":{"type":["string","null"],"format":"binary","maxLength":1},"all":{"type":"array","items":{"$ref":"#/$defs/f"}}},
		"$defs":{"f":{"format":"binary"}}}`)}, toolgen.Options{})
	Contains(t, tool.Definition().RawInputSchema, `"base64"`, "A file: give")
	Lacks(t, tool.Definition().RawInputSchema, "binary", "maxLength")
	for _, file := range []string{`{"name":"a","text":""}`, `{"name":"a","base64":"AA=="}`, `{"path":"a"}`,
		`{"name":null,"text":"a","base64":"","path":null}`} {
		arguments := `{"logo":` + file + `,"all":[` + file + `]}`
		Equal(t, check(tool, arguments), arguments)
		Equal(t, check(tool, `{"logo":`+Quote(file)+`}`), `{"logo":`+file+`}`)
	}
	Equal(t, check(tool, `{"logo":null}`), `{"logo":null}`)
	Contains(t, check(tool, `{"logo":"a.png"}`), "logo must be of type object")
}

func TestPlainAURAHasNoFiles(t *testing.T) {
	tool := newTool(t, "POST", `{"properties":{"logo":{"type":"string","format":"binary"}}}`, toolgen.Options{})
	Lacks(t, tool.Definition().RawInputSchema, "base64")
	Equal(t, check(tool, `{"logo":"AAEC"}`), `{"logo":"AAEC"}`)
}

func TestADictionaryKeepsItsMembers(t *testing.T) {
	capability := &aura.Capability{Method: "POST", Dictionary: true, Parameters: []byte(`{"additionalProperties":{"type":"string"}}`)}
	tool := toolgen.New(capability, toolgen.Options{})
	Equal(t, check(tool, `{"colour":"red","size":9,"toolCallId":"z"}`), `{"colour":"red","size":"9"}`)
	Contains(t, check(tool, `{"colour":[]}`), "colour must be of type string")
}

func TestAWriteDoesNotDemandWhatIsReadOnly(t *testing.T) {
	const parameters = `{"allOf":[{"properties":{"id":{"$ref":"#/$defs/id"},"title":{}}},{"required":["id","title"]}],
		"properties":{"author":{"properties":{"id":{"readOnly":true}},"required":["id"]}},"$defs":{"id":{"readOnly":true}}}`
	write := newTool(t, "POST", parameters, toolgen.Options{})
	Equal(t, check(write, `{"title":1,"author":{}}`), `{"title":1,"author":{}}`)
	Contains(t, write.Definition().RawInputSchema, `"required":["title"]`)
	Contains(t, check(newTool(t, "GET", parameters, toolgen.Options{}), `{"title":1}`), "id is required")
}

func TestAnAliasIsMappedBackWhereItWasListed(t *testing.T) {
	tool := newTool(t, "POST", `{"properties":{"free":{"type":"object"},"o":{"type":"object","required":["a[]"]}}}`, toolgen.Options{})
	Equal(t, check(tool, `{"free":{"a":1},"o":"{\"a\":1}"}`), `{"free":{"a":1},"o":{"a[]":1}}`)
}

func TestLimitsOnArguments(t *testing.T) {
	for _, c := range worstArguments {
		if c.outcome == "" {
			Lacks(t, check(toolFor(t, c.schema), `{"v":`+c.value(20_000)+`}`), "Nothing was sent")
		}
	}
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	lists := toolFor(t, `{"$ref":"#/$defs/list"}`)
	Equal(t, check(lists, `{"v":`+nested(127)+`}`), `{"v":`+nested(127)+`}`)
	for _, value := range []string{nested(128), nested(20_000), Quote(nested(128)), Quote(nested(5000))} {
		Contains(t, check(lists, `{"v":`+value+`}`), "limit of 128 levels")
	}
	Contains(t, check(toolFor(t, `{"$ref":"#/$defs/fork"}`), `{"v":`+nested(100)+`}`), "limit of work")
}

func TestACheckStopsAtTheFirstFewFaults(t *testing.T) {
	tool := toolFor(t, `{"items":{"required":["a","b","c","d","e"]}}`)
	allocations := func(items int) float64 {
		arguments := `{"v":[` + strings.Repeat("{},", items) + `{}]}`
		return testing.AllocsPerRun(1, func() { Contains(t, check(tool, arguments), "v.0.a is required", "and more") })
	}
	if each := (allocations(20_000) - allocations(10_000)) / 10_000; each > 8 {
		t.Errorf("each further item takes %.0f allocations, so it was checked", each)
	}
}

func TestChecksAtOnceKeepTheirOwnState(t *testing.T) {
	tool := toolFor(t, `{"items":{"type":"string"}}`)
	Together(8, func(i int) {
		for range 50 {
			Contains(t, check(tool, `{"v":[`+strings.Repeat("1,", i)+`true]}`),
				fmt.Sprintf("it: v.%d must be of type string, not boolean. ", i))
		}
	})
}

func TestATagPicksTheBranch(t *testing.T) {
	kinds := repeated(3000, numbered(`{"properties":{"kind":{"enum":[%d]},"n":{"type":"integer"},
		"parts":{"items":{"$ref":"#/$defs/part"}}}}`))
	tool := newTool(t, "POST", `{"properties":{"v":{"$ref":"#/$defs/part"}},"$defs":{"part":{"oneOf":[`+kinds+`]}}}`, toolgen.Options{})
	nested := func(leaf string) string {
		return `{"v":` + strings.Repeat(`{"kind":20,"parts":[`, 6) + leaf + strings.Repeat("]}", 6) + "}"
	}
	Equal(t, check(tool, nested(`{"kind":"7","n":"1"}`)), nested(`{"kind":7,"n":1}`))
	Contains(t, check(tool, nested(`{"kind":7,"n":true}`)), "parts.0.n must be of type integer, not boolean. Nothing")
	Contains(t, check(tool, `{"v":{"kind":-1}}`), "v.kind must be 0, or else v.kind must be 1")
}
