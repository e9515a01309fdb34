package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/addsite"
	"github.com/aura-mcp/aura-mcp/internal/app/browser"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/har"
)

type learnFlags struct{ name, browserPath string }

func (a *app) learnCommand() *cobra.Command {
	var flags learnFlags
	command := &cobra.Command{
		Use:   "learn SITE|URL",
		Short: "Make tools of what you do on a site, in a browser",
		Long: `Open a browser at a site whose pages are made by scripts. Sign in, use the site,
and press Enter. What you did once, the assistant can then do again, with other values.
The visit is held in memory, and none of its values is kept.`,
		Example: `  aura-mcp learn https://torrents.example --name torrents
  aura-mcp learn torrents     to add to what was learnt`,
		Args:              needs(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			return interruptedOr(command.Context(), a.learn(command.Context(), args[0], flags))
		},
	}
	command.Flags().StringVar(&flags.name, "name", "", "the `NAME` that starts its tools' names (default: from its host)")
	command.Flags().StringVar(&flags.browserPath, "browser-path", "", "the browser's `PROGRAM`, such as brave-browser")
	return command
}

func (a *app) learn(ctx context.Context, target string, flags learnFlags) error {
	adder, err := a.adder()
	if err != nil {
		return err
	}
	lesson, err := adder.Prepare(target, flags.name)
	if err != nil {
		return err
	}
	window, err := browser.Start(ctx, browser.Options{Program: flags.browserPath})
	if err != nil {
		return fmt.Errorf("%w. Name a browser with --browser-path, or save a visit as HAR elsewhere, and give that to add --manifest", err)
	}
	defer window.Close()
	window.Record = func(e har.Entry) {
		if id := lesson.Visit.Add(e); id != "" {
			a.aside.printf("  learnt %s\n", text.Line(id, 100))
		}
	}
	a.aside.printf("In the window that has opened, sign in, and do each thing that the assistant should be able to.\n" +
		"Then press Enter here, or close the window.\n")
	visit, err := window.Watch(ctx, lesson.Start, nil, a.awaitEnter())
	if err != nil {
		return err
	}
	var signIn *bridge.Visit
	if visit.Cookies != nil || visit.Value != "" {
		signIn = new(bridge.Visit(visit))
	}
	learnt, err := adder.Learn(ctx, lesson, signIn)
	if err == nil {
		a.printLearnt(learnt)
	}
	return err
}

func (a *app) printLearnt(learnt addsite.Learnt) {
	p, info := a.out, learnt.Info
	p.printf("%s has %s, in %s:\n", p.paint(bold, info.Name), plural(len(info.Tools), "tool", "tools"), learnt.Path)
	for _, tool := range info.Tools {
		if tool.NeedsConsent {
			p.printf("  %s  %s\n", tool.Tool.Name, p.paint(yellow, "asks first"))
		} else {
			p.printf("  %s\n", tool.Tool.Name)
		}
	}
	a.printNotes(learnt.Result)
	switch {
	case learnt.Proof == nil:
		p.printf("The site set no cookie, and its pages sent no token, so there is no sign-in to keep.\n")
	case learnt.Refusal != nil:
		p.printf("The sign-in was not kept: %s\n", text.Line(learnt.Refusal.Error(), 500))
	case learnt.Proof.Checked:
		p.printf("Signed in.\n")
	default:
		p.printf("The sign-in is saved, but not checked: %s.\n", learnt.Proof.Why)
	}
	p.printf("\nNext:\n")
	a.printInstallStep()
}
