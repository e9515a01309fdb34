package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/sitecheck"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

const defaultManifest = ".well-known/aura.json"

type validateFlags struct {
	asJSON, live bool
	schema, url  string
}

func (a *app) validateCommand() *cobra.Command {
	var flags validateFlags
	command := &cobra.Command{
		Use:   "validate [FILE | URL | -]",
		Short: "Check a manifest, and say how to mend it",
		Long: `Check a manifest against its version's schema, and for whatever would keep a
capability from working. The default is ` + defaultManifest + `.
Many findings of one kind are shown as one; --verbose and --json give them all.
The exit status is 1 if there is an error; warnings do not change it.`,
		Example: `  aura-mcp validate
  aura-mcp validate public/.well-known/aura.json --json
  aura-mcp validate https://blog.example --live`,
		Args: needs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.validate(command.Context(), cmp.Or(flags.url, strings.Join(args, ""), defaultManifest), flags)
		},
	}
	command.Flags().BoolVarP(&flags.asJSON, "json", "j", false, "print {valid, errors, warnings} as JSON")
	command.Flags().BoolVar(&flags.live, "live", false, "also check the site's headers, and send the reads that need no arguments")
	command.Flags().StringVarP(&flags.schema, "schema", "s", "", "use this JSON Schema `FILE` in place of the protocol's")
	command.Flags().StringVarP(&flags.url, "url", "u", "", "the site's `URL`, which may also be given as the argument")
	return command
}

func (a *app) validate(ctx context.Context, target string, flags validateFlags) error {
	var site *config.Config
	var schema []byte
	var err error
	if flags.url != "" || a.namesSite(target) {
		if site, err = a.findSite(target); err != nil {
			return err
		}
		// A URL may name a manifest that is not at the well-known path, such as a draft.
		if s := &site.Sites[0]; weburl.IsURL(target) && strings.HasSuffix(target, ".json") &&
			!strings.HasSuffix(target, aura.WellKnownPath) {
			address, _ := source.ParseSite(s.URL)
			s.URL = weburl.Origin(address)
			s.Manifest = target
		}
	} else if flags.live {
		return usagef("--live needs a site's URL or name, not a file")
	}
	if flags.schema != "" {
		if schema, err = os.ReadFile(flags.schema); err != nil {
			return fmt.Errorf("--schema: %w", err)
		}
	}

	subject, err := openSubject(ctx, target, site)
	if err != nil {
		missing := aura.Finding{File: target, Line: 1, Message: err.Error(), Fix: "Give the manifest's path or its site's URL."}
		return a.printReport(aura.Report{Errors: []aura.Finding{missing}, Warnings: []aura.Finding{}}, target, flags)
	}
	report, err := subject.Validate(schema)
	if err != nil {
		return fmt.Errorf("--schema: %s: %w", flags.schema, err)
	}
	about := subject.Source()
	if m := subject.Manifest(); m != nil {
		about += fmt.Sprintf(" (AURA %s, %s)", m.Version, plural(len(m.Capabilities)+len(m.LeftOut), "capability", "capabilities"))
		for i := 0; i < len(m.Capabilities) && a.verbose && !flags.asJSON; i++ {
			a.out.printf("%s: %s\n", text.Line(m.Capabilities[i].ID, 100), text.Line(m.Capabilities[i].Description, 200))
		}
	}
	if flags.live {
		if err := a.withBridge(site, func(b *bridge.Bridge) error {
			sent, err := subject.Live(ctx, b, &report)
			about += ", with " + plural(sent, "read", "reads") + " sent,"
			return err
		}); err != nil {
			return err
		}
	}
	return a.printReport(report, about, flags)
}

// namesSite tells a site from a file. What exists on disk is a file.
func (a *app) namesSite(target string) bool {
	if _, err := os.Stat(target); err == nil || target == "-" {
		return false
	}
	_, configured := a.configuredURLs()[target]
	host, _, _ := strings.Cut(filepath.ToSlash(target), "/")
	looksLikeHost := strings.IndexAny(host, ".:") > 0 && !strings.HasSuffix(host, ".json") && filepath.VolumeName(target) == ""
	return configured || looksLikeHost || host == "localhost"
}

func openSubject(ctx context.Context, target string, site *config.Config) (*sitecheck.Subject, error) {
	if site != nil {
		return sitecheck.FromSite(ctx, site.Sites[0], userAgent())
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		target = filepath.Join(target, defaultManifest)
	}
	d, err := readDocument(target)
	if err != nil {
		return nil, err
	}
	return sitecheck.New(ctx, d), nil
}

// readDocument reads a file or, for -, standard input.
func readDocument(path string) (*source.Document, error) {
	if path == "-" {
		return source.FromStream("stdin", os.Stdin)
	}
	return source.FromFile(path)
}

func (a *app) printReport(report aura.Report, about string, flags validateFlags) error {
	p := a.out
	valid := len(report.Errors) == 0
	if flags.asJSON {
		if err := printValue(p, struct {
			Valid bool `json:"valid"`
			aura.Report
		}{valid, report}); err != nil {
			return err
		}
	} else {
		shown := report
		if !a.verbose {
			shown = report.Summary()
		}
		// Errors come last, where the eye lands.
		for i, f := range slices.Concat(shown.Warnings, shown.Errors) {
			kind := p.paint(red, "error:")
			if i < len(shown.Warnings) {
				kind = p.paint(yellow, "warning:")
			}
			p.printf("%s %s %s\n", p.paint(bold, fmt.Sprintf("%s:%d:", text.Line(f.File, 500), f.Line)), kind, text.Line(f.Message, 1000))
			if f.Pointer != "" {
				p.printf("    %s  %s\n", p.paint(faint, "at:"), text.Line(f.Pointer, 300))
			}
			p.printf("    %s %s\n", p.paint(faint, "fix:"), text.Line(f.Fix, 300))
		}
		verdict := p.paint(green, "valid")
		if !valid {
			verdict = p.paint(red, "not valid")
		}
		p.printf("%s is %s: %s, %s.\n", text.Line(about, 600), verdict,
			plural(len(report.Errors), "error", "errors"), plural(len(report.Warnings), "warning", "warnings"))
	}
	if !valid {
		return errReported
	}
	return nil
}
