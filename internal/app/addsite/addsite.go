// Package addsite is what the command add does: it finds what describes a site, works out where its API
// is and how it signs in, proves both with harmless reads, and only then writes the site in the config.
package addsite

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/mark3labs/mcp-go/mcp"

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
	Person                      Person
	// LoadConfig reads what the config says for one site.
	LoadConfig func(site string) (*config.Config, error)
	// WithBridge runs work on a bridge to a config's sites, in the home.
	WithBridge func(c *config.Config, work func(*bridge.Bridge) error) error
}

// Report says what was found and done.
type Report struct {
	*source.Found
	// Site is what was written in the config.
	Site bridge.Site
	// Existed is set if the config had the site already, and was left alone.
	Existed bool
	// Copy is where a private document was saved, or empty.
	Copy string
	// LeftTypedPath is set if the API turned out not to be under the path that was typed.
	LeftTypedPath bool
	// Seen is what the last reads showed.
	Seen Seen
	// Way is how the site signs in, if it wants that or the person asked to.
	Way Way
	// Proof is that of the sign-in, or nil if there was none.
	Proof *bridge.Proof
	Info  *bridge.SiteInfo
}

// addition is one site on its way into the config.
type addition struct {
	Adder
	Report
	request Request
	client  *upstream.Client
	scratch string // a folder for the manifests of trials
	// visitor is what the reads showed before any sign-in.
	visitor Seen
	// signInTool is the site's sign-in capability, once one has been found.
	signInTool *mcp.Tool
	// credentials are nil until the person has given some.
	credentials bridge.SignInMethod
}

// Add puts a site in the config. After an error the config is as it was, and the report holds what was found until then.
func (a Adder) Add(ctx context.Context, r Request) (Report, error) {
	client, err := upstream.NewClient(upstream.Options{UserAgent: a.UserAgent})
	if err != nil {
		return Report{}, err
	}
	defer client.Close()
	scratch, err := os.MkdirTemp("", "aura-mcp-add")
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	s := &addition{Adder: a, request: r, client: client, scratch: scratch}
	s.Site = r.site()
	err = s.add(ctx)
	if err != nil && !s.Existed {
		err = fmt.Errorf("nothing was added: %w", err)
	}
	return s.Report, err
}

func (s *addition) add(ctx context.Context) error {
	if s.request.Token != "" {
		s.Way = ByToken
		s.credentials = bridge.Credentials{Token: s.request.Token}
	}
	if err := s.find(ctx); err != nil {
		return err
	}
	if err := s.claimName(); err != nil {
		return err
	}
	if s.Existed {
		return s.addAgain(ctx)
	}
	s.Person.Found(s.Found)
	if err := s.prove(ctx); err != nil {
		return err
	}
	return s.write(ctx)
}

// claimName notices a site that the config has already, and refuses a name that another site has.
func (s *addition) claimName() error {
	known, _ := config.SiteURLs(s.ConfigPath) // config.Add reports a file that cannot be read
	for _, other := range append(known.NamesAt(s.request.Site.String()), known.NamesAt(s.Base.String())...) {
		if other == s.request.Name || s.request.Name == "" {
			s.Site.Name = other
			s.Existed = true
			return nil
		}
	}
	if _, taken := known[s.Site.Name]; taken {
		return fmt.Errorf("%s already has another site named %s; choose a name with --name", s.ConfigPath, s.Site.Name)
	}
	return nil
}

// write saves a private document beside the config, signs in for good, and writes the site.
func (s *addition) write(ctx context.Context) (err error) {
	unlock, err := s.lockConfig()
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.claimName(); err != nil { // another command may have been quicker
		return err
	}
	if s.Existed {
		return s.addAgain(ctx)
	}
	if len(s.Manifest.Capabilities) > searchAbove {
		s.Site.Tools = bridge.ToolsSearch
	}
	s.Site.Manifest = s.Address
	if !s.needsCopy() {
		s.Keep(filepath.Join(s.Home, "manifests"), s.Log)
		return s.signInAndWrite(ctx)
	}
	s.Copy, err = s.saveCopy()
	if err != nil {
		return err
	}
	s.Site.Manifest = filepath.Base(s.Copy)
	err = s.signInAndWrite(ctx)
	if err != nil {
		_ = os.Remove(s.Copy)
	}
	return err
}

// lockConfig keeps commands that run side by side from writing over each other's site.
func (a Adder) lockConfig() (unlock func(), err error) {
	if err := os.MkdirAll(a.Home, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(a.Home, "config.lock"))
	return func() { _ = lock.Unlock() }, lock.Lock()
}

func (s *addition) signInAndWrite(ctx context.Context) (err error) {
	c := &config.Config{Audit: "off"}
	if s.credentials != nil { // a sign-in belongs in the audit log
		c, err = s.LoadConfig(s.Site.Name)
		if err != nil {
			return err
		}
	}
	trial, err := s.trialSite()
	if err != nil {
		return err
	}
	c.Sites = []bridge.Site{trial}
	s.logLeftOut()
	return s.WithBridge(c, func(b *bridge.Bridge) (err error) {
		s.Info, err = b.Inspect(ctx, "")
		if err != nil {
			return err
		}
		if s.Info.Stale {
			return errors.New(s.Info.Trouble)
		}
		return config.Add(s.ConfigPath, s.Site, func() error { return s.signIn(ctx, b) })
	})
}

// addAgain leaves the config alone. It does sign in again, and renews a copy that add saved.
func (s *addition) addAgain(ctx context.Context) error {
	c, err := s.LoadConfig(s.Site.Name)
	if err != nil && (s.credentials != nil || s.request.Login) {
		return err
	}
	if err != nil { // its variables need not be set here
		c = &config.Config{Sites: []bridge.Site{{Name: s.Site.Name, URL: s.Base.String(), Manifest: s.Address, GraphQL: s.Endpoint(),
			Browse: s.Site.Browse}},
			Audit: "off"}
	}
	if err := s.renewCopy(c.Sites[0].Manifest); err != nil {
		return err
	}
	if s.credentials == nil && s.request.Login {
		s.credentials = s.person(ctx)
	}
	return s.WithBridge(c, func(b *bridge.Bridge) (err error) {
		s.Info, err = b.Inspect(ctx, "")
		if err != nil {
			return err
		}
		return s.signIn(ctx, b)
	})
}

func (s *addition) signIn(ctx context.Context, b *bridge.Bridge) error {
	if s.credentials == nil {
		return nil
	}
	proof, err := b.SignInWithProof(ctx, "", s.credentials)
	s.Proof = &proof
	return err
}
