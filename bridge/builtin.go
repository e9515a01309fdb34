package bridge

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// builtin is one of the bridge's own tools. Each is declared as a capability,
// so that its arguments are mended and checked like any other's.
type builtin struct {
	tool
	run func(ctx context.Context, c *call, arguments *jsondoc.Object) *toolgen.Result
}

const toolAndArguments = `"tool":{"type":"string","description":"The tool's name, as aura_describe gives it."},` +
	`"arguments":{"type":"object","additionalProperties":true,"description":"That tool's arguments."}`

func newBuiltins(mode ToolMode) []*builtin {
	declare := func(name, method, description, parameters string) tool {
		capability := &aura.Capability{ID: name, Method: method, Description: description, Parameters: json.RawMessage(parameters)}
		return tool{name: name, Tool: toolgen.New(capability, toolgen.Options{Name: name, NeedsConsent: method != http.MethodGet})}
	}
	builtins := []*builtin{{
		declare("aura_describe", http.MethodGet,
			"With no query: each site's health, sign-in and tool names, available or not. With a query: the best matching tools, with their input schemas.",
			`{"type":"object","properties":{"query":{"type":"string","maxLength":1000,"description":"Words for what you want to do, or a tool's name."},`+
				`"site":{"type":"string","description":"Only this site."}}}`),
		describe,
	}, {
		declare("aura_read", http.MethodGet,
			"Run a read-only tool by name, even one that is not listed. Use pointer and skip to read past a result that was cut.",
			`{"type":"object","properties":{`+toolAndArguments+`,`+
				`"pointer":{"type":"string","description":"JSON Pointer to the part of the reply's data to return, such as /items."},`+
				`"skip":{"type":"integer","minimum":0,"description":"How many items or characters of that part to pass over."}},"required":["tool"]}`),
		forward(viaRead),
	}}
	if mode == ToolsAll {
		return builtins
	}
	return append(builtins, &builtin{
		declare("aura_call", http.MethodPost,
			"Run any tool by name, even one that is not listed. It may change or delete data; for a read, use aura_read.",
			`{"type":"object","properties":{`+toolAndArguments+`},"required":["tool"]}`),
		forward(viaCall),
	})
}

// bind returns the way to run a call that names the built-in tool.
func (t *builtin) bind(c *call) func(context.Context) *toolgen.Result {
	return func(ctx context.Context) *toolgen.Result {
		input, err := t.Check(c.arguments)
		if err != nil {
			return c.conclude(ctx, time.Now(), nil, err)
		}
		arguments, _ := jsondoc.Parse(input.Arguments)
		c.note = input.Note
		return t.run(ctx, c, jsondoc.AsObject(arguments))
	}
}

// forward turns the call into one of the tool that its arguments name.
func forward(via route) func(context.Context, *call, *jsondoc.Object) *toolgen.Result {
	return func(ctx context.Context, c *call, arguments *jsondoc.Object) *toolgen.Result {
		number, _ := arguments.Get("skip").(json.Number)
		skip, _ := number.Float64()
		c.via, c.name, c.arguments = via, arguments.Text("tool"), jsondoc.Marshal(arguments.Get("arguments"))
		c.window = toolgen.Window{Pointer: arguments.Text("pointer"), Skip: int(min(skip, math.MaxInt32))}
		return c.run(ctx)
	}
}
