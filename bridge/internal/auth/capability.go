package auth

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/session"
)

// usualTokens are where a sign-in reply has its token, at a site that hints at bearer auth.
var usualTokens = []string{"/access_token", "/accessToken", "/token"}

// tokenWords are in the name of a header that hands one out, unless csrfWords are too.
var (
	tokenWords = intent.Words{"token", "authorization", "jwt"}
	csrfWords  = intent.Words{"csrf", "xsrf"}
)

// capability signs in through the site's own sign-in capability.
type capability struct{ noWay }

// Configure reads login.arguments, which a form takes too.
func (capability) Configure(config *site.Config, found *site.ConfiguredAuth) error {
	arguments := config.Login.Arguments
	if arguments == nil {
		return nil
	}
	found.Complete = true
	found.Automatic = true
	if jsondoc.ParseObject(arguments) == nil {
		return errors.New("login.arguments must be a JSON object")
	}
	if found.Identity == nil {
		found.Identity = arguments
	}
	compact, _ := jsondoc.Compact(jsondoc.TrimBOM(arguments))
	_, found.Passwords = secret.HideArguments(compact)
	found.Secrets.AddCredentials(found.Passwords...)
	return nil
}

func (capability) Offered(c *site.Catalog) bool { return c.SignIn != nil }

func (capability) CanRenew(c *site.Catalog, _ *session.Snapshot) bool {
	return c.Site.Config.Login.Arguments != nil
}

func (capability) Prompt(_ context.Context, a Attempt) (Prompt, error) {
	return Prompt{Schema: a.Catalog.SignIn.Definition().RawInputSchema}, nil
}

func (capability) SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	r, err := a.Catalog.BuildOwn(a.Catalog.SignIn, a.Arguments)
	if err != nil {
		return nil, err
	}
	x, err := a.Send(ctx, r, nil)
	if err != nil {
		return nil, err
	}
	return x, x.Err()
}

func isSignInTool(x *Exchange) bool { return x.Role == site.SignIn && x.Tool != nil }

func (capability) Judge(x *Exchange, soFar Verdict) Verdict {
	if isSignInTool(x) && soFar == Succeeded && sentBack(x) {
		return SignedOut
	}
	return soFar
}

func (capability) Extract(x *Exchange, verdict Verdict, found *Findings) {
	if !isSignInTool(x) {
		return
	}
	x.Secrets.AddCredentials(secret.InParameters(x.Result.Headers["Location"])...)
	x.Secrets.AddCredentials(secret.InParameters(jsondoc.Raw(x.Result.Data).Text())...)
	found.Account = accountIn(x.Masked)
	switch login := x.config().Login; {
	case login.TokenHeader != "":
		takeHeaderToken(x, verdict, login.TokenHeader, found)
	case login.TokenPointer != "":
		takeToken(x, verdict, []string{inResult(x, login.TokenPointer)}, found)
		if verdict == Succeeded && found.Token == "" {
			x.Result.AddNote("No token was kept, as login.token_pointer finds no string in this reply.")
		}
	case isBareToken(x) && x.Reply.Header.Get("Set-Cookie") == "":
		takeToken(x, verdict, []string{""}, found)
	case x.Catalog.Manifest.AuthHint == "bearer" || x.IsGraphQL():
		takeToken(x, verdict, usualTokens, found)
	}
	if found.Token == "" && verdict == Succeeded {
		hintAtToken(x, found)
	}
	if x.Result.Data != nil {
		data, secrets := secret.TakeCredentials(x.Result.Data, verdict == Succeeded)
		x.Result.Data = json.RawMessage(data)
		found.Secrets = append(found.Secrets, secrets...)
	}
}

// inResult takes a pointer into a whole GraphQL reply too, as only that can lead to a token that is all of the root field's value.
func inResult(x *Exchange, pointer string) string {
	rest, isWhole := strings.CutPrefix(pointer, "/data/"+strings.TrimSuffix(x.Tool.ID(), "_mutation"))
	if x.IsGraphQL() && isWhole && (rest == "" || rest[0] == '/') {
		return rest
	}
	return pointer
}

// isBareToken reports whether the whole value of a GraphQL sign-in looks like a token, and not like a word such as "success".
func isBareToken(x *Exchange) bool {
	const shortest = 10
	value := jsondoc.Raw(x.Result.Data)
	return x.IsGraphQL() && len(value) >= shortest+len(`""`) && value[0] == '"' && !strings.Contains(value.Text(), " ")
}

// hintAtToken hides what may be a token that the bridge was not told of, and shows where it is.
func hintAtToken(x *Exchange, found *Findings) {
	if isBareToken(x) {
		takeToken(x, Failed, []string{""}, found)
	}
	for name := range x.Reply.Header {
		if !tokenWords.In(name) || csrfWords.In(name) || x.config().Login.TokenHeader != "" {
			continue
		}
		if x.Result.Headers == nil {
			x.Result.Headers = map[string]string{}
		}
		x.Result.Headers[name] = secret.InReply
	}
}

func takeHeaderToken(x *Exchange, verdict Verdict, name string, found *Findings) {
	token := withoutScheme(x.Reply.Header.Get(name), x.Catalog, "")
	switch usable := token != "" && checkToken(token) == nil; {
	case usable && verdict == Succeeded:
		found.Token = token
		found.Secrets = append(found.Secrets, token)
	case usable:
		found.Secrets = append(found.Secrets, token)
	case verdict == Succeeded:
		x.Result.AddNote("No token was kept, as this reply lacks the header that login.token_header names.")
	}
}

// accountIn names the account of a sign-in by its masked arguments. It returns "" if they are all secret.
func accountIn(masked jsondoc.Raw) string {
	arguments, _ := jsondoc.Parse(masked)
	var named bool
	jsondoc.MapStrings(arguments, func(value string) string {
		named = named || value != secret.Mask
		return value
	})
	if !named {
		return ""
	}
	return string(jsondoc.Canonical(arguments))
}

// sentBack reports whether a sign-in was redirected to its own form, or to a page that reports an error.
func sentBack(x *Exchange) bool {
	to := x.Reply.Redirect
	if to == nil || site.SaysSignedIn(x.State) {
		return false
	}
	from := strings.TrimSuffix(x.URL.Path, "/")
	there := strings.TrimSuffix(to.Path, "/")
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
