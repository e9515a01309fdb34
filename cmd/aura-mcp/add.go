package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/internal/app/addsite"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

type addFlags struct {
	name, manifest string
	token          bool
}

func (a *app) addCommand() *cobra.Command {
	var flags addFlags
	command := &cobra.Command{
		Use:   "add URL",
		Short: "Find what a site can do, and add it to the config",
		Long: `Add a site to the config. It needs an AURA manifest or an OpenAPI document, which
is looked for in the usual places on the site. URL may also be the document's own.`,
		Example: `  aura-mcp add https://git.example --token
  aura-mcp add http://localhost:3000 --name dev
  aura-mcp add https://api.example --manifest ./openapi.yaml`,
		Args:              needs(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, args []string) error { return a.add(command.Context(), args[0], flags) },
	}
	command.Flags().StringVar(&flags.name, "name", "", "the `NAME` that starts its tools' names (default: from its host)")
	command.Flags().StringVar(&flags.manifest, "manifest", "", "the `FILE` or URL of its AURA manifest or OpenAPI document")
	command.Flags().BoolVar(&flags.token, "token", false, "read a token from the terminal or standard input, and sign in with it")
	return command
}

func (a *app) add(ctx context.Context, url string, flags addFlags) error {
	request, err := addsite.NewRequest(url, flags.name, flags.manifest)
	if err != nil {
		return usageError{err}
	}
	path, _, err := a.checkConfig()
	if err != nil {
		return err
	}
	home, err := a.home()
	if err != nil {
		return err
	}
	if flags.token {
		request.Token, err = a.askToken(ctx, weburl.Origin(request.Site))
		if err != nil {
			return err
		}
	}
	adder := addsite.Adder{
		Home: home, ConfigPath: path, UserAgent: userAgent(), Log: a.notices(), LoadConfig: a.loadConfig, WithBridge: a.withBridge,
	}
	report, err := adder.Add(ctx, request)
	if report.Existed {
		a.printExisting(report)
	}
	if err != nil {
		return err
	}
	if !report.Existed {
		a.printAdded(report)
	}
	a.printNextSteps(report)
	return nil
}
