package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

func (a *app) inspectCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "inspect SITE",
		Short: "Show a site's capabilities, and the tools that a model sees for them",
		Example: `  aura-mcp inspect https://blog.example
  aura-mcp inspect blog --verbose    with each tool's whole schema
  aura-mcp inspect blog --json`,
		Args:              needs(1, 1),
		ValidArgsFunction: a.completeSite,
		RunE: func(command *cobra.Command, args []string) error {
			return a.withSite(args[0], func(b *bridge.Bridge) error {
				info, err := b.Inspect(command.Context(), "")
				if err != nil {
					return err
				}
				if asJSON {
					return printValue(a.out, newInspection(info))
				}
				a.printInspection(newInspection(info))
				return nil
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// inspection is the output of inspect --json.
type inspection struct {
	Name         string          `json:"name"`
	URL          string          `json:"url"`
	Title        string          `json:"title"`
	Description  string          `json:"description"`
	Version      string          `json:"version"`
	Health       string          `json:"health"`
	AuthHint     string          `json:"auth_hint,omitempty"`
	RateLimit    string          `json:"rate_limit,omitempty"`
	SignedIn     bool            `json:"signed_in"`
	Pin          string          `json:"pin"`
	ToolBytes    int             `json:"tool_bytes"`
	Capabilities []inspectedTool `json:"capabilities"`
	LeftOut      []aura.LeftOut  `json:"left_out"`
}

type inspectedTool struct {
	ID           string   `json:"id"`
	Method       string   `json:"method"`
	Path         string   `json:"path"`
	Available    bool     `json:"available"`
	NeedsConsent bool     `json:"needs_consent"`
	Bytes        int      `json:"bytes"`
	Tool         mcp.Tool `json:"tool"`
}

func newInspection(info *bridge.SiteInfo) inspection {
	in := inspection{
		Name: info.Name, URL: info.URL, Title: info.Title, Description: info.Description, Version: info.Version,
		Health: cmp.Or(info.Trouble, "ok"), AuthHint: info.AuthHint, SignedIn: info.SignedIn, Pin: info.Pin,
		Capabilities: []inspectedTool{}, LeftOut: append([]aura.LeftOut{}, info.LeftOut...),
	}
	for unit, window := range pace.Windows {
		if window == info.RateLimit.Window {
			in.RateLimit = fmt.Sprintf("%d/%s", info.RateLimit.Limit, unit)
		}
	}
	for _, t := range info.Tools {
		listed, _ := json.Marshal(t.Tool) // its schema was written as JSON
		in.ToolBytes += len(listed)
		in.Capabilities = append(in.Capabilities,
			inspectedTool{t.ID, t.Method, t.Template, t.Available, t.NeedsConsent, len(listed), t.Tool})
	}
	return in
}

func (a *app) printInspection(in inspection) {
	p := a.out
	p.printf("%s\n", p.paint(bold, cmp.Or(in.Title, in.Name)))
	if in.Description != "" {
		p.printf("%s\n", in.Description)
	}
	p.printf("\n")
	for _, row := range [][2]string{
		{"url", in.URL}, {"health", in.Health}, {"version", "AURA " + in.Version}, {"auth hint", cmp.Or(in.AuthHint, "not stated")},
		{"rate limit", cmp.Or(in.RateLimit, "not stated")}, {"signed in", yesNo(in.SignedIn)}, {"pin", in.Pin},
	} {
		p.printf("%s  %s\n", p.paint(faint, fmt.Sprintf("%-10s", row[0])), row[1])
	}
	// Tool names are ASCII, so padding aligns them. The site's own text comes last on its line.
	width := len("TOOL")
	for _, t := range in.Capabilities {
		width = max(width, len(t.Tool.Name))
	}
	p.printf("\n%s\n", p.paint(faint, fmt.Sprintf("%-*s  AVAILABLE  CONSENT  BYTES  METHOD  PATH", width, "TOOL")))
	for _, t := range in.Capabilities {
		p.printf("%s  %-9s  %-7s  %5d  %-6s  %s\n", p.paint(bold, fmt.Sprintf("%-*s", width, t.Tool.Name)),
			yesNo(t.Available), yesNo(t.NeedsConsent), t.Bytes, t.Method, t.Path)
		p.printf("    %s\n", p.paint(faint, a.summary(t)))
	}
	p.printf("\n%s, %d bytes of the model's context in all. An argument with ? is optional.\n",
		plural(len(in.Capabilities), "tool", "tools"), in.ToolBytes)
	for _, out := range in.LeftOut {
		p.printf("%s %s: %s\n", p.paint(yellow, "left out:"), out.ID, out.Reason)
	}
}

func (a *app) summary(t inspectedTool) string {
	var about string
	if !strings.HasSuffix(t.Tool.Name, t.ID) {
		about = "id " + text.Line(t.ID, 200) + ": "
	}
	if a.verbose {
		return about + text.Line(t.Tool.Description, 2000) + "\n    " + string(t.Tool.RawInputSchema)
	}
	about += text.Line(t.Tool.Description, 100)
	if names := argumentNames(jsondoc.ParseObject(t.Tool.RawInputSchema), ""); names != nil {
		about += " (" + text.List(names, 12) + ")"
	}
	return about
}

func argumentNames(schema *jsondoc.Object, parent string) (names []string) {
	for name, property := range schema.Object("properties").All() {
		if nested := argumentNames(jsondoc.AsObject(property), parent+name+"."); nested != nil {
			names = append(names, nested...)
		} else if slices.Contains(schema.Texts("required"), name) {
			names = append(names, parent+name)
		} else {
			names = append(names, parent+name+"?")
		}
	}
	return names
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
