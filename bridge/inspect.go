package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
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
	s, err := b.sites.Load().named(site)
	if err != nil {
		return nil, err
	}
	await(ctx, s.source.Tried())
	c, err := s.ready(ctx)
	if err != nil {
		return nil, err
	}
	u, err := b.users.hold(userOf(ctx), false)
	if err != nil {
		return nil, err
	}
	defer b.users.release(u, false)
	if !s.serves(u.name) {
		return nil, s.notServed()
	}
	if snapshot, err := b.load(ctx, u.link(s), c); err == nil {
		b.probe(ctx, u.link(s), c, snapshot)
	}
	r := b.report(ctx, u, s)
	for _, t := range r.tools() {
		r.Tools = append(r.Tools, ToolInfo{
			ID: t.capability.ID, Method: t.capability.Method, Template: text.Line(t.capability.Template, 500),
			Available: r.catalog.allows(r.state, t), NeedsConsent: t.needsConsent, Tool: t.Definition(),
		})
	}
	if r.catalog.signIn != nil {
		r.SignIn = new(r.catalog.signIn.Definition())
	}
	return &r.SiteInfo, nil
}

// report is what Inspect and aura_describe share. It lists no tools, as there may be thousands.
type report struct {
	SiteInfo
	catalog *catalog // nil until the site has a manifest
	state   aura.State
	context json.RawMessage
}

func (r *report) tools() []*tool {
	if r.catalog == nil {
		return nil
	}
	return r.catalog.tools
}

func (b *Bridge) report(ctx context.Context, u *user, s *site) report {
	r := report{SiteInfo: SiteInfo{Name: s.Name, URL: s.url.String(), Trouble: s.trouble()}, catalog: s.catalog.Load()}
	c, l := r.catalog, u.link(s)
	if c == nil {
		return r
	}
	m := c.Manifest
	r.URL, r.Pin, r.LeftOut, r.Version, r.RateLimit = c.Base.String(), c.Digest, c.leftOut, m.Version, m.RateLimit
	r.Title, r.Description, r.AuthHint = text.Line(m.Name, 200), text.Line(m.Description, 500), text.Line(m.AuthHint, 20)

	var troubles []string
	if r.Stale = r.Trouble != ""; r.Stale {
		troubles = append(troubles, "serving the last good manifest, as "+r.Trouble)
	}
	if c.foreign != nil {
		troubles = append(troubles,
			fmt.Sprintf("it calls %s; if you trust that, add it to this site's api_origins", text.List(c.foreign, 5)))
	}
	if snapshot, err := b.load(ctx, l, c); err != nil {
		troubles = append(troubles, err.Error())
	} else {
		if paused := snapshot.Paused(); paused != nil {
			troubles = append(troubles, paused.Error())
		}
		r.state = c.state(snapshot)
		r.SignedIn = snapshot.SignedIn() || snapshot.Token() != ""
		if own, _ := snapshot.State(c.Digest); own != nil && own.Authenticated != nil {
			r.SignedIn = *own.Authenticated
		}
		secrets := l.known(snapshot)
		context := l.contextFor(r.state)
		if context == nil && snapshot.Anonymous() && len(r.state.Context) <= maxContextBytes {
			context = r.state.Context
		}
		if compact, ok := jsondoc.Compact(context); ok {
			r.context = json.RawMessage(text.Clean(string(secrets.JSON(compact)), math.MaxInt))
		}
	}
	r.Trouble = strings.Join(troubles, "; ")
	return r
}
