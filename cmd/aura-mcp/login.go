package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/browser"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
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
func (a *app) loginWithBrowser(ctx context.Context, b *bridge.Bridge, address, form string) error {
	site, err := url.Parse(address + "/")
	if err != nil {
		return err
	}
	page, _ := site.Parse(form) // the bridge has checked it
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
			schema, _ := jsondoc.Parse(fields)
			answers, err := a.prompter().fill(ctx, jsondoc.AsObject(schema), true)
			if answers.Len() == 0 {
				return nil, err
			}
			return jsondoc.Marshal(answers), nil
		},
		Visit: func(address string) {
			a.aside.printf("To sign in to %s, open this in a browser on this machine:\n\n  %s\n\n", site, text.Line(address, 4000))
			browser.Open(address)
		},
	}
}

// fill asks for each property of an object's schema. The bridge turns the text into the types it needs.
func (p *prompter) fill(ctx context.Context, schema *jsondoc.Object, needed bool) (*jsondoc.Object, error) {
	answers := new(jsondoc.Object)
	for name, value := range schema.Object("properties").All() {
		property, required := jsondoc.AsObject(value), needed && slices.Contains(schema.Texts("required"), name)
		if property.Object("properties").Len() > 0 {
			nested, err := p.fill(ctx, property, required)
			if err != nil {
				return nil, err
			}
			if nested.Len() > 0 {
				answers.Set(name, nested)
			}
			continue
		}
		var remarks []string
		if description := text.Line(property.Text("description"), 60); description != "" {
			remarks = append(remarks, strings.TrimSuffix(description, "."))
		}
		if !required {
			remarks = append(remarks, "optional")
		}
		label := text.Line(name, 100)
		if remarks != nil {
			label += " (" + strings.Join(remarks, "; ") + ")"
		}
		hidden := secret.Named(name) || property.Text("format") == "password" || property.Get("writeOnly") == true
		answer, err := p.ask(ctx, label+":", hidden)
		if !hidden {
			answer = strings.TrimSpace(answer)
		}
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, err
		case answer != "":
			answers.Set(name, answer)
		case required:
			return nil, fmt.Errorf("no %s was given", name)
		}
	}
	return answers, nil
}
