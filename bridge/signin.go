package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const maxTokenBytes = 16 << 10

// Credentials are what a person signs in with: a token, or else arguments for
// the site's sign-in capability. With neither, the site's config is used.
type Credentials struct {
	Arguments json.RawMessage
	Token     string
}

// SignIn signs the context's user in to a site, without a model. The empty name
// stands for a lone site. An error is [ErrUnknownSite] or a *[toolgen.Failure].
func (b *Bridge) SignIn(ctx context.Context, site string, credentials Credentials) error {
	s, err := b.ownSite(ctx, site)
	if err != nil {
		return err
	}
	c, err := s.ready(ctx)
	switch {
	case err != nil:
		return err
	case credentials.Token != "" || credentials.Arguments == nil && s.Config.Token != "" && !s.signsInByItself():
		if err := checkToken(credentials.Token); err != nil {
			return toolgen.Fail(toolgen.InvalidArguments, "It was not kept: %v.", err)
		}
		return b.reset(ctx, s, session.SignedIn, strings.TrimPrefix(credentials.Token, "Bearer "))
	case c.signIn == nil && s.Config.Login.Capability != "":
		return toolgen.Fail(toolgen.NotAllowed, "%s has no usable capability %q, which login.capability names.", s.Name, s.Config.Login.Capability)
	case c.signIn == nil:
		return toolgen.Fail(toolgen.NotAllowed, "%s has no sign-in capability with a usual id. Name one in login.capability, or sign in with a token.", s.Name)
	}
	attempt := call{Bridge: b, via: viaPerson, site: s, name: c.signIn.capability.ID, arguments: credentials.Arguments}
	if result := attempt.run(ctx); result.Failure != nil {
		return withReason(result)
	}
	return nil
}

// SignOut runs a site's sign-out capability for the context's user, and forgets
// the session even if that fails. The bridge does not sign in again by itself
// until the user has. Its errors are those of [Bridge.SignIn].
func (b *Bridge) SignOut(ctx context.Context, site string) error {
	s, err := b.ownSite(ctx, site)
	if err != nil {
		return err
	}
	if c, err := s.ready(ctx); err == nil && c.signOut != nil {
		attempt := call{Bridge: b, via: viaPerson, site: s, name: c.signOut.capability.ID}
		if failure := attempt.run(ctx).Failure; failure != nil && failure.Code != toolgen.SignedOut {
			s.log.Warn("the site's own sign-out failed, so its session may live on there", "error", failure)
		}
	}
	return b.reset(context.WithoutCancel(ctx), s, session.SignedOut, "")
}

// ownSite finds a site at which the user may have a sign-in of their own.
func (b *Bridge) ownSite(ctx context.Context, name string) (*site, error) {
	s, err := b.sites.Load().named(name)
	if user := userOf(ctx); err == nil && user != "" && (s.Config.Shared || !s.serves(user)) {
		return nil, toolgen.Fail(toolgen.NotAllowed, "%s has one session for all users, so no user signs in or out.", s.Name)
	}
	return s, err
}

func (b *Bridge) reset(ctx context.Context, s *site, event session.Event, token string) error {
	u, err := b.users.hold(userOf(ctx), false)
	if err != nil {
		return err
	}
	defer b.users.release(u, false)
	l, c, base := u.link(s), s.catalog.Load(), s.url
	if c != nil {
		base = c.Base
	} else if at, err := b.sessionAt(l, base).Load(ctx); err == nil && at.Anonymous() {
		// The manifest may put the site at another URL, and so the session under another key.
		return toolgen.Fail(toolgen.Unreachable, "No sign-in at %s can be found until the site answers: %s. Nothing was changed.", s.Name, s.trouble())
	}
	if err := b.sessionAt(l, base).Reset(ctx, event, token); err != nil {
		return b.storeFailure(err, "Nothing was changed.")
	}
	l.setContext(aura.State{})
	if c != nil {
		if snapshot, err := b.load(ctx, l, c); err == nil {
			b.announceCall(ctx, u, l, b.probe(ctx, l, c, snapshot))
		}
	}
	return nil
}

func checkToken(token string) error {
	if len(token) > maxTokenBytes || !httpguts.ValidHeaderFieldValue(token) {
		return fmt.Errorf("a token must be one line of at most %d KiB", maxTokenBytes>>10)
	}
	return nil
}

// withReason adds what the site said to a failure, for a caller who gets no data.
func withReason(result *toolgen.Result) *toolgen.Failure {
	if result.Data == nil {
		return result.Failure
	}
	return toolgen.Fail(result.Failure.Code, "%s The site said: %s", result.Failure.Message, text.Line(jsondoc.Raw(result.Data).Text(), 300))
}
