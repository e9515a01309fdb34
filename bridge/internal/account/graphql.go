package account

import (
	"net/http"
	"slices"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// byGraphQL judges the reply to a GraphQL call, whose status says little. It leaves the root field's value
// as the result's data, or after errors those and that value. So a tool's rules and pointers apply to what a caller sees.
func byGraphQL(x *auth.Exchange, soFar auth.Verdict, opts exchangeOptions) auth.Verdict {
	if !x.IsGraphQL() || x.Fault != nil {
		return soFar
	}
	reply, ok := x.Tool.Capability.ReadGraphQL(x.Result.Data)
	switch {
	case !ok && soFar == auth.Succeeded && jsondoc.Raw(x.Result.Data).StartsWith('<'):
		return auth.WebPage
	case !ok && soFar == auth.Succeeded:
		return auth.Failed
	case !ok:
		return soFar
	}
	x.Result.Data = reply.Value
	if reply.Errors != nil {
		x.Result.Data = jsondoc.Marshal(jsondoc.NewObject("errors", jsondoc.Raw(reply.Errors), "data", jsondoc.Raw(reply.Value)))
	}
	x.Denial = gql.Denial(jsondoc.Raw(reply.Errors))
	lapsed := x.Denial == http.StatusUnauthorized || x.Denial != 0 && opts.proof ||
		slices.Contains(x.Catalog.Site.Config.SignedOut, x.Denial)
	refuses := reply.Failed || string(reply.Value) == "null" || string(reply.Value) == "false"
	switch {
	case lapsed, refuses && x.Role == site.SignIn && x.Reply.Status < http.StatusInternalServerError:
		return auth.SignedOut
	case reply.Failed && soFar == auth.Succeeded:
		return auth.Failed
	}
	return soFar
}

// isNull reports whether a GraphQL call gave no value, as a query for the current user does to a visitor.
func isNull(x *auth.Exchange) bool { return x.IsGraphQL() && string(x.Result.Data) == "null" }
