package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/internal/app/addsite"
	"github.com/aura-mcp/aura-mcp/internal/base/form"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

type addFlags struct {
	addsite.Flags
	token bool
}

func (a *app) addCommand() *cobra.Command {
	var flags addFlags
	command := &cobra.Command{
		Use:   "add URL",
		Short: "Find what a site can do, and add it to the config",
		Long: `Add a site to the config. An AURA manifest, an OpenAPI document or a GraphQL endpoint
is looked for in the usual places on the site. URL may also be that of one of these.
A few harmless reads then show where the API is, and whether a sign-in works.`,
		Example: `  aura-mcp add https://mail.example --login
  aura-mcp add https://git.example --token
  aura-mcp add https://api.example --name shop --manifest ./openapi.yaml`,
		Args:              needs(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, args []string) error { return a.add(command.Context(), args[0], flags) },
	}
	set := command.Flags()
	set.StringVar(&flags.Name, "name", "", "the `NAME` that starts its tools' names (default: from its host)")
	set.StringVar(&flags.Manifest, "manifest", "", "the `FILE` or URL of its AURA manifest, OpenAPI document or GraphQL schema")
	set.StringVar(&flags.Root, "root", "", "the `FOLDER` under which that file's references may lead (default: its own)")
	set.StringArrayVar(&flags.Allow, "allow", nil, "keep only the capabilities whose id matches a `GLOB`; may be repeated")
	set.BoolVar(&flags.Login, "login", false, "work out how the site signs in, and ask for that; in a pipe each answer is one line")
	set.BoolVar(&flags.Browse, "browse", false, "use the site's pages and forms; with no --manifest, look for no description")
	set.BoolVar(&flags.token, "token", false, "read a token from the terminal or standard input, and sign in with it")
	return command
}

func (a *app) add(ctx context.Context, url string, flags addFlags) error {
	if flags.token && flags.Login {
		return usagef("give --token or --login, not both")
	}
	request, err := addsite.NewRequest(url, flags.Flags)
	if err != nil {
		return usageError{err}
	}
	adder, err := a.adder()
	if err != nil {
		return err
	}
	if flags.token {
		request.Token, err = a.askToken(ctx, weburl.Origin(request.Site))
		if err != nil {
			return err
		}
	}
	report, err := adder.Add(ctx, request)
	if report.Existed {
		a.printExisting(report, adder.ConfigPath)
	}
	if err != nil {
		return interruptedOr(ctx, err)
	}
	if !report.Existed {
		a.printAdded(report, adder.ConfigPath)
	}
	a.printNextSteps(report)
	return nil
}

func (a *app) adder() (addsite.Adder, error) {
	path, _, err := a.checkConfig()
	if err != nil {
		return addsite.Adder{}, err
	}
	home, err := a.home()
	return addsite.Adder{
		Home: home, ConfigPath: path, UserAgent: userAgent(), Log: a.notices(), Person: conversation{a, a.prompter()},
		LoadConfig: a.loadConfig, WithBridge: a.withBridge,
	}, err
}

// conversation is add's side of the terminal. It implements [addsite.Person].
type conversation struct {
	*app
	prompts *prompter
}

func (c conversation) Found(found *source.Found) {
	if found.Endpoint() != "" {
		c.out.printf("Found GraphQL at %s.\n", text.Line(found.Base.String()+found.Endpoint(), 500))
	} else if found.Conversion != nil {
		c.out.printf("Found %s (%s) at %s.\n", text.Line(found.Manifest.Name, 100), found.Conversion.Format,
			text.Line(weburl.WithoutQuery(found.Source), 500))
	}
}

func (c conversation) Offer(ctx context.Context) (bool, error) {
	return c.agrees(ctx, "The site wants a sign-in. Sign in now?")
}

func (c conversation) OfferPages(ctx context.Context) bool {
	yes, err := c.agrees(ctx, "Nothing describes this site. Use its pages and forms, as --browse does?")
	return yes && err == nil
}

// agrees is false if no one can be asked.
func (c conversation) agrees(ctx context.Context, question string) (bool, error) {
	if !isTerminal(os.Stdin) {
		return false, nil
	}
	answer, err := c.prompts.ask(ctx, question+" [Y/n]", false)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return !strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "n"), err
}

var wayDescriptions = map[addsite.Way]string{
	addsite.NoWay:        "Signing in to %s.",
	addsite.ByBasic:      "%s asks for a user and a password, by Basic. The password will be stored, unencrypted.",
	addsite.Guessed:      "%s does not say how it signs in, so Basic will be tried. The password will be stored, unencrypted.",
	addsite.ByCapability: "%s has a call for signing in. The password will not be stored.",
	addsite.ByForm:       "%s has a sign-in form. The password will not be stored.",
	addsite.ByToken:      "%s takes a token. Most sites make one in your settings.",
}

func (c conversation) Ask(ctx context.Context, site *url.URL, way addsite.Way, fields []form.Field) (json.RawMessage, error) {
	c.aside.printf(wayDescriptions[way]+"\n", site)
	c.warnOfPlainHTTP(site.String())
	return c.prompts.fill(ctx, fields)
}

func (c conversation) Visit(address string) { c.sendToOAuth("the site", address) }
