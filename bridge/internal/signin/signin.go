// Package signin is what a person does with their account at a site, with no model: they sign in, sign out, and look at it.
package signin

import (
	"context"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/bridge/internal/toollist"
	"github.com/aura-mcp/aura-mcp/internal/oauth"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Service serves the user of each call's context. Its fields must be set before use.
type Service struct {
	Sites *site.Registry
	Users *account.Users
	Lists *toollist.Lists

	relays relays
}

// SignIn signs the context's user in to a site. An error is [site.ErrUnknown] or a *[toolgen.Failure].
func (v *Service) SignIn(ctx context.Context, name string, credentials auth.Credentials) (report account.SignInReport, err error) {
	err = v.withOwnAccount(ctx, name, func(a *account.Account) (err error) {
		report, err = a.SignIn(ctx, credentials)
		return err
	})
	return report, err
}

// Prompt says what the context's user must give to sign in to a site. Its errors are those of SignIn.
func (v *Service) Prompt(ctx context.Context, name string, refused *site.Read) (prompt auth.Prompt, err error) {
	err = v.withOwnAccount(ctx, name, func(a *account.Account) (err error) {
		prompt, err = a.Prompt(ctx, refused)
		return err
	})
	return prompt, err
}

// BeginOAuth returns the address at which the context's user lets the bridge use a site. The
// OAuth server sends them back to redirectURL, whose query goes to SignIn with flow.
func (v *Service) BeginOAuth(ctx context.Context, name, redirectURL string) (address string, flow oauth.Flow, err error) {
	err = v.withOwnAccount(ctx, name, func(a *account.Account) (err error) {
		address, flow, err = auth.BeginOAuth(ctx, a.Site, redirectURL)
		return err
	})
	return address, flow, err
}

// SignOut signs the context's user out of a site. Its errors are those of SignIn.
func (v *Service) SignOut(ctx context.Context, name string) error {
	return v.withOwnAccount(ctx, name, func(a *account.Account) error { return a.SignOut(ctx) })
}

// withOwnAccount changes the user's sign-in at a site, if they may have one of their own there.
func (v *Service) withOwnAccount(ctx context.Context, name string, change func(*account.Account) error) error {
	s, err := v.Sites.Current().Named(name)
	if err != nil {
		return err
	}
	err = v.Users.Do(ctx, func(u *account.User) (err error) {
		if !s.TakesSignInOf(u.Name) {
			return toolgen.Fail(toolgen.NotAllowed, "%s has one session for all users, so no user signs in or out.", s.Name)
		}
		v.Lists.Around(ctx, u, s, func() *session.Snapshot {
			err = change(u.At(s))
			return nil
		})
		return err
	})
	if err != nil {
		return account.FailureOf(err)
	}
	return nil
}

// Inspect reports on a site for the context's user, once it has been asked for its manifest and their state.
func (v *Service) Inspect(ctx context.Context, name string) (report account.Report, err error) {
	err = v.withCatalog(ctx, name, func(a *account.Account, c *site.Catalog) {
		if snapshot, err := a.Load(ctx, c); err == nil {
			a.Probe(ctx, c, snapshot)
		}
		report = a.Report(ctx)
	})
	return report, err
}

// Check makes a few harmless reads as the context's user.
func (v *Service) Check(ctx context.Context, name string) (readings []account.Reading, err error) {
	err = v.withCatalog(ctx, name, func(a *account.Account, c *site.Catalog) { readings = a.Check(ctx, c) })
	return readings, err
}

// withCatalog looks at the user's account at a site, once that has been asked for its manifest.
func (v *Service) withCatalog(ctx context.Context, name string, look func(*account.Account, *site.Catalog)) error {
	s, err := v.Sites.Current().Named(name)
	if err != nil {
		return err
	}
	return v.Users.Do(ctx, func(u *account.User) error {
		c, err := s.Fetched(ctx)
		if err != nil {
			return err
		}
		if !s.Serves(u.Name) {
			return s.NotServed()
		}
		look(u.At(s), c)
		return nil
	})
}
