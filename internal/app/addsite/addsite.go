// Package addsite is what the command add does: it finds what describes a site, tries the site, and writes it in the config.
package addsite

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// searchAbove is the number of capabilities past which listing them all would crowd a model's context.
const searchAbove = 60

// Adder adds sites to one config. All its fields are needed.
type Adder struct {
	Home, ConfigPath, UserAgent string
	Log                         *slog.Logger
	// LoadConfig reads what the config says for one site.
	LoadConfig func(site string) (*config.Config, error)
	// WithBridge runs work on a bridge to a config's sites.
	WithBridge func(c *config.Config, work func(*bridge.Bridge) error) error
}

// Report says what was found and done.
type Report struct {
	*source.Found
	Name, ConfigPath string
	// Existed is set if the config had the site already, and was left alone.
	Existed bool
	// Copy is where a private document was saved, or empty.
	Copy string
	// Searched is set if the site has too many tools to list.
	Searched bool
	// Proof is that of the token, or nil if none was given.
	Proof *bridge.Proof
	Info  *bridge.SiteInfo
}

// addition is one site on its way into the config.
type addition struct {
	Adder
	report Report
	token  string
}

// Add puts a site in the config. After an error the config is as it was, and the report holds what was found until then.
func (a Adder) Add(ctx context.Context, r Request) (Report, error) {
	found, err := a.search(ctx, r.Query)
	if err != nil {
		return Report{}, fmt.Errorf("nothing was added: %w", err)
	}
	unlock, err := a.lockConfig()
	if err != nil {
		return Report{}, err
	}
	defer unlock()
	site := &addition{a, Report{Found: found, Name: r.siteName(), ConfigPath: a.ConfigPath}, r.Token}
	known, _ := config.SiteURLs(a.ConfigPath) // config.Add reports a file that cannot be read
	for _, other := range known.NamesAt(found.Base.String()) {
		if other == r.name || r.name == "" {
			site.report.Name = other
			err := site.addAgain(ctx)
			return site.report, err
		}
	}
	if _, taken := known[site.report.Name]; taken {
		return Report{}, fmt.Errorf("%s already has another site named %s; choose a name with --name", a.ConfigPath, site.report.Name)
	}
	if err := site.addNew(ctx); err != nil {
		return Report{}, fmt.Errorf("nothing was added: %w", err)
	}
	return site.report, nil
}

// search adds to a failed search what the person can do about it.
func (a Adder) search(ctx context.Context, query source.Query) (*source.Found, error) {
	client, err := upstream.NewClient(upstream.Options{UserAgent: a.UserAgent})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	query.Token = strings.TrimPrefix(query.Token, "Bearer ")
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
func (a Adder) lockConfig() (unlock func(), err error) {
	if err := os.MkdirAll(a.Home, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(a.Home, "config.lock"))
	return func() { _ = lock.Unlock() }, lock.Lock()
}

// addNew saves a private document beside the config, unless the site turns out not to work.
func (s *addition) addNew(ctx context.Context) (err error) {
	r := &s.report
	entry := config.Entry{URL: r.Base.String(), Manifest: r.Address, TokenPrefix: r.Scheme}
	r.Searched = len(r.Manifest.Capabilities) > searchAbove
	if r.Searched {
		entry.Tools = bridge.ToolsSearch
	}
	if !r.Private {
		return s.tryAndWrite(ctx, entry)
	}
	r.Copy, err = s.saveCopy()
	if err != nil {
		return err
	}
	entry.Manifest = filepath.Base(r.Copy)
	err = s.tryAndWrite(ctx, entry)
	if err != nil {
		_ = os.Remove(r.Copy)
	}
	return err
}

// tryAndWrite tries the site as the bridge will serve it, signs in, and only then writes the config.
func (s *addition) tryAndWrite(ctx context.Context, entry config.Entry) (err error) {
	r := &s.report
	trial := &config.Config{Audit: "off"}
	if s.token != "" { // a sign-in belongs in the audit log
		trial, err = s.LoadConfig(r.Name)
		if err != nil {
			return err
		}
	}
	manifest, cleanUp, err := s.trialManifest()
	if err != nil {
		return err
	}
	defer cleanUp()
	trial.Sites = []bridge.Site{{Name: r.Name, URL: entry.URL, Manifest: manifest}}
	if r.Scheme != "" {
		trial.Sites[0].SendToken = aura.SendToken{Header: "Authorization", Prefix: r.Scheme}
	}
	return s.WithBridge(trial, func(b *bridge.Bridge) (err error) {
		r.Info, err = b.Inspect(ctx, "")
		if err != nil {
			return err
		}
		if r.Info.Stale {
			return errors.New(r.Info.Trouble)
		}
		return config.Add(s.ConfigPath, r.Name, entry, func() error { return s.signIn(ctx, b) })
	})
}

// addAgain leaves the config alone. It does take a new token, and renews a copy that add saved.
func (s *addition) addAgain(ctx context.Context) error {
	r := &s.report
	c, err := s.LoadConfig(r.Name)
	if err != nil && s.token != "" {
		return err
	}
	if err != nil { // its variables need not be set here
		c = &config.Config{Sites: []bridge.Site{{Name: r.Name, URL: r.Base.String(), Manifest: r.Address}}, Audit: "off"}
	}
	r.Existed = true
	if err := s.renewCopy(c.Sites[0].Manifest); err != nil {
		return err
	}
	return s.WithBridge(c, func(b *bridge.Bridge) (err error) {
		r.Info, err = b.Inspect(ctx, "")
		if err != nil {
			return err
		}
		return s.signIn(ctx, b)
	})
}

func (s *addition) signIn(ctx context.Context, b *bridge.Bridge) error {
	if s.token == "" {
		return nil
	}
	proof, err := b.SignInWithProof(ctx, "", bridge.Credentials{Token: s.token})
	s.report.Proof = &proof
	return err
}
