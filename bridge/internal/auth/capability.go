package auth

import (
	"context"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
)

// usualTokens are where a sign-in reply has its token, at a site that hints at bearer auth.
var usualTokens = []string{"/access_token", "/accessToken", "/token"}

// capability signs in through the site's own sign-in capability.
type capability struct{ passive }

func (capability) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	if a.Catalog.SignIn == nil {
		return nil, errOtherWay
	}
	r, err := a.Catalog.BuildOwn(a.Catalog.SignIn, a.Arguments)
	if err != nil {
		return nil, err
	}
	return a.Send(ctx, r)
}

func (capability) Interpret(x *Exchange) {
	if x.Role != site.SignIn {
		return
	}
	x.Secrets.AddCredentials(secret.InParameters(x.Result.Headers["Location"])...)
	x.Secrets.AddCredentials(secret.InParameters(jsondoc.Raw(x.Result.Data).Text())...)
	if pointer := x.Catalog.Site.Config.Login.TokenPointer; pointer != "" {
		takeToken(x, []string{pointer})
	} else if x.Catalog.Manifest.AuthHint == "bearer" {
		takeToken(x, usualTokens)
	}
	hide := secret.Hide
	if !x.Succeeded { // a failure's {"password": "is too short"} is no secret
		hide = secret.HideTokens
	}
	if data, err := jsondoc.Parse(x.Result.Data); err == nil {
		x.Found = append(x.Found, hide(data)...)
		x.Result.Data = jsondoc.Marshal(data)
	}
}
