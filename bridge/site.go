package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// maxProbes bounds how many users' states are asked of one site at once.
const maxProbes = 16

// site is a Site at work.
type site struct {
	identity
	url       *url.URL
	log       *slog.Logger
	client    *upstream.Client
	source    *upstream.Source
	catalog   atomic.Pointer[catalog] // nil until a manifest has loaded
	secrets   secret.Set              // those in the config
	passwords []string                // those of them in login.arguments
	gate      pace.Gate
	probes    chan struct{}
	shared    *link // everyone's link, if the site is shared
	started   time.Time
	stop      context.CancelFunc
}

// identity is all that a site is made from. While it stays the same, the site keeps running.
type identity struct {
	Config Site
	Name   string // for messages; never empty
	Prefix string
	Longer []string // other sites' prefixes that start with this one
}

func (b *Bridge) newSite(id identity) (*site, error) {
	config := id.Config
	if mode := cmp.Or(config.Consent, b.opts.Consent); mode != ConsentAuto && mode != ConsentRequire && mode != ConsentOff {
		return nil, fmt.Errorf("consent is %q, and must be auto, require or off", mode)
	}
	if err := checkGlobs(slices.Concat(config.Allow, config.Deny, config.Confirm)); err != nil {
		return nil, err
	}
	s := &site{identity: id, log: b.log.With("site", id.Name), probes: make(chan struct{}, maxProbes)}
	if config.Login.Arguments != nil {
		arguments, _ := jsondoc.Parse(config.Login.Arguments)
		if jsondoc.AsObject(arguments) == nil {
			return nil, errors.New("login.arguments must be a JSON object")
		}
		s.passwords = secret.Hide(arguments)
		s.secrets.AddCredentials(s.passwords...)
	}
	if upstream.IsURL(config.Manifest) {
		if _, err := upstream.ParseURL(config.Manifest); err != nil {
			return nil, fmt.Errorf("manifest: %w", err)
		}
	}
	if err := checkToken(config.Token); err != nil {
		return nil, err
	}
	s.secrets.AddCredentials(config.Token)
	for _, value := range config.Headers {
		s.secrets.AddOthers(value, value[strings.LastIndexByte(value, ' ')+1:]) // "Basic X" may be echoed as X
	}
	var err error
	if s.url, err = upstream.ParseURL(config.URL); err != nil {
		return nil, err
	}
	s.client, err = upstream.NewClient(upstream.Options{
		Headers: config.Headers, APIOrigins: config.APIOrigins, Timeout: config.Timeout,
		CA: config.TLS.CA, Cert: config.TLS.Cert, Key: config.TLS.Key, UserAgent: "aura-mcp/" + b.opts.Version,
	})
	if config.Shared {
		s.shared = &link{site: s}
	}
	return s, err
}

// start begins to follow a site's manifest. before is the site that it replaces, or nil.
func (b *Bridge) start(s, before *site) {
	opts := upstream.SourceOptions{
		Place: upstream.Place{Site: s.url, Manifest: s.Config.Manifest}, Pin: s.Config.Pin, Log: s.log,
		Publish: func(e *upstream.Edition) {
			s.catalog.Store(newCatalog(s, e))
			b.changes.add("")
		},
	}
	if b.opts.Home != "" {
		opts.Dir = filepath.Join(b.opts.Home, "manifests")
	}
	// A change of, say, deny must not make the tools vanish for a moment.
	if before != nil && *before.url == *s.url && before.Config.Manifest == s.Config.Manifest && before.Config.Pin == s.Config.Pin {
		if c := before.catalog.Load(); c != nil {
			s.catalog.Store(newCatalog(s, c.Edition))
		}
	}
	ctx, stop := context.WithCancel(b.life)
	s.source, s.started, s.stop = upstream.NewSource(s.client, opts), time.Now(), stop
	b.background(func() { s.source.Run(ctx) })
}

// signsInByItself reports whether the config holds arguments for the sign-in.
func (s *site) signsInByItself() bool { return s.Config.Login.Arguments != nil }

// serves reports whether a user may use the site. The owner's credentials are lent to no one unasked.
func (s *site) serves(user string) bool {
	return user == "" || s.Config.Shared || s.Config.Token == "" && !s.signsInByItself()
}

func (s *site) notServed() error {
	return toolgen.Fail(toolgen.NotAllowed, "%s has the owner's credentials in the config, and is not marked shared.", s.Name)
}

// ready returns the site's catalog, waiting for the first fetch if there is none yet.
func (s *site) ready(ctx context.Context) (*catalog, error) {
	if s.catalog.Load() == nil {
		await(ctx, s.source.Settled())
	}
	if c := s.catalog.Load(); c != nil {
		return c, nil
	}
	return nil, toolgen.Fail(toolgen.Unreachable, "%s has no tools: %s.", s.Name, s.trouble())
}

// trouble says why the manifest is not loaded or not fresh, or is empty.
func (s *site) trouble() string {
	if err := s.source.Err(); err != nil {
		return text.Line(s.secrets.Text(strings.ReplaceAll(err.Error(), "\n", "; ")), 600)
	}
	if s.catalog.Load() == nil {
		return "its manifest is still loading"
	}
	return ""
}

func await(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
	}
}
