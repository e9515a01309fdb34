package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// searchAbove is the number of capabilities past which listing them all would crowd a model's context.
const searchAbove = 60

type addFlags struct {
	name, manifest string
	token          bool
}

// addition is a site on its way into the config.
type addition struct {
	*source.Found
	name, token string
	configPath  string
}

func (a *app) addCommand() *cobra.Command {
	var flags addFlags
	command := &cobra.Command{
		Use:   "add URL",
		Short: "Find what a site can do, and add it to the config",
		Long: `Add a site to the config. It needs an AURA manifest or an OpenAPI document, which
is looked for in the usual places on the site. URL may also be the document's own.`,
		Example: `  aura-mcp add https://git.example --token
  aura-mcp add http://localhost:3000 --name dev
  aura-mcp add https://api.example --manifest ./openapi.yaml`,
		Args:              needs(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, args []string) error { return a.add(command.Context(), args[0], flags) },
	}
	command.Flags().StringVar(&flags.name, "name", "", "the `NAME` that starts its tools' names (default: from its host)")
	command.Flags().StringVar(&flags.manifest, "manifest", "", "the `FILE` or URL of its AURA manifest or OpenAPI document")
	command.Flags().BoolVar(&flags.token, "token", false, "read a token from the terminal or standard input, and sign in with it")
	return command
}

func (a *app) add(ctx context.Context, url string, flags addFlags) error {
	query, err := flags.query(url)
	if err != nil {
		return usageError{err}
	}
	site := addition{name: cmp.Or(flags.name, source.SiteName(query.Site))}
	if err := config.CheckName(site.name); err != nil {
		return usageError{err}
	}
	if site.configPath, _, err = a.checkConfig(); err != nil {
		return err
	}
	if flags.token {
		if site.token, err = a.askToken(ctx, weburl.Origin(query.Site)); err != nil {
			return err
		}
	}
	query.Token = strings.TrimPrefix(site.token, "Bearer ")
	if site.Found, err = search(ctx, query); err != nil {
		return fmt.Errorf("nothing was added: %w", err)
	}

	unlock, err := a.lockConfig()
	if err != nil {
		return err
	}
	defer unlock()
	known := a.configuredURLs()
	for _, other := range slices.Sorted(maps.Keys(known)) {
		if sameURL(known[other], site.Base.String()) && (other == site.name || flags.name == "") {
			site.name = other
			return a.addAgain(ctx, site)
		}
	}
	if _, taken := known[site.name]; taken {
		return fmt.Errorf("%s already has another site named %s; choose a name with --name", site.configPath, site.name)
	}
	if err := a.addNew(ctx, site); err != nil {
		return fmt.Errorf("nothing was added: %w", err)
	}
	return nil
}

func (f addFlags) query(url string) (q source.Query, err error) {
	if isFile(url) && slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(url)) { // other files may be named for a host
		return q, fmt.Errorf("that is a file; give the site's address too: aura-mcp add URL --manifest %s", shellLine([]string{url}))
	}
	q.Typed, q.Manifest = url, f.manifest
	if q.Site, err = source.ParseSite(url); err != nil || f.manifest == "" {
		return q, err
	}
	if weburl.IsURL(f.manifest) {
		_, err = source.ParseSite(f.manifest)
	} else {
		q.Manifest, err = filepath.Abs(f.manifest)
	}
	return q, err
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

// askToken reads a token from the terminal, unseen, or from standard input.
func (a *app) askToken(ctx context.Context, site string) (string, error) {
	line, err := a.prompter().ask(ctx, "Token for "+site+":", true)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	if line = strings.TrimSpace(line); line == "" {
		return "", errors.New("no token was given")
	}
	return line, nil
}

// search adds to a failed search what the person can do about it.
func search(ctx context.Context, query source.Query) (*source.Found, error) {
	client, err := upstream.NewClient(upstream.Options{UserAgent: userAgent()})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	found, err := source.Search(ctx, client, query)
	notFound, ok := errors.AsType[*source.NotFoundError](err)
	if !ok {
		return found, err
	}
	advice := "If the site has such a document elsewhere, or you have a copy, name it with --manifest FILE or URL."
	switch {
	case notFound.Denied && query.Token == "":
		advice = "The site asks for credentials. If you have a token for it, add --token.\n" + advice
	case notFound.Denied:
		advice = "The site asks for credentials, and did not take the token. Is it right, and still valid?\n" + advice
	}
	return nil, fmt.Errorf("%w\n%s", err, advice)
}

// lockConfig keeps commands that run side by side from writing over each other's site.
func (a *app) lockConfig() (unlock func(), err error) {
	home, err := a.home()
	if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(home, "config.lock"))
	return func() { _ = lock.Unlock() }, cmp.Or(os.MkdirAll(home, 0o700), lock.Lock())
}

// addNew tries the site as the bridge will serve it, signs in, and only then writes the config.
func (a *app) addNew(ctx context.Context, site addition) (err error) {
	entry := config.Entry{URL: site.Base.String(), Manifest: site.Address, TokenPrefix: site.Scheme}
	if len(site.Manifest.Capabilities) > searchAbove {
		entry.Tools = bridge.ToolsSearch
	}
	if site.Private {
		if site.Address, err = site.saveNewCopy(); err != nil {
			return err
		}
		defer func() {
			if err != nil {
				_ = os.Remove(site.Address)
			}
		}()
		entry.Manifest = filepath.Base(site.Address)
	}
	trial := &config.Config{Audit: "off"}
	if site.token != "" { // a sign-in belongs in the audit log
		if trial, err = a.loadConfig(site.name); err != nil {
			return err
		}
	}
	trial.Sites = []bridge.Site{{Name: site.name, URL: entry.URL, Manifest: site.Address}}
	if site.Scheme != "" {
		trial.Sites[0].SendToken = aura.SendToken{Header: "Authorization", Prefix: site.Scheme}
	}
	return a.withBridge(trial, func(b *bridge.Bridge) error {
		info, err := b.Inspect(ctx, "")
		if err == nil && info.Stale {
			err = errors.New(info.Trouble)
		}
		if err != nil {
			return err
		}
		if err := config.Add(site.configPath, site.name, entry, func() error { return site.signIn(ctx, b) }); err != nil {
			return err
		}
		a.printAdded(site, entry, info)
		a.printNextSteps(site, info)
		return nil
	})
}

// addAgain leaves the config alone. It does take a new token, and renews a copy that add saved.
func (a *app) addAgain(ctx context.Context, site addition) error {
	c, err := a.loadConfig(site.name)
	if err != nil && site.token == "" { // its variables need not be set here
		c, err = &config.Config{Sites: []bridge.Site{{Name: site.name, URL: site.Base.String(), Manifest: site.Address}}, Audit: "off"}, nil
	}
	if err != nil {
		return err
	}
	a.out.printf("%s is already in %s, as %s.\n", site.Base, site.configPath, site.name)
	if data, path, err := site.copy(1); err == nil && site.Private && c.Sites[0].Manifest == path {
		if err := atomicfile.Write(path, data); err != nil {
			return err
		}
		a.out.printf("Renewed its copy of the document, %s.\n", path)
	}
	return a.withBridge(c, func(b *bridge.Bridge) error {
		info, err := b.Inspect(ctx, "")
		if err == nil {
			err = site.signIn(ctx, b)
		}
		if err == nil {
			a.printNextSteps(site, info)
		}
		return err
	})
}

func (site addition) signIn(ctx context.Context, b *bridge.Bridge) error {
	if site.token == "" {
		return nil
	}
	return b.SignIn(ctx, "", bridge.Credentials{Token: site.token})
}

// copy returns what to keep of a private document, and the nth choice of a path for it beside the config.
func (site addition) copy(nth int) (data []byte, path string, err error) {
	data, suffix := site.Data, ".openapi.yaml"
	switch {
	case site.Conversion == nil && site.HasLinks():
		return nil, "", errors.New("the manifest is private and in several files; put the site in the config, " +
			"with the token in its headers")
	case site.Conversion == nil:
		suffix = ".aura.json"
	case site.HasLinks(): // its manifest is one file
		data, suffix = site.Conversion.Manifest, ".aura.json"
	case bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("{")):
		suffix = ".openapi.json"
	}
	if nth > 1 {
		suffix = fmt.Sprint("-", nth, suffix)
	}
	path, err = filepath.Abs(filepath.Join(filepath.Dir(site.configPath), site.name+suffix))
	return data, path, err
}

// saveNewCopy writes over no file.
func (site addition) saveNewCopy() (string, error) {
	for nth := 1; ; nth++ {
		data, path, err := site.copy(nth)
		if err != nil {
			return "", err
		}
		if _, err := os.Lstat(path); err != nil {
			return path, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), atomicfile.Write(path, data))
		}
	}
}
