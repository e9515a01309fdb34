package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/shell"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

// parseSite reads [NAME=]URL.
func parseSite(arg string) (bridge.Site, error) {
	site := bridge.Site{URL: arg}
	if name, address, ok := strings.Cut(arg, "="); ok && !strings.ContainsAny(name, ":/?") {
		if err := config.CheckName(name); err != nil {
			return site, usageError{err}
		}
		site = bridge.Site{Name: name, URL: address}
	}
	if _, err := source.ParseSite(site.URL); err != nil {
		return site, usageError{err}
	}
	return site, nil
}

// mayBeURL is false for a bare word, such as a site's name.
func mayBeURL(arg string) bool { return strings.ContainsAny(arg, ".:/") || arg == "localhost" }

// configuredURLs never fails, as it is only for matching names.
func (a *app) configuredURLs() config.URLs {
	path, _ := a.configPath()
	urls, _ := config.SiteURLs(path)
	return urls
}

// nameAt returns the name of the configured site at a bare URL, if there is just one,
// so that a person signs in once whichever way they name the site.
func (a *app) nameAt(site bridge.Site) string {
	if names := a.configuredURLs().NamesAt(site.URL); site.Name == "" && len(names) == 1 {
		return names[0]
	}
	return ""
}

// findSite reads SITE, which is a configured name or a URL, into a config of that one site.
func (a *app) findSite(arg string) (*config.Config, error) {
	c, err := a.loadConfig(arg)
	if err != nil || len(c.Sites) == 1 {
		return c, err
	}
	if !mayBeURL(arg) {
		known := strings.Join(slices.Sorted(maps.Keys(a.configuredURLs())), ", ")
		return nil, usagef("%q is neither a URL nor a configured site (those are: %s)", arg, cmp.Or(known, "none"))
	}
	site, err := parseSite(arg)
	if err != nil {
		return nil, err
	}
	if name := a.nameAt(site); name != "" {
		return a.loadConfig(name)
	}
	c.Sites = []bridge.Site{site}
	return c, nil
}

// withSite runs a command's work on a bridge to one site.
func (a *app) withSite(arg string, work func(*bridge.Bridge) error) error {
	c, err := a.findSite(arg)
	if err != nil {
		return err
	}
	return a.withBridge(c, work)
}

func (a *app) withBridge(c *config.Config, work func(*bridge.Bridge) error) error {
	opts, err := a.options(c, a.notices())
	if err != nil {
		return err
	}
	opts.MaxResultChars = cmp.Or(c.MaxResultChars, math.MaxInt32) // there is no model's context to spare
	closeLog, err := a.addAuditLog(c, &opts)
	if err != nil {
		return err
	}
	defer closeLog()
	b, err := bridge.New(opts)
	if err != nil {
		return usageError{err}
	}
	defer b.Close()
	return work(b)
}

// notices is the log of a command that a person runs.
func (a *app) notices() *slog.Logger {
	return slog.New(noticeHandler{a.aside, a.level(slog.LevelWarn)})
}

// commandLine writes a command as a person would have to type it to reach this home and config.
func (a *app) commandLine(args ...string) string {
	home, _ := a.home()
	if usual, _ := defaultHome(); home != usual && a.homeFlag != "" {
		args = append(args, "--home", home)
	}
	if a.configFlag != "" {
		args = append(args, "--config", absolute(a.configFlag))
	}
	return "aura-mcp " + shell.Line(args)
}

func (a *app) loginHelp(_ string, site bridge.Site) string {
	arg := site.URL
	if _, configured := a.configuredURLs()[site.Name]; configured {
		arg = site.Name
	} else if site.Name != "" {
		arg = site.Name + "=" + site.URL
	}
	return fmt.Sprintf("run `%s` in a terminal", a.commandLine("login", arg))
}

// completeSite offers the configured names for a first argument.
func (a *app) completeSite(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.Sorted(maps.Keys(a.configuredURLs())), cobra.ShellCompDirectiveNoFileComp
}
