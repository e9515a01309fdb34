package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/install"
	"github.com/aura-mcp/aura-mcp/internal/app/userfile"
	"github.com/aura-mcp/aura-mcp/internal/base/shell"
)

type installFlags struct {
	print, remove    bool
	url, keyVariable string
}

func (a *app) installCommand() *cobra.Command {
	var flags installFlags
	command := &cobra.Command{
		Use:   "install HOST",
		Short: "Connect an assistant to the sites in the config",
		Long: "Add one entry, " + install.EntryName + `, to an assistant's MCP servers. The rest of its settings
stay as they are, and the old file is kept beside it as *.bak.

HOST is one of: ` + strings.Join(install.Names(), ", ") + ".",
		Example: `  aura-mcp install claude-desktop
  aura-mcp install vscode --print
  aura-mcp install codex --url https://mcp.example/mcp --key-env AURA_MCP_KEY
  aura-mcp install cursor --remove`,
		Args:      needs(1, 1),
		ValidArgs: install.Names(),
		RunE:      func(command *cobra.Command, args []string) error { return a.install(command.Context(), args[0], flags) },
	}
	command.Flags().BoolVar(&flags.print, "print", false, "print the entry, and change nothing")
	command.Flags().BoolVar(&flags.remove, "remove", false, "take the entry out")
	command.Flags().StringVar(&flags.url, "url", "", "use the hosted bridge at `URL`, and start none")
	command.Flags().StringVar(&flags.keyVariable, "key-env", "",
		"with --url, the `NAME` of the environment variable that will hold your API key")
	return command
}

func (a *app) install(ctx context.Context, name string, flags installFlags) error {
	host, err := install.Named(name)
	switch {
	case err != nil:
		return usageError{err}
	case flags.remove && flags != installFlags{remove: true}:
		return usagef("--remove takes no --print, --url or --key-env")
	case flags.remove:
		_, err := a.writeEntry(ctx, host, nil)
		return err
	}
	var entry install.Entry
	if flags.url != "" || flags.keyVariable != "" {
		entry, err = host.HostedEntry(flags.url, flags.keyVariable)
		if err != nil {
			return usageError{err}
		}
	} else {
		entry, err = a.localEntry(host)
	}
	switch {
	case err != nil:
		return err
	case flags.print:
		return a.printEntry(host, entry)
	case entry.URL != "":
		return a.installHosted(ctx, host, entry)
	}
	return a.installLocal(ctx, host, entry)
}

func (a *app) localEntry(host install.Host) (install.Entry, error) {
	home, err := a.home()
	if err != nil {
		return install.Entry{}, err
	}
	path, _ := a.configPath()
	c, _ := config.LoadSite(path, "") // installLocal reports a config that is wrong
	return host.LocalEntry(install.Local{Home: home, Config: a.configFlag, Searches: c != nil && c.Tools == bridge.ToolsSearch})
}

func (a *app) printEntry(host install.Host, entry install.Entry) error {
	if command := host.Command(entry); command != nil {
		a.out.printf("%s\n", shell.Line(command))
		a.aside.printf("Next: run that command. %s\n", host.Next)
		return nil
	}
	snippet, err := host.Snippet(entry)
	if err != nil {
		return err
	}
	path, err := host.Path()
	a.out.printf("%s", snippet)
	a.aside.printf("Next: merge that into %s. %s\n", path, host.Next)
	return err
}

func (a *app) installHosted(ctx context.Context, host install.Host, entry install.Entry) error {
	if _, err := a.writeEntry(ctx, host, &entry); err != nil {
		return err
	}
	if entry.KeyVariable == "" {
		a.out.printf("If the bridge takes API keys, and not OAuth, run this again with --key-env.\nNext: %s\n", host.Next)
	} else {
		a.out.printf("Next: set %s to your API key where the assistant starts. %s\n", entry.KeyVariable, host.Next)
	}
	return nil
}

func (a *app) installLocal(ctx context.Context, host install.Host, entry install.Entry) error {
	if strings.Contains(entry.Command, string(os.PathSeparator)+"go-build") {
		return errors.New("this binary is a temporary one from `go run`; first run `go install ./cmd/aura-mcp`")
	}
	path, sites, err := a.checkConfig()
	if err != nil {
		return err
	}
	change, err := a.writeEntry(ctx, host, &entry)
	if err != nil {
		return err
	}
	// With no config the bridge would refuse to start; with an empty one it waits for sites.
	if _, err := os.Stat(path); err != nil {
		if _, err := userfile.Edit(path, "", func([]byte) ([]byte, error) { return []byte("sites:\n"), nil }); err != nil {
			return err
		}
	}
	lacking := slices.DeleteFunc(config.Variables(path), func(name string) bool { return slices.Contains(change.Variables, name) })
	if len(lacking) > 0 {
		a.out.printf("The config reads %s, which the entry lacks. Hosts pass on few variables, so set those in the entry's env.\n",
			strings.Join(lacking, ", "))
	}
	if len(sites) == 0 {
		a.out.printf("Next: add a site with `%s`. %s\n", a.commandLine("add", "URL"), host.Next)
	} else {
		a.out.printf("Next: %s\n", host.Next)
	}
	return nil
}

// writeEntry sets the entry or, if it is nil, removes it, and says what it did.
func (a *app) writeEntry(ctx context.Context, host install.Host, entry *install.Entry) (change install.Change, err error) {
	path, err := host.Path()
	if err != nil {
		return change, err
	}
	change, err = host.Set(ctx, path, entry)
	switch {
	case err != nil:
		return change, err
	case entry == nil && change.Made:
		a.out.printf("Removed the entry %s from %s.\nNext: restart the assistant. Your sites and sign-ins are kept.\n",
			install.EntryName, path)
	case entry == nil:
		a.out.printf("There is no entry %s in %s.\n", install.EntryName, path)
	case change.Made:
		a.out.printf("Wrote the entry %s in %s.\n", install.EntryName, path)
	default:
		a.out.printf("The entry %s in %s is up to date.\n", install.EntryName, path)
	}
	if change.Replaced != "" {
		a.out.printf("It was another server's entry. The file as it was is kept as %s.\n", change.Replaced)
	} else if change.Dropped != nil {
		a.out.printf("It no longer has these arguments: %s\n", shell.Line(change.Dropped))
	}
	return change, nil
}
