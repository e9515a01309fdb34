package bridge

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// config copies a site into the internal form, so that its caller may go on changing its slices and maps.
func (s Site) config(opts *Options) site.Config {
	c := site.Config{
		Name: s.Name, URL: s.URL, Session: s.Session, Manifest: s.Manifest, Pin: s.Pin,
		HTTP: upstream.Options{
			Headers: maps.Clone(s.Headers), APIOrigins: slices.Clone(s.APIOrigins), Timeout: s.Timeout,
			CA: s.TLS.CA, Cert: s.TLS.Cert, Key: s.TLS.Key, UserAgent: "aura-mcp/" + opts.Version,
		},
		Token: s.Token, Login: site.Login(s.Login), Shared: s.Shared, ReadOnly: s.ReadOnly,
		Allow: slices.Clone(s.Allow), Deny: slices.Clone(s.Deny), Confirm: slices.Clone(s.Confirm),
		Consent: site.ConsentMode(cmp.Or(s.Consent, opts.Consent)), RateLimit: s.RateLimit,
	}
	c.Login.Arguments = slices.Clone(s.Login.Arguments)
	if opts.SignInHelp != nil {
		c.SignInHelp = func(name string) string { return opts.SignInHelp(name, s) }
	}
	return c
}
