package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

type callFlags struct {
	dryRun, yes bool
	output      string
}

func (a *app) callCommand() *cobra.Command {
	var flags callFlags
	command := &cobra.Command{
		Use:   "call SITE CAPABILITY [JSON | NAME=VALUE...]",
		Short: "Run one capability, with no model",
		Long: `Run one capability, and print the result that a model would get.

A VALUE is text, unless the schema wants a number, a boolean, a list or an object.
A repeated NAME makes a list, and a.b=c nests. For JSON, - reads standard input.`,
		Example: `  aura-mcp call blog list_posts limit=5
  aura-mcp call blog create_post '{"title": "Hello", "content": "…"}'
  aura-mcp call blog delete_post id=3 --dry-run`,
		Args:              needs(2, math.MaxInt),
		ValidArgsFunction: a.completeSite,
		RunE: func(command *cobra.Command, args []string) error {
			return a.withSite(args[0], func(b *bridge.Bridge) error {
				return a.call(command.Context(), b, args[1], args[2:], flags)
			})
		},
	}
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "print the request, and send nothing")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "give consent without being asked")
	command.Flags().StringVarP(&flags.output, "output", "o", "", "save the reply's body to `FILE`")
	return command
}

func (a *app) call(ctx context.Context, b *bridge.Bridge, capability string, words []string, flags callFlags) error {
	arguments, err := readArguments(words, func() *jsondoc.Object { return schemaOf(ctx, b, capability) })
	if err != nil {
		return err
	}
	request := bridge.Call{Capability: capability, Arguments: arguments}
	if flags.dryRun {
		shown, err := b.Preview(ctx, request)
		if err == nil {
			a.out.printf("%s\n", shown)
		}
		return err
	}
	if flags.yes || isTerminal(os.Stdin) {
		request.Confirm = func(question string) bool { return flags.yes || a.confirm(ctx, question) }
	}
	result := b.Call(ctx, request)
	if result.Media != nil && flags.output == "" {
		result.AddNote(fmt.Sprintf("The body is %d bytes of %s; --output saves it.", len(result.Media), result.MediaType))
	}
	a.out.json(result.JSON())
	if result.Failure == nil && flags.output != "" {
		body := result.Media
		if body == nil {
			body = []byte(jsondoc.Raw(result.Data).Text())
		}
		if err := os.WriteFile(flags.output, body, 0o600); err != nil {
			return err
		}
	}
	switch {
	case result.Failure == nil:
		return nil
	case result.Failure.Code == toolgen.ConsentNeeded:
		return fmt.Errorf("%s needs consent: see the request with --dry-run, and allow it with --yes", capability)
	}
	return errReported
}

func (a *app) confirm(ctx context.Context, question string) bool {
	a.aside.printf("%s\n\n", question)
	answer, _ := a.prompter().ask(ctx, "Send it? [y/N]", false)
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

// schemaOf returns a capability's input schema, or nil, in which case the call will say why.
func schemaOf(ctx context.Context, b *bridge.Bridge, capability string) *jsondoc.Object {
	if info, err := b.Inspect(ctx, ""); err == nil {
		for _, t := range info.Tools {
			if t.ID == capability || t.Tool.Name == capability {
				schema, _ := jsondoc.Parse(t.Tool.RawInputSchema)
				return jsondoc.AsObject(schema)
			}
		}
	}
	return nil
}

func readArguments(words []string, schema func() *jsondoc.Object) (json.RawMessage, error) {
	switch {
	case len(words) == 0:
		return nil, nil
	case len(words) == 1 && words[0] == "-":
		return io.ReadAll(io.LimitReader(os.Stdin, toolgen.MaxArgumentBytes+1))
	case len(words) == 1 && strings.HasPrefix(strings.TrimSpace(words[0]), "{"):
		if _, err := jsondoc.Parse([]byte(words[0])); err != nil {
			return nil, usagef("the arguments are broken JSON: %w", err)
		}
		return json.RawMessage(words[0]), nil
	}
	for i, word := range words {
		if strings.Index(word, "=") < 1 {
			return nil, usagef("argument %d is neither NAME=VALUE nor a lone JSON object", i+1)
		}
	}
	arguments, root := new(jsondoc.Object), schema()
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		setArgument(arguments, root, name, value)
	}
	return jsondoc.Marshal(arguments), nil
}

func setArgument(object, schema *jsondoc.Object, name, value string) {
	properties := schema.Object("properties")
	if head, rest, dotted := strings.Cut(name, "."); dotted && !properties.Has(name) {
		if object.Object(head) == nil {
			object.Set(head, new(jsondoc.Object))
		}
		setArgument(object.Object(head), properties.Object(head), rest, value)
		return
	}
	switch earlier := object.Get(name).(type) {
	case []any:
		object.Set(name, append(earlier, value))
	case string:
		object.Set(name, []any{earlier, value})
	default:
		if properties.Object(name).Has("items") && !strings.HasPrefix(value, "[") {
			object.Set(name, []any{value})
		} else {
			object.Set(name, value)
		}
	}
}
