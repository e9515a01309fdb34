package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/install"
	"github.com/aura-mcp/aura-mcp/internal/app/userfile"
)

func (a *app) installCommand() *cobra.Command {
	var printOnly, remove bool
	command := &cobra.Command{
		Use:   "install HOST",
		Short: "Connect an assistant to the sites in the config",
		Long: "Add one entry, " + install.EntryName + `, to an assistant's MCP servers. The rest of its settings
stay as they are, and the old file is kept beside it as *.bak.

HOST is one of: ` + strings.Join(install.Names(), ", ") + ".",
		Example: `  aura-mcp install claude-desktop
  aura-mcp install vscode --print
  aura-mcp install cursor --remove`,
		Args:      needs(1, 1),
		ValidArgs: install.Names(),
		RunE: func(command *cobra.Command, args []string) error {
			host, err := install.Named(args[0])
			switch {
			case err != nil:
				return usageError{err}
			case printOnly && remove:
				return usagef("give --print or --remove, not both")
			case remove:
				return a.writeEntry(command.Context(), host, nil)
			}
			entry, err := a.entry(host)
			switch {
			case err != nil:
				return err
			case printOnly:
				return a.printEntry(host, entry)
			}
			return a.install(command.Context(), host, entry)
		},
	}
	command.Flags().BoolVar(&printOnly, "print", false, "print the entry, and change nothing")
	command.Flags().BoolVar(&remove, "remove", false, "take the entry out")
	return command
}

// entry has absolute paths, since a host starts the bridge anywhere, with few variables.
func (a *app) entry(host install.Host) (*install.Entry, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	home, err := a.home()
	entry := &install.Entry{Command: self, Args: []string{"serve", "--home", home}}
	path, _ := a.configPath()
	if a.configFlag != "" {
		entry.Args = append(entry.Args, "--config", absolute(path))
	}
	// The flag would override a config that asks for search, which suits every host.
	if c, _ := config.LoadSite(path, ""); !host.Follows && (c == nil || c.Tools != bridge.ToolsSearch) {
		entry.Args = append(entry.Args, "--tools", "all")
	}
	return entry, err
}

func (a *app) printEntry(host install.Host, entry *install.Entry) error {
	if commands := host.Commands(entry); commands != nil {
		a.out.printf("%s\n", shellLine(commands[len(commands)-1]))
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

func (a *app) install(ctx context.Context, host install.Host, entry *install.Entry) error {
	if strings.Contains(entry.Command, string(os.PathSeparator)+"go-build") {
		return errors.New("this binary is a temporary one from `go run`; first run `go install ./cmd/aura-mcp`")
	}
	path, sites, err := a.checkConfig()
	if err != nil {
		return err
	}
	if err := a.writeEntry(ctx, host, entry); err != nil {
		return err
	}
	// With no config the bridge would refuse to start; with an empty one it waits for sites.
	if _, err := os.Stat(path); err != nil {
		if _, err := userfile.Edit(path, "", func([]byte) ([]byte, error) { return []byte("sites:\n"), nil }); err != nil {
			return err
		}
	}
	if names := config.Variables(path); names != nil {
		a.out.printf("The config reads %s. Hosts pass on few variables, so set those in the entry's env.\n", strings.Join(names, ", "))
	}
	if len(sites) == 0 {
		a.out.printf("Next: add a site with `%s`. %s\n", a.commandLine("add", "URL"), host.Next)
	} else {
		a.out.printf("Next: %s\n", host.Next)
	}
	return nil
}

// writeEntry sets the entry or, if it is nil, removes it.
func (a *app) writeEntry(ctx context.Context, host install.Host, entry *install.Entry) error {
	done, needless := "Wrote the entry %s in %s", "The entry %s in %s is up to date"
	if entry == nil {
		done, needless = "Removed the entry %s from %s", "There is no entry %s in %s"
	}
	where, change := host.Name, install.Change{Made: true}
	var err error
	if commands := host.Commands(entry); commands != nil {
		err = runCommands(ctx, commands)
	} else if where, err = host.Path(); err == nil {
		change, err = host.Write(where, entry)
	}
	if err != nil {
		return err
	}
	if !change.Made {
		done = needless
	}
	a.out.printf(done+".\n", install.EntryName, where)
	if change.Replaced != "" {
		a.out.printf("It was another program's entry. The file as it was is kept as %s.\n", change.Replaced)
	} else if change.Dropped != nil {
		a.out.printf("It no longer has these arguments: %s\n", shellLine(change.Dropped))
	}
	if entry == nil && change.Made {
		a.out.printf("Next: restart the assistant. Your sites and sign-ins are kept.\n")
	}
	return nil
}

func runCommands(ctx context.Context, commands [][]string) (err error) {
	var output []byte
	var last []string
	for _, last = range commands {
		output, err = exec.CommandContext(ctx, last[0], last[1:]...).CombinedOutput()
	}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%s is not on the PATH; where it is, run:\n  %s", last[0], shellLine(last))
	case err != nil:
		return fmt.Errorf("`%s` failed: %w\n%s", shellLine(last), err, output)
	}
	return nil
}
