package main

import (
	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
)

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "logout SITE",
		Short:             "Sign out of a site, and forget the session",
		Example:           "  aura-mcp logout blog",
		Args:              needs(1, 1),
		ValidArgsFunction: a.completeSite,
		RunE: func(command *cobra.Command, args []string) error {
			return a.withSite(args[0], func(b *bridge.Bridge) error {
				if err := b.SignOut(command.Context(), ""); err != nil {
					return err
				}
				a.out.printf("Signed out. To sign in again: `%s`.\n", a.commandLine("login", args[0]))
				return nil
			})
		},
	}
}
