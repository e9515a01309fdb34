package auth

import (
	"encoding/json"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// renewalWords, in an action's id, mean that its credential replaces the one that it was called with.
var renewalWords = []string{"refresh", "renew", "rotate"}

// credential keeps the outputs that an AURA 2.0 action marks as credentials.
type credential struct{ noReader }

func (credential) Extract(x *Exchange, verdict Verdict, found *Findings) {
	if x.Tool == nil || x.Tool.Capability.Credentials == nil {
		return
	}
	takeToken(x, verdict, x.Tool.Capability.Credentials, found)
	if x.Role != site.SignIn && !givesOwnToken(x) {
		found.Token = ""
	}
}

// givesOwnToken tells an action that signs the caller in from one that makes a key for someone else.
func givesOwnToken(x *Exchange) bool {
	c := x.Tool.Capability
	tookToken := x.Out.URL != x.URL || len(x.Out.Header) > 0
	renews := slices.ContainsFunc(text.Words(c.ID), func(word string) bool { return slices.Contains(renewalWords, word) })
	required := slices.ContainsFunc(x.Catalog.Manifest.Capabilities, func(other *aura.Capability) bool {
		return slices.Contains(other.Requires, c.ID)
	})
	return renews || x.config().Token == "" && (!tookToken || required)
}

// takeToken hides the values at the pointers in a result. After a success, the first that can be a token becomes the session's.
func takeToken(x *Exchange, verdict Verdict, pointers []string, found *Findings) {
	data := jsondoc.Raw(x.Result.Data)
	var tokens []string
	for _, pointer := range pointers {
		value, ok := data.Find(pointer)
		if !ok || len(value) == 0 || slices.Contains([]string{"", "null", secret.InReply}, value.Text()) {
			continue
		}
		if value[0] == '"' && checkToken(value.Text()) == nil {
			tokens = append(tokens, value.Text())
		}
		data = data.Replace(pointer, jsondoc.Marshal(secret.InReply))
	}
	x.Result.Data = json.RawMessage(data)
	found.Secrets = append(found.Secrets, tokens...)
	if verdict == Succeeded && tokens != nil {
		found.Token = tokens[0]
	}
}
