package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

func (a *app) loginCommand() *cobra.Command {
	var token bool
	command := &cobra.Command{
		Use:   "login SITE",
		Short: "Sign in to a site, so that no password goes through a chat",
		Long: `Sign in to a site. The questions come from its sign-in capability; in a pipe,
each answer is one line. The session is kept in the home, and the password is not.
A running bridge notices within two seconds.`,
		Example: `  aura-mcp login blog
  aura-mcp login https://api.example --token
  aura-mcp login blog --token < token.txt`,
		Args:              needs(1, 1),
		ValidArgsFunction: a.completeSite,
		RunE: func(command *cobra.Command, args []string) error {
			return a.withSite(args[0], func(b *bridge.Bridge) error { return a.login(command.Context(), b, token) })
		},
	}
	command.Flags().BoolVar(&token, "token", false, "read a token from the terminal or standard input")
	return command
}

func (a *app) login(ctx context.Context, b *bridge.Bridge, token bool) error {
	info, err := b.Inspect(ctx, "")
	if err != nil {
		return err
	}
	var credentials bridge.Credentials
	switch p := a.prompter(); {
	case token:
		line, err := p.ask(ctx, "Token for "+info.URL+":", true)
		if credentials.Token = strings.TrimSpace(line); err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if credentials.Token == "" {
			return errors.New("no token was given")
		}
	case info.SignIn != nil:
		a.aside.printf("Signing in to %s.\n", info.URL)
		schema, _ := jsondoc.Parse(info.SignIn.RawInputSchema)
		answers, err := p.fill(ctx, jsondoc.AsObject(schema), true)
		if err != nil {
			return err
		}
		if answers.Len() > 0 {
			credentials.Arguments = jsondoc.Marshal(answers)
		}
	}
	if err := b.SignIn(ctx, "", credentials); err != nil {
		return err
	}
	a.out.printf("Signed in to %s. Your assistant can use it now.\n", info.URL)
	return nil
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
		label := name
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
