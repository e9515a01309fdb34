package auth

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// Wanted is the kind of thing that a sign-in needs from a person.
type Wanted int

// The kinds.
const (
	WantsArguments Wanted = iota // for the site's own form or capability
	WantsToken
	WantsBasic
	WantsOAuth // the person signs in at an OAuth server; see [BeginOAuth]
)

// Prompt is what a site's sign-in needs from a person.
type Prompt struct {
	Wanted Wanted
	// Schema is a JSON Schema of the fields to fill in. It has no properties if the config gives them all.
	Schema json.RawMessage
}

// The prompts that are the same at any site.
var (
	TokenPrompt = Prompt{WantsToken, json.RawMessage(`{"type":"object","required":["token"],"properties":{` +
		`"token":{"type":"string","format":"password","description":"An API key or access token, from your settings on the site"}}}`)}
	BasicPrompt = Prompt{WantsBasic, json.RawMessage(`{"type":"object","required":["user","password"],"properties":{` +
		`"user":{"type":"string"},"password":{"type":"string","description":"It will be stored, unencrypted"}}}`)}
)

// Credentials reads a person's answers, which are a JSON object.
func (p Prompt) Credentials(answers json.RawMessage) Credentials {
	given := jsondoc.ParseObject(answers)
	switch p.Wanted {
	case WantsToken:
		return Credentials{Token: strings.TrimSpace(given.Text("token"))} // it is usually pasted
	case WantsBasic:
		return Credentials{Basic: site.Basic{User: given.Text("user"), Password: given.Text("password")}}
	default:
		return Credentials{Arguments: answers}
	}
}

// Ask says what a person must give to sign in. challenge asks the site what it wants, where nothing else tells.
func Ask(ctx context.Context, a Attempt, challenge func() upstream.Challenge) (Prompt, error) {
	switch way := ownWay(a.Catalog); {
	case way != nil:
		return way.Prompt(ctx, a)
	case a.config().Login.Capability != "":
		return Prompt{}, noOwnWay(a.Catalog.Site)
	case a.Catalog.Manifest.AuthHint == "bearer":
		return TokenPrompt, nil
	}
	if named := challenge(); named.Names(basicScheme) && named.TokenScheme() == "" {
		return BasicPrompt, nil
	}
	return TokenPrompt, nil
}
