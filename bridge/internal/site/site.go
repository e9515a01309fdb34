// Package site holds the configured sites: each one's HTTP client, its manifest
// as a catalog of tools, and what its config allows. It knows nothing of users.
package site

import (
	"context"
	"log/slog"
	"net/url"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// maxProbes bounds how many users' states are asked of one site at once.
const maxProbes = 16

// Site holds one configured site's HTTP client, manifest source and current catalog.
type Site struct {
	identity
	ConfiguredAuth
	URL     *url.URL
	Log     *slog.Logger
	Client  *upstream.Client
	Source  *source.Source
	Started time.Time
	// Gate counts all users' calls, and Probes has a place for each state probe.
	Gate   *pace.Gate
	Probes chan struct{}

	catalog atomic.Pointer[Catalog]
	stop    context.CancelFunc
}

// identity is all that a site is made from. While it stays the same, the site keeps running.
type identity struct {
	Config Config
	Name   string // for messages; never empty
	Prefix string
	Longer []string // other sites' prefixes that start with this one
}

func (id identity) equal(other identity) bool {
	// Functions are never equal.
	id.Config.SignInHelp = nil
	other.Config.SignInHelp = nil
	return reflect.DeepEqual(id, other)
}

func (r *Registry) newSite(id identity) (*Site, error) {
	config := &id.Config
	if err := config.check(); err != nil {
		return nil, err
	}
	credentials, err := r.Configure(config)
	if err != nil {
		return nil, err
	}
	for name, value := range config.HTTP.Headers {
		credentials.Secrets.AddHeader(name, value)
	}
	for name, value := range config.HTTP.Query {
		credentials.Secrets.AddParameter(name, value)
	}
	client, err := upstream.NewClient(config.HTTP)
	address, _ := source.ParseSite(config.URL) // identify has checked it
	return &Site{
		identity: id, ConfiguredAuth: credentials, URL: address, Log: r.Log.With("site", id.Name), Client: client,
		Gate: new(pace.Gate), Probes: make(chan struct{}, maxProbes),
	}, err
}

// Catalog returns the site's current tools, or nil until a manifest has loaded.
func (s *Site) Catalog() *Catalog { return s.catalog.Load() }

// Serves reports whether a user may use the site. Credentials in the config serve others only if it is shared.
func (s *Site) Serves(user string) bool {
	return user == "" || s.Config.Shared || !s.Complete
}

// TakesSignInOf reports whether a user may have a sign-in of their own at the site.
func (s *Site) TakesSignInOf(user string) bool { return user == "" || !s.Config.Shared && !s.Complete }

// NotServed is the error for a user whom the site does not serve.
func (s *Site) NotServed() error {
	return toolgen.Fail(toolgen.NotAllowed, "%s has the owner's credentials in the config, and is not marked shared.", s.Name)
}

// AtHand returns the site's catalog, even that of the last good copy. If there is none yet, it waits for the first fetch.
func (s *Site) AtHand(ctx context.Context) (*Catalog, error) {
	return s.catalogAfter(ctx, s.Source.Serving())
}

// Ready is AtHand, but at the start it gives the site a moment to replace the last good copy.
func (s *Site) Ready(ctx context.Context) (*Catalog, error) {
	return s.catalogAfter(ctx, s.Source.Settled())
}

// Fetched is AtHand, but it does not settle for the last good copy until the site has been asked.
func (s *Site) Fetched(ctx context.Context) (*Catalog, error) {
	return s.catalogAfter(ctx, s.Source.Tried())
}

func (s *Site) catalogAfter(ctx context.Context, done <-chan struct{}) (*Catalog, error) {
	tasks.Await(ctx, done)
	if c := s.Catalog(); c != nil {
		return c, nil
	}
	return nil, toolgen.Fail(toolgen.Unreachable, "%s has no tools: %s.", s.Name, s.Trouble())
}

// Trouble says why the manifest is not loaded or not fresh, or is empty.
func (s *Site) Trouble() string {
	if err := s.Source.Err(); err != nil {
		return text.Line(s.Secrets.Text(strings.ReplaceAll(err.Error(), "\n", "; ")), 600)
	}
	if s.Catalog() == nil {
		return "its manifest is still loading"
	}
	return ""
}
