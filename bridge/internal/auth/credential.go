package auth

import (
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
)

// credential keeps the outputs that an AURA 2.0 action marks as credentials.
type credential struct{ passive }

func (credential) Interpret(x *Exchange) {
	if x.Tool != nil && x.Tool.Capability.Credentials != nil {
		takeToken(x, x.Tool.Capability.Credentials)
	}
}

// takeToken hides the values at the pointers in a result. The first becomes the session's token.
func takeToken(x *Exchange, pointers []string) {
	data, err := jsondoc.Parse(x.Result.Data)
	if err != nil {
		return
	}
	var found []string
	for _, pointer := range pointers {
		if value, _ := jsondoc.Find(data, pointer); value != nil && value != "" && value != secret.Mask {
			found, data = append(found, jsondoc.Raw(jsondoc.Marshal(value)).Text()), jsondoc.Replace(data, pointer, secret.Mask)
		}
	}
	if x.Succeeded && found != nil && site.CheckToken(found[0]) == nil {
		x.Token = found[0]
	}
	x.Found, x.Result.Data = append(x.Found, found...), jsondoc.Marshal(data)
}
