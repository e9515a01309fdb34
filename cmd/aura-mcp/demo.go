package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/demo"
	"github.com/aura-mcp/aura-mcp/internal/base/webserver"
)

func (a *app) demoCommand() *cobra.Command {
	var listen string
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch an MCP client use a built-in blog through the bridge",
		Example: `  aura-mcp demo                            the tour
  aura-mcp demo --listen 127.0.0.1:3000    just the blog, to try the other commands on`,
		Args:              needs(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			if listen != "" {
				return a.serveDemo(command.Context(), listen)
			}
			return a.tour(command.Context())
		},
	}
	command.Flags().StringVar(&listen, "listen", "", "run just the blog, on `ADDR`")
	return command
}

func (a *app) tour(ctx context.Context) error {
	log := a.logger(slog.LevelWarn)
	url, err := webserver.Start(ctx, "127.0.0.1:0", demo.NewSite(), log)
	if err != nil {
		return err
	}
	b, err := bridge.New(bridge.Options{Sites: []bridge.Site{{URL: url}}, Logger: log, Version: version()})
	if err != nil {
		return err
	}
	defer b.Close()
	a.out.printf("A demo blog is running, with its manifest at %s%s.\nAn MCP client now uses it through the bridge.\n",
		url, aura.WellKnownPath)
	if err := demo.Tour(ctx, b, os.Stdout); err != nil {
		return err
	}
	a.out.printf("\nNext, for a site of your own: `aura-mcp add URL`, then `aura-mcp install HOST`.\n")
	return nil
}

func (a *app) serveDemo(ctx context.Context, listen string) error {
	address, err := listenAddress(listen)
	if err != nil {
		return err
	}
	url, err := webserver.Start(ctx, address, demo.NewSite(), a.logger(slog.LevelWarn))
	if err != nil {
		return err
	}
	a.out.printf("The demo blog is at %s. Its account is %s, with %s.\nNext, in another terminal: `aura-mcp add %s --name blog`. "+
		"Ctrl-C stops it.\n", url, demo.Email, demo.Password, url)
	<-ctx.Done()
	return nil
}
