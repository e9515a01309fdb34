package toolgen_test

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// repeated fills about size bytes with items, which are given their index.
func repeated(size int, item func(i int) string) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		b.WriteString(item(i) + ",")
	}
	return strings.TrimSuffix(b.String(), ",")
}

func listOf(item string) func(size int) string {
	return func(size int) string { return "[" + repeated(size, func(int) string { return item }) + "]" }
}

// distinct is a list whose items all differ.
func distinct(format string) func(size int) string {
	return func(size int) string { return "[" + repeated(size, numbered(format)) + "]" }
}

func numbered(format string) func(int) string {
	return func(i int) string { return fmt.Sprintf(format, i) }
}

// nestedArrays writes i in binary with nothing but brackets.
func nestedArrays(i int) string {
	return "[" + strings.NewReplacer("0", "[],[],", "1", "[[]],").Replace(strconv.FormatInt(int64(i), 2)) + "[]]"
}

// worstArguments has the costliest known value of each kind, for the argument v.
var worstArguments = []struct {
	name, schema string
	value        func(size int) string
	outcome      string // at the limit of size: a part of the error, or "" if the value is accepted
}{
	{"valid", `{"items":{"type":"integer","minimum":0}}`, listOf("1"), ""},
	{"valid and distinct", `{"items":{"type":"integer","minimum":0}}`, distinct("%d"), ""},
	{"valid lists", `{"$ref":"#/$defs/list"}`, listOf(`[]`), ""},
	{"valid records", `{"items":{"type":"object","required":["id"],"properties":{"id":{"type":"integer"},"tag":{"type":"string"}}}}`,
		listOf(`{"id":1234,"tag":"new"}`), ""},
	{"missing members", `{"items":{"required":["a","b","c","d","e"]}}`, listOf("{}"), "v.0.a is required"},
	{"wrong types", `{"items":{"type":"object"}}`, listOf("1"), "v.0 must be of type object"},
	{"numbers to mend", `{"items":{"type":"string"}}`, listOf("1"), ""},
	{"numbers that grow", `{"items":{"type":"string"}}`, listOf("1e400"), "limit of work"},
	{"nulls to drop", `{"items":{"properties":{"a":{"type":"string"}}}}`, listOf(`{"a":null}`), ""},
	{"JSON in strings", `{"items":{"type":"object"}}`, listOf(`"{}"`), ""},
	{"exponents", `{"items":{"multipleOf":1e-300}}`, distinct("%de-300"), "limit of work"},
	{"enum of strings", `{"items":{"enum":[` + repeated(2000, numbered(`"c%d"`)) + `]}}`, listOf(`"c249"`), ""},
	{"enum of numbers", `{"items":{"enum":[` + repeated(2000, numbered(`%d`)) + `]}}`, distinct("%d.5"), "must be one of"},
	{"branches", `{"items":{"oneOf":[` + repeated(2000, numbered(`{"required":["%d"]}`)) + `]}}`, listOf(`{"7":0}`), "limit of work"},
	{"branches on one list", `{"allOf":[` + repeated(2000, numbered(`{"minItems":%d}`)) + `]}`, listOf(`1`), "limit of work"},
	{"references to lists", `{"items":{"$ref":"#/$defs/chain0"}}`, listOf(`[1,2,3,4,5,6,7,8,9]`), "limit of work"},
	{"a tuple", `{"prefixItems":[{}],"items":{"type":"string"}}`, listOf(`1`), "limit of work"},
	{"contains", `{"contains":{"type":"string"}}`, listOf(`1`), "limit of work"},
	{"pattern", `{"pattern":"[a-z]{1000}!"}`, func(size int) string { return `"` + strings.Repeat("a", size) + `"` }, "limit of work"},
	{"base64", `{"pattern":"^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"}`,
		func(size int) string { return `"` + strings.Repeat("abcd", size/4) + `"` }, ""},
	{"unique", `{"uniqueItems":true}`, func(size int) string { return "[" + repeated(size, nestedArrays) + "]" }, ""},
	{"unknown members", `{"additionalProperties":false}`,
		func(size int) string { return "{" + repeated(size, numbered(`"%x":0`)) + "}" }, "has no member"},
	{"a long name", `{"additionalProperties":{"items":{"type":"string"}}}`,
		func(size int) string { return `{"` + strings.Repeat("k", size/2) + `":` + listOf("[]")(size/2) + "}" }, "must be of type string"},
	{"deep faults", `{"$ref":"#/$defs/list"}`, listOf(strings.Repeat("[", 126) + "1" + strings.Repeat("]", 126)), "must be of type array"},
	{"exponential", `{"$ref":"#/$defs/fork"}`, listOf(strings.Repeat("[", 126) + strings.Repeat("]", 126)), "limit of work"},
	{"too deep", `{}`, func(size int) string { return strings.Repeat("[", size/2) + strings.Repeat("]", size/2) }, "limit of 128 levels"},
}

func toolFor(t T, schema string) *toolgen.Tool {
	definitions := `"list":{"type":"array","items":{"$ref":"#/$defs/list"}},"chain50":{},` +
		`"fork":{"anyOf":[{"items":{"$ref":"#/$defs/fork"},"maxItems":0},{"items":{"$ref":"#/$defs/fork"},"maxItems":0}]}`
	for i := range 50 {
		definitions += fmt.Sprintf(`,"chain%d":{"$ref":"#/$defs/chain%d"}`, i, i+1)
	}
	return newTool(t, "POST", `{"properties":{"v":`+schema+`},"$defs":{`+definitions+`}}`, toolgen.Options{})
}

// BenchmarkWorstArguments checks each kind of value at the limit of size, and at a tenth of it.
func BenchmarkWorstArguments(b *testing.B) {
	for _, c := range worstArguments {
		for _, size := range []int{toolgen.MaxArgumentBytes / 10, toolgen.MaxArgumentBytes - 1000} {
			b.Run(fmt.Sprintf("%s/%dKiB", c.name, size>>10), func(b *testing.B) {
				tool, arguments := toolFor(b, c.schema), []byte(`{"v":`+c.value(size)+`}`)
				stop := watchHeap()
				for b.Loop() {
					if _, err := tool.Check(arguments); size > toolgen.MaxArgumentBytes/2 || c.outcome != "limit of work" {
						Contains(b, fmt.Sprint(err), cmp.Or(c.outcome, "<nil>"))
					}
				}
				b.ReportMetric(float64(stop())/1e6, "peak-MB")
			})
		}
	}
}

// watchHeap samples the heap until the function that it returns is called, which gives the most bytes seen.
func watchHeap() (stop func() uint64) {
	runtime.GC()
	peak := make(chan uint64)
	go func() {
		sample, most := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, uint64(0)
		for {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
			select {
			case peak <- most:
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	return func() uint64 { return <-peak }
}

// BenchmarkList reads a manifest of 1,000 capabilities and lists them, as a start does.
func BenchmarkList(b *testing.B) {
	capabilities := make([]Cap, 1000)
	for i := range capabilities {
		capabilities[i] = Cap{ID: fmt.Sprint("update_record_", i), Route: "PUT /records/{id}", Schema: `{"type":"object","required":["id"],
			"properties":{"id":{"type":"string","description":"The record's id."},"title":{"type":"string","maxLength":200},
			"limit":{"type":"integer","minimum":1,"maximum":100,"default":10},"tags":{"type":"array","items":{"type":"string"}}}}`}
	}
	document := []byte(Manifest("", capabilities...))
	for b.Loop() {
		m, err := aura.Parse(document, nil)
		Must(b, err)
		for _, c := range m.Capabilities {
			toolgen.New(c, toolgen.Options{Name: c.ID}).Definition()
		}
	}
}
