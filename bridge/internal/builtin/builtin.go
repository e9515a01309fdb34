// Package builtin holds the bridge's own tools: aura_describe, aura_read and aura_call.
package builtin

import (
	"context"
	"encoding/json"
	"math"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/call"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const toolAndArguments = `"tool":{"type":"string","description":"The tool's name, as aura_describe gives it."},` +
	`"arguments":{"type":"object","additionalProperties":true,"description":"That tool's arguments."}`

// Tools runs the built-in tools.
type Tools struct {
	runner *call.Runner
	byName map[string]tool
}

// tool is declared as a capability, so that its arguments are mended and checked like any other's.
type tool struct {
	*toolgen.Tool
	run handler
}

type handler func(ctx context.Context, request call.Request, arguments *jsondoc.Object) *toolgen.Result

// New declares the tools.
func New(runner *call.Runner) *Tools {
	b := &Tools{runner: runner, byName: map[string]tool{}}
	b.declare("aura_describe", http.MethodGet, b.describe,
		"With no query: each site's health, sign-in and tool names, available or not. "+
			"With a query: the best matching tools, with their input schemas.",
		`{"type":"object","properties":{`+
			`"query":{"type":"string","maxLength":1000,"description":"Words for what you want to do, or a tool's name."},`+
			`"site":{"type":"string","description":"Only this site."}}}`)
	b.declare("aura_read", http.MethodGet, b.read,
		"Run a read-only tool by name, even one that is not listed. Use pointer and skip to read past a result that was cut.",
		`{"type":"object","properties":{`+toolAndArguments+`,`+
			`"pointer":{"type":"string","description":"JSON Pointer to the part of the reply's data to return, such as /items."},`+
			`"skip":{"type":"integer","minimum":0,"description":"How many items or characters of that part to pass over."}},`+
			`"required":["tool"]}`)
	if runner.Lists.Mode != site.ToolsAll {
		b.declare("aura_call", http.MethodPost, b.forward,
			"Run any tool by name, even one that is not listed. It may change or delete data; for a read, use aura_read.",
			`{"type":"object","properties":{`+toolAndArguments+`},"required":["tool"]}`)
	}
	return b
}

func (b *Tools) declare(name, method string, run handler, description, parameters string) {
	capability := &aura.Capability{ID: name, Method: method, Description: description, Parameters: json.RawMessage(parameters)}
	b.byName[name] = tool{toolgen.New(capability, toolgen.Options{Name: name, NeedsConsent: method != http.MethodGet}), run}
}

// Definitions returns the tools as they are listed, in no order.
func (b *Tools) Definitions() (tools []mcp.Tool) {
	for _, t := range b.byName {
		tools = append(tools, t.Definition())
	}
	return tools
}

// Run runs the built-in tool that a request names, or else passes the request to the runner.
func (b *Tools) Run(ctx context.Context, request call.Request) *toolgen.Result {
	t, ok := b.byName[request.Name]
	if !ok {
		return b.runner.Run(ctx, request)
	}
	input, err := t.Check(request.Arguments)
	if err != nil {
		return b.runner.Refuse(ctx, request, err)
	}
	arguments, _ := jsondoc.Parse(input.Arguments)
	request.Note = input.Note
	return t.run(ctx, request, jsondoc.AsObject(arguments))
}

// read is the tool aura_read.
func (b *Tools) read(ctx context.Context, request call.Request, arguments *jsondoc.Object) *toolgen.Result {
	number, _ := arguments.Get("skip").(json.Number)
	skip, _ := number.Float64()
	request.ReadOnly, request.Window = true, toolgen.Window{Pointer: arguments.Text("pointer"), Skip: int(min(skip, math.MaxInt32))}
	return b.forward(ctx, request, arguments)
}

// forward is the tool aura_call. The host's prompt was for that tool, and not for the one that it names.
func (b *Tools) forward(ctx context.Context, request call.Request, arguments *jsondoc.Object) *toolgen.Result {
	request.Name, request.Arguments = arguments.Text("tool"), jsondoc.Marshal(arguments.Get("arguments"))
	request.Consent.HostPrompts = false
	return b.runner.Run(ctx, request)
}
