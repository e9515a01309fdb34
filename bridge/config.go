package bridge

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// config copies a site into the internal form, so that its caller may go on changing its slices and maps.
func (s Site) config(opts *Options) site.Config {
	c := site.Config{
		Name: s.Name, URL: s.URL, Session: s.Session, Manifest: s.Manifest, ManifestRoot: s.ManifestRoot, Pin: s.Pin,
		APIPath: s.APIPath, GraphQL: s.GraphQL, Browse: s.Browse, ShortNames: s.ShortNames,
		HTTP: upstream.Options{
			Headers: maps.Clone(s.Headers), Query: maps.Clone(s.Query), APIOrigins: slices.Clone(s.APIOrigins), Timeout: s.Timeout,
			CA: s.TLS.CA, Cert: s.TLS.Cert, Key: s.TLS.Key, UserAgent: "aura-mcp/" + opts.Version,
		},
		Token: s.Token, SendToken: s.SendToken, Basic: site.Basic(s.Basic), CSRF: aura.CSRF(s.CSRF), SignedOut: slices.Clone(s.SignedOut),
		Login: site.Login{
			Capability: s.Login.Capability, Logout: s.Login.Logout, Form: s.Login.Form,
			Arguments: slices.Clone(s.Login.Arguments), TokenPointer: s.Login.TokenPointer, TokenHeader: s.Login.TokenHeader,
		},
		Shared: s.Shared, ReadOnly: s.ReadOnly, Tools: site.ToolMode(s.Tools), List: slices.Clone(s.List), Files: s.Files,
		Allow: slices.Clone(s.Allow), Deny: slices.Clone(s.Deny), Confirm: slices.Clone(s.Confirm),
		Consent: site.ConsentMode(cmp.Or(s.Consent, opts.Consent)), RateLimit: s.RateLimit,
	}
	if s.Login.OAuth != nil {
		c.Login.OAuth = new(site.OAuth(*s.Login.OAuth))
		c.Login.OAuth.Scopes = slices.Clone(s.Login.OAuth.Scopes)
		c.Login.OAuth.Parameters = maps.Clone(s.Login.OAuth.Parameters)
	}
	for _, fit := range s.Capabilities {
		fit.Fixed = slices.Clone(fit.Fixed)
		fit.Fails = slices.Clone(fit.Fails)
		fit.Fields = slices.Clone(fit.Fields)
		c.Capabilities = append(c.Capabilities, site.Override(fit))
	}
	if opts.SignInHelp != nil {
		c.SignInHelp = func(name string) string { return opts.SignInHelp(name, s) }
	}
	return c
}
