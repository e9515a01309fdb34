// Command aura-mcp lets any MCP assistant use websites: by their AURA manifest, their API or their pages.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// usageError is a mistake on the command line or in the config, as opposed to work that failed.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported is a failure that the command has already explained.
var errReported = errors.New("failed")

// errTokenValue answers --token=VALUE and --token VALUE, and does not repeat the secret.
var errTokenValue = errors.New("--token takes no value, so that the token stays out of your shell's history; it asks for one, " +
	"or reads it from standard input")

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	a := &app{out: newPrinter(os.Stdout), aside: newPrinter(os.Stderr)}
	command, err := a.rootCommand().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		a.aside.printf("%s %s\n", a.aside.paint(red, "aura-mcp:"), text.Clean(err.Error(), math.MaxInt))
	}
	if !a.started { // cobra refused the command line
		a.aside.printf("See `%s --help`.\n", command.CommandPath())
		return exitUsage
	}
	if _, usage := errors.AsType[usageError](err); usage {
		return exitUsage
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "aura-mcp",
		Short: "Let any MCP assistant use websites, through AURA, OpenAPI, GraphQL or their pages",
		Example: `  aura-mcp demo                               see it work, with no outside site
  aura-mcp add https://git.example --token    add a site, and then
  aura-mcp install claude-desktop             connect an assistant to that site`,
		Version:          version(),
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.configFlag, "config", "", "the config `FILE` (default: config.yaml in the home)")
	flags.StringVar(&a.homeFlag, "home", "",
		"the `DIR` for sessions, the audit log and the config (default: $AURA_MCP_HOME, or ~/.aura-mcp)")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "say more")
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && invalid.GetFlag().Name == "token" {
			return errTokenValue
		}
		return err
	})
	cobra.EnableCommandSorting = false
	root.AddCommand(a.serveCommand(), a.demoCommand(), a.addCommand(), a.learnCommand(), a.installCommand(), a.loginCommand(),
		a.logoutCommand(),
		a.inspectCommand(), a.callCommand(), a.importCommand(), a.validateCommand(), a.versionCommand())
	return root
}

// needs checks the number of arguments, and shows the usage line if it is wrong.
func needs(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) > most && command.Flags().Changed("token") {
			return fmt.Errorf("usage: %s\n%w", command.UseLine(), errTokenValue)
		}
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", command.UseLine())
		}
		return nil
	}
}
