package auth

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// usualTokens are where a sign-in reply has its token, at a site that hints at bearer auth.
var usualTokens = []string{"/access_token", "/accessToken", "/token"}

// capability signs in through the site's own sign-in capability.
type capability struct{ passive }

func (capability) Prompt(_ context.Context, a Attempt) (Prompt, error) {
	if a.Catalog.SignIn == nil {
		return Prompt{}, errOtherWay
	}
	return Prompt{Schema: a.Catalog.SignIn.Definition().RawInputSchema}, nil
}

func (capability) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	if a.Catalog.SignIn == nil {
		return nil, errOtherWay
	}
	r, err := a.Catalog.BuildOwn(a.Catalog.SignIn, a.Arguments)
	if err != nil {
		return nil, err
	}
	return a.Send(ctx, r, nil)
}

func (capability) Interpret(x *Exchange) {
	if x.Role != site.SignIn || x.Tool == nil {
		return
	}
	if x.Succeeded && sentBack(x) {
		x.Succeeded, x.SignedOut = false, true
	}
	x.Secrets.AddCredentials(secret.InParameters(x.Result.Headers["Location"])...)
	x.Secrets.AddCredentials(secret.InParameters(jsondoc.Raw(x.Result.Data).Text())...)
	if pointer := x.config().Login.TokenPointer; pointer != "" {
		if takeToken(x, []string{pointer}); x.Succeeded && x.Token == "" {
			x.Result.AddNote("No token was kept, as login.token_pointer finds no string in this reply.")
		}
	} else if x.Catalog.Manifest.AuthHint == "bearer" {
		takeToken(x, usualTokens)
	}
	if x.Result.Data != nil {
		data, found := secret.TakeCredentials(x.Result.Data, x.Succeeded)
		x.Result.Data, x.Found = json.RawMessage(data), append(x.Found, found...)
	}
}

// sentBack reports whether a sign-in was redirected to its own form, or to a page that reports an error.
func sentBack(x *Exchange) bool {
	to := x.Reply.Redirect
	if to == nil || x.State.Authenticated != nil && *x.State.Authenticated {
		return false
	}
	from, there := strings.TrimSuffix(x.URL.Path, "/"), strings.TrimSuffix(to.Path, "/")
	return reportsError(to) || there != "" && there == from || there == from+"/new"
}

// reportsError reports whether a URL has a parameter such as error or login_failed.
func reportsError(u *url.URL) bool {
	for name := range u.Query() {
		if words := text.Words(name); slices.Contains(words, "error") || slices.Contains(words, "failed") {
			return true
		}
	}
	return false
}
