// Package builtin holds the bridge's own tools: aura_describe, aura_read and aura_call.
package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/call"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/bridge/internal/toollist"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/shape"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

var (
	toolAndArguments = `"tool":{"type":"string","description":"The tool's name, as aura_describe gives it."},` +
		`"arguments":{"type":"object","additionalProperties":true,"description":"That tool's arguments."},` +
		`"each":{"type":"array","items":{"type":"object","additionalProperties":true},` +
		`"minItems":1,"maxItems":` + strconv.Itoa(call.MaxEach) + `,` +
		`"description":"Run the tool once for each of these, laid over arguments, such as [{\"id\":1},{\"id\":2}]."}`
	fields = `"fields":{"type":"array","items":{"type":"string"},"maxItems":100,` +
		`"description":"Keep only these dotted paths, through any arrays, such as [\"title\",\"user.login\"]."}`
)

// Options connects the tools to the rest of the bridge.
type Options struct {
	Sites          *site.Registry
	Users          *account.Users
	Lists          *toollist.Lists
	Runner         *call.Runner
	MaxResultChars int
}

// Tools runs the built-in tools.
type Tools struct {
	Options
	byName map[string]tool
}

// tool is declared as a capability, so that its arguments are mended and checked like any other's.
type tool struct {
	*toolgen.Tool
	run handler
}

type handler func(ctx context.Context, request call.Request, arguments *jsondoc.Object) *toolgen.Result

// New declares the tools.
func New(opts Options) *Tools {
	b := &Tools{Options: opts, byName: map[string]tool{}}
	b.declare("aura_describe", http.MethodGet, b.describe,
		"With no query: each site's health, sign-in and tool names, available or not. "+
			"With a query: the best matching tools, with their input schemas.",
		`{"type":"object","properties":{`+
			`"query":{"type":"string","maxLength":1000,"description":"Words for what you want to do, or a tool's name."},`+
			`"site":{"type":"string","description":"Only this site."},`+
			`"sign_in":{"type":"boolean","description":"Give the site's sign_in_url even if signed in."}}}`)
	b.declare("aura_read", http.MethodGet, b.read,
		"Run a read-only tool by name, even one that is not listed. It can also read several pages, "+
			"return only the items and fields that you need, and read past a result that was cut.",
		`{"type":"object","properties":{`+toolAndArguments+`,`+
			fmt.Sprintf(`"pages":{"type":"integer","minimum":1,"maximum":%d,`+
				`"description":"Follow the site's next links for up to this many pages (%[1]d at most), and join the lists."},`,
				call.MaxPages)+
			`"pointer":{"type":"string","description":"JSON Pointer to the part of the reply's data to return, such as /items."},`+
			`"where":{"type":"object","additionalProperties":true,"maxProperties":20,`+
			`"description":"Keep the list's items whose fields equal these, such as {\"user.login\":\"ann\"}."},`+
			`"skip":{"type":"integer","minimum":0,"description":"How many items or characters of that part to pass over."},`+fields+`,`+
			`"markdown":{"type":"boolean","description":"Return an HTML page as Markdown: its headings, text, tables and links."}},`+
			`"required":["tool"]}`)
	b.declare("aura_call", http.MethodPost, b.forward,
		"Run any tool by name, even one that is not listed. It may change or delete data; for a read, use aura_read. "+
			"With each, the user is asked once for all the calls, which stop at the first failure.",
		`{"type":"object","properties":{`+toolAndArguments+`,`+fields+`},"required":["tool"]}`)
	return b
}

func (b *Tools) declare(name, method string, run handler, description, parameters string) {
	capability := &aura.Capability{ID: name, Method: method, Description: description, Parameters: json.RawMessage(parameters)}
	b.byName[name] = tool{toolgen.New(capability, toolgen.Options{Name: name, NeedsConsent: method != http.MethodGet}), run}
}

// Definitions returns the tools as they are listed, in no order.
func (b *Tools) Definitions() (tools []mcp.Tool) {
	for name, t := range b.byName {
		if b.offers(name) {
			tools = append(tools, t.Definition())
		}
	}
	return tools
}

// offers leaves out aura_call while every tool is listed. A reload of the config can change that.
func (b *Tools) offers(name string) bool { return name != "aura_call" || !b.Lists.ListsAll() }

// Run runs the built-in tool that a request names, or else passes the request to the runner.
func (b *Tools) Run(ctx context.Context, request call.Request) *toolgen.Result {
	request.Window.MaxChars = b.MaxResultChars
	t, ok := b.byName[request.Name]
	if !ok || !b.offers(request.Name) {
		return b.Runner.Run(ctx, request)
	}
	var input toolgen.Input
	err := b.Users.InTurn(ctx, len(request.Arguments), func() (err error) {
		input, err = t.Check(request.Arguments)
		return err
	})
	if err != nil {
		return b.Runner.Refuse(ctx, request, err)
	}
	request.Note = input.Note
	return t.run(ctx, request, topLevel(jsondoc.Raw(input.Arguments)))
}

// topLevel parses the members but for objects and each. Those may be megabytes, and are passed on as they are.
func topLevel(arguments jsondoc.Raw) *jsondoc.Object {
	object := new(jsondoc.Object)
	for name, raw := range arguments.Elements() {
		var value any = raw
		if raw[0] != '{' && name.Text() != "each" {
			value, _ = jsondoc.Parse(raw)
		}
		object.Set(name.Text(), value)
	}
	return object
}

// read is the tool aura_read.
func (b *Tools) read(ctx context.Context, request call.Request, arguments *jsondoc.Object) *toolgen.Result {
	count := func(name string) int {
		number, _ := arguments.Get(name).(json.Number)
		n, _ := number.Float64()
		return int(min(n, math.MaxInt32))
	}
	where, _ := arguments.Get("where").(jsondoc.Raw)
	request.ReadOnly = true
	request.Pages = count("pages")
	request.Window.Pointer = arguments.Text("pointer")
	request.Window.Skip = count("skip")
	request.View = shape.View{Where: json.RawMessage(where), Markdown: arguments.Get("markdown") == true}
	return b.forward(ctx, request, arguments)
}

// forward is the tool aura_call. The host's prompt was for that tool, and not for the one that it names.
func (b *Tools) forward(ctx context.Context, request call.Request, arguments *jsondoc.Object) *toolgen.Result {
	request.Name = arguments.Text("tool")
	request.Arguments = jsondoc.Marshal(arguments.Get("arguments"))
	each, _ := arguments.Get("each").(jsondoc.Raw)
	for _, set := range each.Elements() {
		request.Each = append(request.Each, set)
	}
	request.View.Fields = arguments.Texts("fields")
	request.Consent.HostPrompts = false
	return b.Runner.Run(ctx, request)
}
