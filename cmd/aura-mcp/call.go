package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/callargs"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

type callFlags struct {
	dryRun, yes bool
	output      string
	where       []string
	view        bridge.Call // the flags that go into the call as they are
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
  aura-mcp call blog delete_post id=3 --dry-run
  aura-mcp call git issues --pages 5 --where user.login=ann --fields number,title
  aura-mcp call git archive ref=main --output main.zip`,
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
	command.Flags().StringVarP(&flags.output, "output", "o", "", "save the reply's body to `FILE`, byte for byte")
	command.Flags().IntVar(&flags.view.Pages, "pages", 1, "follow the next links, and join up to `N` pages")
	command.Flags().StringVar(&flags.view.Pointer, "pointer", "", "keep only the part at this JSON `POINTER`")
	command.Flags().StringArrayVar(&flags.where, "where", nil, "keep only the items that have `PATH=VALUE`; or give a JSON object")
	command.Flags().StringSliceVar(&flags.view.Fields, "fields", nil, "keep only these dotted `PATHS`, separated by commas")
	command.Flags().BoolVar(&flags.view.Markdown, "markdown", false, "turn an HTML page into Markdown")
	return command
}

func (a *app) call(ctx context.Context, b *bridge.Bridge, capability string, words []string, flags callFlags) error {
	arguments, err := callargs.Arguments(words, os.Stdin, func() *jsondoc.Object { return schemaOf(ctx, b, capability) })
	if err != nil {
		return usageError{err}
	}
	request := flags.view
	request.Capability = capability
	request.Arguments = arguments
	request.Where, err = callargs.Where(flags.where)
	if err != nil {
		return usageError{err}
	}
	if flags.dryRun {
		shown, err := b.Preview(ctx, request)
		if err == nil {
			a.out.printf("%s\n", shown)
		}
		return err
	}
	result, err := a.send(ctx, b, request, flags)
	if err != nil {
		return fmt.Errorf("--output %s: %w", flags.output, err)
	}
	tooLarge := result.Failure != nil && result.Failure.Code == toolgen.TooLarge && result.Status/100 == 2
	if flags.output == "" && (result.Media != nil || tooLarge) {
		result.AddNote("--output saves the body.")
	}
	a.out.json(result.JSON())
	switch {
	case result.Failure == nil:
		return nil
	case result.Failure.Code == toolgen.Declined && !isTerminal(os.Stdin):
		return errors.New("this request was declined in the last ten minutes; to send it all the same, add --yes")
	case result.Failure.Code == toolgen.ConsentNeeded:
		return fmt.Errorf("%s needs consent: see the request with --dry-run, and allow it with --yes", capability)
	}
	return errReported
}

// send makes the call, with a progress bar on a terminal. An error is about --output.
func (a *app) send(ctx context.Context, b *bridge.Bridge, request bridge.Call, flags callFlags) (*toolgen.Result, error) {
	line := &bar{to: a.aside.file}
	defer line.clear()
	if a.aside.terminal {
		ctx = progress.With(ctx, line.show)
	}
	if flags.yes || isTerminal(os.Stdin) {
		request.Confirm = func(question string) bool {
			line.clear()
			return flags.yes || a.confirm(ctx, question)
		}
	}
	if flags.output == "" {
		return b.Call(ctx, request), nil
	}
	out, err := openOutput(flags.output, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.close()
	request.Output = out
	result := b.Call(ctx, request)
	if result.Failure != nil {
		result.File = nil
		return result, nil
	}
	result.File.Path = flags.output
	return result, out.keep()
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
			if t.ID == capability || t.Tool.Name == capability || t.Tool.Name == info.Name+"_"+capability {
				return jsondoc.ParseObject(t.Tool.RawInputSchema)
			}
		}
	}
	return nil
}
