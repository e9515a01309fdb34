package bridge

import (
	"context"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// SiteInfo is a site as one user finds it. Its text has been made safe to show.
type SiteInfo struct {
	Name string
	// URL is the base of the site's requests.
	URL string
	// Title, Description, Version, AuthHint and RateLimit are from the manifest.
	Title, Description, Version, AuthHint string
	RateLimit                             aura.RateLimit
	// Pin is the value for [Site.Pin] that accepts just this manifest.
	Pin string
	// Trouble says what is wrong with the site, or is empty.
	Trouble string
	// Stale is set if the latest fetch failed, so that this is from the last good manifest.
	Stale    bool
	SignedIn bool
	// Tools are those that the config permits, sorted by name.
	Tools   []ToolInfo
	LeftOut []aura.LeftOut
	// SignIn is the tool that [Bridge.SignIn] runs, or nil.
	SignIn *mcp.Tool
}

// ToolInfo is a capability, and the tool that a model sees for it.
type ToolInfo struct {
	// ID is exactly as the site wrote it, for [Call], and so is not safe to show.
	ID               string
	Method, Template string
	// Available says whether the user's state allows it.
	Available    bool
	NeedsConsent bool
	Tool         mcp.Tool
}

// Inspect describes a site for the context's user, once it has been asked for
// its manifest. It calls no capability. The empty name stands for a lone site.
// An error is [ErrUnknownSite] or a *[toolgen.Failure].
func (b *Bridge) Inspect(ctx context.Context, site string) (*SiteInfo, error) {
	r, err := b.signIns.Inspect(ctx, site)
	if err != nil {
		return nil, err
	}
	c, m := r.Catalog, r.Catalog.Manifest
	info := &SiteInfo{
		Name: c.Site.Name, URL: r.URL, Title: r.Title, Description: r.Description,
		Version: m.Version, AuthHint: text.Line(m.AuthHint, 20), RateLimit: m.RateLimit,
		Pin: c.Digest, Trouble: r.Trouble, Stale: r.Stale, SignedIn: r.SignedIn, LeftOut: c.LeftOut,
	}
	for _, t := range c.Tools {
		info.Tools = append(info.Tools, ToolInfo{
			ID: t.Capability.ID, Method: t.Capability.Method, Template: text.Line(t.Capability.Template, 500),
			Available: c.Allows(r.State, t), NeedsConsent: t.NeedsConsent, Tool: t.Definition(),
		})
	}
	if c.SignIn != nil {
		info.SignIn = new(c.SignIn.Definition())
	}
	return info, nil
}

// Reading is what one read of [Bridge.Check] gave.
type Reading struct {
	Tool string
	// Status is 0 if no reply came. Header is as the site sent it, and is not masked.
	Status int
	Header http.Header
	// Works is set for a success that is no web page, SignedOut if the site wanted a sign-in,
	// and WebPage if it gave one where the manifest promises data.
	Works, SignedOut, WebPage bool
}

// Check tries a site for the context's user, with up to three reads that need no argument and are safe to send unasked.
// It follows no redirect, and does not sign in. Its errors are those of [Bridge.Inspect].
func (b *Bridge) Check(ctx context.Context, site string) ([]Reading, error) {
	found, err := b.signIns.Check(ctx, site)
	var readings []Reading
	for _, reading := range found {
		readings = append(readings, Reading(reading))
	}
	return readings, err
}
