package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

type importFlags struct {
	output, root string
	only, tags   []string
}

func (a *app) importCommand() *cobra.Command {
	var flags importFlags
	command := &cobra.Command{
		Use:   "import SOURCE",
		Short: "Turn an OpenAPI document or a GraphQL schema into an AURA manifest",
		Long: `Turn a Swagger 2.0 or OpenAPI 3 document, in JSON or YAML, into an AURA manifest.
It takes a GraphQL schema too, as SDL or the JSON of an introspection, or the HAR file of a visit.
SOURCE is a file, a URL, a configured site, or - for standard input.
What is left out, and why, goes to standard error.`,
		Example: `  aura-mcp import openapi.yaml --output public/.well-known/aura.json
  aura-mcp import https://git.example/swagger.v1.json --only 'issue*' --only 'repoGet*'
  aura-mcp import git --tag issue`,
		Args: needs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.importDocument(command.Context(), args[0], flags)
		},
	}
	command.Flags().StringVarP(&flags.output, "output", "o", "", "write the manifest to `FILE` in place of standard output")
	command.Flags().StringArrayVar(&flags.only, "only", nil, "keep only the operations whose id matches a `GLOB`; may be repeated")
	command.Flags().StringArrayVar(&flags.tags, "tag", nil, "keep only the operations with a `TAG`; may be repeated")
	command.Flags().StringVar(&flags.root, "root", "", "the `FOLDER` under which a file's references may lead (default: its own)")
	return command
}

func (a *app) importDocument(ctx context.Context, target string, flags importFlags) error {
	tags := map[string]bool{}
	keep, err := flags.filter(tags)
	if err != nil {
		return err
	}
	if from, err := os.Stat(target); err == nil {
		if to, err := os.Stat(flags.output); err == nil && os.SameFile(from, to) {
			return usagef("--output would write over the document itself")
		}
	}
	result, err := a.convert(ctx, target, flags.root, keep)
	for _, tag := range flags.tags {
		if len(tags) > 0 && !tags[tag] {
			known := strings.Join(slices.Sorted(maps.Keys(tags)), ", ")
			a.aside.printf("%s no operation has the tag %q. The tags are: %s\n", a.aside.paint(faint, "note:"), tag, text.Line(known, 1000))
		}
	}
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, result.Manifest, "", "  ") // it is valid JSON
	manifest := text.Reveal(indented.String()) + "\n"
	if len(manifest) > aura.MaxExtendedBytes {
		manifest = text.Reveal(string(result.Manifest))
	}
	if flags.output == "" {
		_, err = io.WriteString(a.out.file, manifest)
	} else {
		err = writePublic(flags.output, manifest)
	}
	if err != nil {
		return err
	}
	a.printNotes(result)
	for _, out := range result.LeftOut {
		a.aside.printf("%s %s: %s\n", a.aside.paint(yellow, "left out:"), text.Line(out.ID, 200), text.Line(out.Reason, 1000))
	}
	a.aside.printf("Made %s from %s.\n", plural(result.Capabilities, "capability", "capabilities"), result.Format)
	return nil
}

func (a *app) printNotes(result *conversion.Result) {
	for _, note := range result.Notes {
		a.aside.printf("%s %s\n", a.aside.paint(faint, "note:"), text.Line(note, 1000))
	}
}

// writePublic writes a file that a web server may be serving. A new one can be read by all.
func writePublic(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := openOutput(path, 0o644)
	if err != nil {
		return err
	}
	defer out.close()
	if _, err := io.WriteString(out, content); err != nil {
		return err
	}
	return out.keep()
}

// filter keeps an operation that has one of the ids, if any are given, and one of the tags, if any are given.
// It notes in seen each tag that it meets.
func (f importFlags) filter(seen map[string]bool) (conversion.Filter, error) {
	if err := glob.Check(f.only); err != nil {
		return nil, usagef("--only: %w", err)
	}
	if f.only == nil && f.tags == nil {
		return nil, nil
	}
	return func(id string, tags []string) bool {
		for _, tag := range tags {
			seen[tag] = true
		}
		tagged := func(tag string) bool { return slices.Contains(tags, tag) }
		return (f.only == nil || glob.MatchAny(f.only, id)) && (f.tags == nil || slices.ContainsFunc(f.tags, tagged))
	}, nil
}

// convert makes a manifest of what import's SOURCE names.
func (a *app) convert(ctx context.Context, target, root string, keep conversion.Filter) (*conversion.Result, error) {
	d, err := a.openDocument(ctx, target)
	if err != nil {
		return nil, err
	}
	if root != "" {
		d.SetRoot(root)
	}
	return d.Convert(ctx, keep)
}

func (a *app) openDocument(ctx context.Context, target string) (*source.Document, error) {
	if _, configured := a.configuredURLs()[target]; configured && !isFile(target) {
		return a.configuredDocument(ctx, target)
	}
	if weburl.IsURL(target) {
		client, err := upstream.NewClient(upstream.Options{UserAgent: userAgent()})
		if err != nil {
			return nil, err
		}
		return source.Load(ctx, client, source.Place{Manifest: target})
	}
	d, err := readDocument(target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a file, a configured site, or a URL that starts with http:// or https://", target)
	}
	return d, err
}

func (a *app) configuredDocument(ctx context.Context, name string) (*source.Document, error) {
	c, err := a.loadConfig(name)
	if err != nil {
		return nil, err
	}
	if c.Sites[0].Manifest == "" && c.Sites[0].GraphQL == "" {
		return nil, fmt.Errorf("%s publishes an AURA manifest already; there is no OpenAPI document or GraphQL endpoint in its config",
			name)
	}
	client, place, err := config.Reach(c.Sites[0], userAgent())
	if err != nil {
		return nil, err
	}
	return source.Load(ctx, client, place)
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}
