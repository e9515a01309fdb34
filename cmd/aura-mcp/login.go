package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/addsite"
	"github.com/aura-mcp/aura-mcp/internal/app/browser"
	"github.com/aura-mcp/aura-mcp/internal/base/form"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

type loginFlags struct {
	token, basic, browser bool
	browserPath           string
}

func (a *app) loginCommand() *cobra.Command {
	var flags loginFlags
	command := &cobra.Command{
		Use:   "login SITE",
		Short: "Sign in to a site, so that no password goes through a chat",
		Long: `Sign in to a site by its own way: a form, a sign-in capability, OAuth, Basic or a token.
In a pipe, each answer is one line. A read then checks the sign-in, and one that is
refused leaves the earlier session as it was. The session is kept in the home, and the
password is not, except for Basic. A running bridge notices within two seconds.`,
		Example: `  aura-mcp login blog
  aura-mcp login blog --browser     for single sign-on, or a second factor
  aura-mcp login blog --token < token.txt`,
		Args:              needs(1, 1),
		ValidArgsFunction: a.completeSite,
		RunE:              func(command *cobra.Command, args []string) error { return a.login(command.Context(), args[0], flags) },
	}
	command.Flags().BoolVar(&flags.token, "token", false, "read a token from the terminal or standard input")
	command.Flags().BoolVar(&flags.basic, "basic", false, "read a user and a password for HTTP Basic, which are stored unencrypted")
	command.Flags().BoolVar(&flags.browser, "browser", false,
		"sign in with Chrome, Edge or Chromium, and keep the site's cookies and token")
	command.Flags().StringVar(&flags.browserPath, "browser-path", "",
		"the `PROGRAM` for --browser, such as brave-browser; it implies --browser")
	return command
}

func (a *app) login(ctx context.Context, name string, flags loginFlags) error {
	flags.browser = flags.browser || flags.browserPath != ""
	if flags.token && flags.browser {
		return usagef("give --token or --browser, not both")
	}
	if flags.basic && (flags.token || flags.browser) {
		return usagef("--basic goes with neither --token nor --browser")
	}
	c, err := a.findSite(name)
	if err != nil {
		return err
	}
	return a.withBridge(c, func(b *bridge.Bridge) error {
		info, err := b.Inspect(ctx, "")
		if err != nil {
			return err
		}
		method, err := a.signInMethod(ctx, c.Sites[0], info.URL, flags)
		if err != nil {
			return interruptedOr(ctx, err)
		}
		proof, err := b.SignInWithProof(ctx, "", method)
		switch {
		case err != nil:
			return interruptedOr(ctx, err)
		case proof.Checked:
			a.out.printf("Signed in to %s. Your assistant can use it now.\n", info.URL)
		default:
			a.out.printf("The sign-in to %s is saved, but not checked: %s.\n", info.URL, proof.Why)
		}
		return nil
	})
}

// signInMethod gets from the person whatever the flags ask for.
func (a *app) signInMethod(ctx context.Context, site bridge.Site, address string, flags loginFlags) (bridge.SignInMethod, error) {
	switch {
	case flags.token:
		token, err := a.askToken(ctx, address)
		return bridge.Credentials{Token: token}, err
	case flags.basic:
		return a.askBasic(ctx, address)
	case flags.browser:
		return a.visit(ctx, site, address, flags.browserPath)
	}
	return a.person(ctx, address), nil
}

func (a *app) askBasic(ctx context.Context, address string) (bridge.Basic, error) {
	a.aside.printf("Signing in to %s. The password will be stored, unencrypted.\n", address)
	a.warnOfPlainHTTP(address)
	answers, err := a.prompter().fill(ctx, addsite.BasicFields)
	given := jsondoc.ParseObject(answers)
	return bridge.Basic{User: given.Text("user"), Password: given.Text("password")}, err
}

// visit opens the site, or its form, and waits for Enter or for the browser to close.
func (a *app) visit(ctx context.Context, site bridge.Site, address, program string) (bridge.Visit, error) {
	base, err := url.Parse(address + "/")
	if err != nil {
		return bridge.Visit{}, err
	}
	page, _ := base.Parse(site.Login.Form) // the bridge has checked it
	window, err := browser.Start(ctx, browser.Options{Program: program})
	const otherWays = "with --token or --basic, or with login.form or login.oauth in the config"
	switch {
	case errors.Is(err, browser.ErrNotInstalled):
		return bridge.Visit{}, fmt.Errorf("%w. Name one with --browser-path, or sign in %s", err, otherWays)
	case errors.Is(err, browser.ErrNoDisplay):
		return bridge.Visit{}, fmt.Errorf("%w. Sign in %s", err, otherWays)
	case err != nil:
		return bridge.Visit{}, err
	}
	defer window.Close()
	a.aside.printf("Sign in to %s in the window that has opened. Then press Enter here, or close the window.\n", address)
	visit, err := window.Watch(ctx, page, site.APIOrigins, a.awaitEnter())
	switch {
	case err != nil:
		return bridge.Visit{}, err
	case visit.Cookies == nil && visit.Value == "":
		return bridge.Visit{}, fmt.Errorf("%s set no cookie, and its pages sent no token, so nothing was changed", address)
	}
	return bridge.Visit(visit), nil
}

// awaitEnter returns a channel that is closed when the person presses Enter.
func (a *app) awaitEnter() <-chan struct{} {
	entered := make(chan struct{})
	tasks.Go(slog.Default(), func() {
		if _, err := a.prompter().readLine(); err == nil {
			close(entered)
		}
	})
	return entered
}

func interruptedOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// person asks on the terminal.
func (a *app) person(ctx context.Context, site string) bridge.Person {
	return bridge.Person{
		Fill: func(fields json.RawMessage) (json.RawMessage, error) {
			a.aside.printf("Signing in to %s.\n", site)
			a.warnOfPlainHTTP(site)
			return a.prompter().fill(ctx, form.Fields(fields))
		},
		Visit: func(address string) { a.sendToOAuth(site, address) },
	}
}

func (a *app) sendToOAuth(site, address string) {
	a.aside.printf("To sign in to %s, open this in a browser on this machine:\n\n  %s\n\n", site, text.Line(address, 4000))
	browser.Open(address)
}

func (a *app) warnOfPlainHTTP(site string) {
	if u, err := url.Parse(site); err == nil && !weburl.IsSecure(u) {
		a.aside.printf("%s this address is plain http, so anyone on the network can read what you send. Ctrl-C stops here.\n",
			a.aside.paint(yellow, "Warning:"))
	}
}

// fill asks for each field, and returns the answers as a JSON object, or nil for none.
func (p *prompter) fill(ctx context.Context, fields []form.Field) (json.RawMessage, error) {
	var answers form.Answers
	for _, field := range fields {
		answer, err := p.ask(ctx, label(field), field.Secret)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if err := answers.Set(field, answer); err != nil {
			return nil, err
		}
	}
	return answers.JSON(), nil
}

func label(field form.Field) string {
	var remarks []string
	if description := text.Line(cmp.Or(field.Description, field.Title), 60); description != "" {
		remarks = append(remarks, strings.TrimSuffix(description, "."))
	}
	if !field.Required {
		remarks = append(remarks, "optional")
	}
	name := text.Line(field.Name(), 100)
	if remarks == nil {
		return name + ":"
	}
	return name + " (" + strings.Join(remarks, "; ") + "):"
}
