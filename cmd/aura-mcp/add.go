package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/install"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

func (a *app) addCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   "add URL",
		Short: "Check a site, and add it to the config",
		Example: `  aura-mcp add blog.example
  aura-mcp add http://localhost:3000 --name dev`,
		Args:              needs(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, args []string) error { return a.add(command.Context(), args[0], name) },
	}
	command.Flags().StringVar(&name, "name", "", "the `NAME` that starts its tools' names (default: from its host)")
	return command
}

func (a *app) add(ctx context.Context, url, givenName string) error {
	address, err := upstream.ParseURL(url)
	if err != nil {
		return usageError{err}
	}
	name := cmp.Or(givenName, upstream.Name(address))
	if err := config.CheckName(name); err != nil {
		return usageError{err}
	}
	path, known, err := a.checkConfig()
	if err != nil {
		return err
	}
	check := &config.Config{Sites: []bridge.Site{{Name: name, URL: url}}, Audit: "off"}
	return a.withBridge(check, func(b *bridge.Bridge) error {
		info, err := b.Inspect(ctx, "")
		switch {
		case err != nil:
			return fmt.Errorf("nothing was added: %w", err)
		case info.Stale:
			return fmt.Errorf("nothing was added: %s", info.Trouble)
		}
		for _, other := range slices.Sorted(maps.Keys(known)) {
			if sameURL(known[other], info.URL) && (other == name || givenName == "") {
				a.out.printf("%s is already in %s, as %s.\n", info.URL, path, other)
				a.printNextSteps(other, info)
				return nil
			}
		}
		if _, taken := known[name]; taken {
			return fmt.Errorf("%s already has another site named %s; choose a name with --name", path, name)
		}
		if err := a.addLocked(path, name, info.URL); err != nil {
			return err
		}
		a.out.printf("Added %s (%s, %s) to %s.\n", a.out.paint(bold, name), info.URL, plural(len(info.Tools), "tool", "tools"), path)
		a.printNextSteps(name, info)
		return nil
	})
}

// addLocked keeps commands that run side by side from writing over each other's site.
func (a *app) addLocked(path, name, url string) error {
	home, err := a.home()
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(home, "config.lock"))
	if err := cmp.Or(os.MkdirAll(home, 0o700), lock.Lock()); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	return config.Add(path, name, url)
}

func (a *app) printNextSteps(name string, info *bridge.SiteInfo) {
	if info.Trouble != "" {
		a.out.printf("%s %s.\n", a.out.paint(yellow, "But"), info.Trouble)
	}
	a.out.printf("\nNext:\n")
	if info.SignIn != nil {
		a.out.printf("  %s\n      to sign in, if you have an account there\n", a.commandLine("login", name))
	} else if info.AuthHint == "bearer" {
		a.out.printf("  %s\n      to sign in, if you have a token\n", a.commandLine("login", name, "--token"))
	}
	a.out.printf("  %s\n      once for each assistant: %s\n", a.commandLine("install", "HOST"), strings.Join(install.Names(), ", "))
}
