package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/mark3labs/mcp-go/server"

	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/demo"
	"github.com/aura-mcp/aura-mcp/internal/app/localpages"
	"github.com/aura-mcp/aura-mcp/internal/app/telemetry"
	"github.com/aura-mcp/aura-mcp/internal/app/tuning"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/webserver"
)

type serveFlags struct {
	demo, readOnly, oneCopy bool
	tools, listen           string
}

// serving is one run of serve.
type serving struct {
	*app
	serveFlags
	given  []bridge.Site // on the command line
	path   string        // of the config; empty if none is read
	config *config.Config
	log    *slog.Logger
}

func (a *app) serveCommand() *cobra.Command {
	s := &serving{app: a, config: new(config.Config)}
	command := &cobra.Command{
		Use:   "serve [[NAME=]URL]...",
		Short: "Serve sites as MCP tools, over stdio or HTTP",
		Long: `Serve sites as MCP tools: over stdio, or with --listen over Streamable HTTP (/mcp) and SSE (/sse).

With URLs and no --config, just those are served. Otherwise the config's sites
are, and changes to them and to the API keys take effect while the bridge runs.`,
		Example: `  aura-mcp serve                           the sites in the config
  aura-mcp serve https://blog.example      one site, with tools named by capability id
  aura-mcp serve blog=blog.example docs=docs.example --read-only
  aura-mcp serve --demo --listen 127.0.0.1:8080`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, args []string) error { return s.run(command.Context(), args) },
	}
	flags := command.Flags()
	flags.BoolVar(&s.demo, "demo", false, "serve the built-in demo site")
	flags.StringVar(&s.tools, "tools", "", "which capabilities to list: `state` (default), all or search")
	flags.BoolVar(&s.readOnly, "read-only", false, "keep only reads, the sign-in and the sign-out")
	flags.BoolVar(&s.oneCopy, "one-copy", false, "send each result as text only, for a host that would show its model two copies")
	flags.StringVar(&s.listen, "listen", "", "serve HTTP on `ADDR`, such as 127.0.0.1:8080")
	_ = command.RegisterFlagCompletionFunc("tools",
		cobra.FixedCompletions([]string{"state", "all", "search"}, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (s *serving) run(ctx context.Context, args []string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The demo site and the pages stay up while the last calls finish.
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	s.log = s.logger(slog.LevelInfo)
	if s.listen != "" {
		s.log = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: s.level(slog.LevelInfo)}))
	}
	if err := s.gather(lasting, args); err != nil {
		return err
	}
	opts, err := s.options(s.config, s.log)
	if err != nil {
		return err
	}
	opts.Tools = cmp.Or(bridge.ToolMode(s.tools), opts.Tools)
	opts.OneCopy = s.oneCopy
	opts.Sites = s.sites(s.config)
	if s.demo && len(opts.Sites) == 1 { // its port and its sign-ins end with this process
		opts.Home = ""
		opts.SignInHelp = nil
	}
	closeLog, err := s.addAuditLog(s.config, &opts)
	if err != nil {
		return err
	}
	defer closeLog()
	if s.listen != "" {
		return s.serveHTTP(ctx, lasting, opts)
	}
	return s.serveStdio(ctx, lasting, opts)
}

// serveStdio is serve without --listen. lasting ends once the last calls have finished.
func (s *serving) serveStdio(ctx, lasting context.Context, opts bridge.Options) error {
	pages := localpages.New(lasting, opts.Home, s.log)
	if !s.config.NoPages {
		opts.PagesURL = pages.URL
	}
	client := tuning.ForOneClient()
	defer client.Close()
	audit := opts.OnCall
	opts.OnCall = func(record bridge.Record) {
		client.AfterCall()
		if audit != nil {
			audit(record)
		}
	}
	b, err := bridge.New(opts)
	if err != nil {
		return usageError{err}
	}
	defer s.trace(ctx, b.MCPServer)()
	defer b.Close()
	if !s.config.NoPages {
		pages.Serve(b.Pages())
	}
	following := s.follow(func(c *config.Config) error { return b.SetSites(s.sites(c)) })
	defer following.Close()
	if isTerminal(client.In) {
		s.log.Info("waiting for an MCP client on standard input; `aura-mcp install` connects an assistant")
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or a closed stdout would kill the process in the middle of a write to a site
	return b.ServeStdio(ctx, client.In, os.Stdout)
}

// trace turns on traces if the environment asks for them. stop sends the last ones.
// It calls mcp only then, as that makes every call a little slower.
func (s *serving) trace(ctx context.Context, mcp func() *server.MCPServer) (stop func()) {
	tracer, err := telemetry.FromEnvironment(ctx, version(), s.log)
	if err != nil { // the variables may be the host's own, so they do not stop the start
		s.log.Warn("traces are off", "error", err)
	}
	if tracer == nil {
		return func() {}
	}
	tracer.Instrument(mcp())
	return tracer.Close
}

// gather reads the sites on the command line, and the config if it applies.
func (s *serving) gather(ctx context.Context, args []string) (err error) {
	for _, arg := range args {
		site, err := parseSite(arg)
		if err != nil {
			return err
		}
		if _, named := s.configuredURLs()[arg]; named && !mayBeURL(arg) {
			return usagef("serve takes URLs, and %s is a site's name; with no argument it serves the config's sites", arg)
		}
		s.given = append(s.given, s.borrowSession(site))
	}
	if s.demo {
		url, err := webserver.Start(ctx, "127.0.0.1:0", demo.NewSite(), s.log)
		if err != nil {
			return err
		}
		s.given = append(s.given, bridge.Site{URL: url})
	}
	if s.given != nil && s.configFlag == "" {
		return nil
	}
	if s.path, err = s.configPath(); err != nil {
		return err
	}
	if _, err := os.Stat(s.path); err != nil && s.configFlag == "" {
		return usagef("there is nothing to serve, as %s does not exist; give a URL or --demo, or run `aura-mcp add URL`", s.path)
	}
	if s.config, err = config.Load(s.path); err != nil {
		return usageError{err}
	}
	if len(s.config.Sites)+len(s.given) == 0 {
		s.log.Warn("the config has no sites yet; `aura-mcp add URL` adds one, which is served at once", "file", s.path)
	}
	return nil
}

// borrowSession gives a bare URL the sign-in of the configured site there, and with it all of that site's settings.
func (s *serving) borrowSession(site bridge.Site) bridge.Site {
	name := s.nameAt(site)
	if name == "" {
		return site
	}
	c, err := s.loadConfig(name)
	if err != nil || len(c.Sites) != 1 {
		s.log.Warn("the configured site's sign-in is not used, as its settings cannot be read", "site", name, "error", err)
		return site
	}
	own := c.Sites[0]
	own.Name = site.Name
	own.Session = name
	return own
}

// sites is a config's sites and those given, under the flags.
func (s *serving) sites(c *config.Config) []bridge.Site {
	sites := slices.Concat(c.Sites, s.given)
	for i := range sites {
		sites[i].ReadOnly = sites[i].ReadOnly || s.readOnly
	}
	return sites
}

// follow applies each change to the config until the group is closed.
func (s *serving) follow(apply func(*config.Config) error) *tasks.Group {
	loaded := func(c *config.Config, err error) {
		if err == nil {
			err = apply(c)
		}
		if err != nil {
			s.log.Error("the config has changed, and is wrong; the last good one stays in use", "error", err)
		} else if c.NeedsRestart(s.config) {
			s.log.Warn("the config has changed outside sites and api_keys, which takes a restart")
		}
	}
	group := tasks.NewGroup(s.log)
	if s.path != "" {
		group.Loop(func(ctx context.Context) { config.Follow(ctx, s.path, loaded) })
	}
	return group
}
