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
	"github.com/aura-mcp/aura-mcp/internal/app/browser"
	"github.com/aura-mcp/aura-mcp/internal/base/form"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

func (a *app) loginCommand() *cobra.Command {
	var withToken, withBrowser bool
	command := &cobra.Command{
		Use:   "login SITE",
		Short: "Sign in to a site, so that no password goes through a chat",
		Long: `Sign in to a site, through its form, its sign-in capability or its OAuth server.
In a pipe, each answer is one line. The session is kept in the home, and the
password is not. A running bridge notices within two seconds.`,
		Example: `  aura-mcp login blog
  aura-mcp login blog --browser     for single sign-on, or a second factor
  aura-mcp login blog --token < token.txt`,
		Args:              needs(1, 1),
		ValidArgsFunction: a.completeSite,
		RunE: func(command *cobra.Command, args []string) error {
			if withToken && withBrowser {
				return usagef("give --token or --browser, not both")
			}
			c, err := a.findSite(args[0])
			if err != nil {
				return err
			}
			return a.withBridge(c, func(b *bridge.Bridge) error {
				ctx := command.Context()
				info, err := b.Inspect(ctx, "")
				switch {
				case err != nil:
				case withToken:
					err = a.loginWithToken(ctx, b, info.URL)
				case withBrowser:
					err = a.loginWithBrowser(ctx, b, info.URL, c.Sites[0].Login.Form)
				default:
					err = b.AskToSignIn(ctx, "", a.person(ctx, info.URL))
				}
				if err == nil {
					a.out.printf("Signed in to %s. Your assistant can use it now.\n", info.URL)
				}
				return err
			})
		},
	}
	command.Flags().BoolVar(&withToken, "token", false, "read a token from the terminal or standard input")
	command.Flags().BoolVar(&withBrowser, "browser", false, "sign in with Chrome, Edge or Chromium, and keep the site's cookies")
	return command
}

func (a *app) loginWithToken(ctx context.Context, b *bridge.Bridge, address string) error {
	token, err := a.askToken(ctx, address)
	if err != nil {
		return err
	}
	return b.SignIn(ctx, "", bridge.Credentials{Token: token})
}

// loginWithBrowser opens the site, or its form, and waits for Enter or for the browser to close.
func (a *app) loginWithBrowser(ctx context.Context, b *bridge.Bridge, address, formPath string) error {
	site, err := url.Parse(address + "/")
	if err != nil {
		return err
	}
	page, _ := site.Parse(formPath) // the bridge has checked it
	window, err := browser.Start(ctx, browser.Options{URL: page.String()})
	if errors.Is(err, browser.ErrNotInstalled) {
		return fmt.Errorf("%w. Install one, or sign in another way: with --token, or with login.form, "+
			"login.oauth or basic in the config", err)
	} else if err != nil {
		return err
	}
	defer window.Close()
	a.aside.printf("Sign in to %s in the window that has opened. Then press Enter here, or close the window.\n", address)
	entered := make(chan struct{})
	tasks.Go(slog.Default(), func() {
		if _, err := a.prompter().readLine(); err == nil {
			close(entered)
		}
	})
	cookies, err := window.Cookies(ctx, site.Hostname(), entered)
	switch {
	case err != nil:
		return err
	case len(cookies) == 0:
		return fmt.Errorf("%s set no cookie, so nothing was kept; if it keeps its sign-in in the page, use --token", address)
	}
	return b.SignInWithCookies(ctx, "", cookies)
}

// person asks on the terminal.
func (a *app) person(ctx context.Context, site string) bridge.Person {
	return bridge.Person{
		Fill: func(fields json.RawMessage) (json.RawMessage, error) {
			a.aside.printf("Signing in to %s.\n", site)
			return a.prompter().fill(ctx, form.Fields(fields))
		},
		Visit: func(address string) {
			a.aside.printf("To sign in to %s, open this in a browser on this machine:\n\n  %s\n\n", site, text.Line(address, 4000))
			browser.Open(address)
		},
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
