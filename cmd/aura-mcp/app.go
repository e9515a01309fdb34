package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/audit"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
)

// app is what the commands share.
type app struct {
	configFlag, homeFlag string
	verbose              bool

	started    bool
	out, aside *printer // standard output and standard error
}

func defaultHome() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", usagef("%w; give --home, or set AURA_MCP_HOME", err)
	}
	return filepath.Join(home, ".aura-mcp"), nil
}

// home reads no XDG variable. Hosts strip those, so the bridge and the commands would disagree.
func (a *app) home() (string, error) {
	if given := cmp.Or(a.homeFlag, os.Getenv("AURA_MCP_HOME")); given != "" {
		return filepath.Abs(given)
	}
	return defaultHome()
}

func (a *app) configPath() (string, error) {
	if a.configFlag != "" {
		return a.configFlag, nil
	}
	home, err := a.home()
	return filepath.Join(home, "config.yaml"), err
}

// loadConfig reads what the config says for one site. The default config need not exist.
func (a *app) loadConfig(site string) (*config.Config, error) {
	path, err := a.configPath()
	if err != nil {
		return nil, err
	}
	c, err := config.LoadSite(path, site)
	switch _, statErr := os.Stat(path); {
	case errors.Is(statErr, fs.ErrNotExist) && a.configFlag == "":
		return new(config.Config), nil
	case err != nil:
		return nil, usageError{err}
	}
	return c, nil
}

// checkConfig returns the config's path and its sites' URLs, unless serve would refuse it.
func (a *app) checkConfig() (path string, urls map[string]string, err error) {
	if path, err = a.configPath(); err != nil {
		return "", nil, err
	}
	urls, err = config.SiteURLs(path)
	if err = cmp.Or(err, config.Check(path)); err != nil {
		return "", nil, usageError{err}
	}
	return path, urls, nil
}

// logger writes text to standard error, from a level up or, with --verbose, everything.
func (a *app) logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: a.level(level)}))
}

func (a *app) level(usual slog.Level) slog.Level {
	if a.verbose {
		return slog.LevelDebug
	}
	return usual
}

// options turns a config into a bridge's options.
func (a *app) options(c *config.Config, log *slog.Logger) (bridge.Options, error) {
	home, err := a.home()
	return bridge.Options{
		Sites: c.Sites, Tools: c.Tools, Consent: c.Consent, MaxResultChars: c.MaxResultChars,
		Home: home, SignInHelp: a.loginHelp, Logger: log, Version: version(),
	}, err
}

// addAuditLog has a bridge write the audit log that the config asks for. closeLog is for after the bridge has closed.
func (a *app) addAuditLog(c *config.Config, opts *bridge.Options) (closeLog func(), err error) {
	home, err := a.home()
	if err != nil {
		return nil, err
	}
	var log *audit.Log
	switch c.Audit {
	case "off":
		return func() {}, nil
	case "stderr":
		log = audit.Stream(os.Stderr, opts.Logger)
	default:
		log, err = audit.Open(cmp.Or(c.Audit, filepath.Join(home, "audit.jsonl")), opts.Logger)
		if err != nil {
			return nil, fmt.Errorf("the audit log cannot be opened: %w", err)
		}
	}
	opts.OnCall = log.Write
	return func() { _ = log.Close() }, nil // each write has already reported its error
}
