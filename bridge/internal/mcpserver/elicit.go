package mcpserver

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge/internal/call"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const consentKey = "confirm"

// Some hosts accept a form with no fields by themselves, so a yes is a field.
var consentForm = json.RawMessage(
	`{"type":"object","properties":{"confirm":{"type":"boolean","title":"Allow this request"}},"required":["confirm"]}`)

// elicitor asks a client's user, in whichever way the client's protocol era has.
type elicitor struct {
	server  *Server
	request *mcp.CallToolRequest
	// question is what to answer the client with, after call.ErrAsked.
	question *mcp.CallToolResult
}

// consent has no Ask for a client that cannot show a form. mcp-go does not check that.
func (e *elicitor) consent(ctx context.Context) call.Consent {
	showsForms := func(c mcp.ClientCapabilities) bool {
		return c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
	}
	consent := call.Consent{HostPrompts: true}
	client, elicits := server.ClientSessionFromContext(ctx).(interface {
		server.SessionWithElicitation
		GetClientCapabilities() mcp.ClientCapabilities
	})
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern {
		if showsForms(*info.ClientCapabilities) {
			consent.Ask = e.askByResult
		}
	} else if elicits && showsForms(client.GetClientCapabilities()) {
		consent.Ask = e.askByRequest
	}
	return consent
}

func form(q *call.Question) mcp.ElicitationParams {
	return mcp.ElicitationParams{Message: q.Text, RequestedSchema: consentForm}
}

func saidYes(result *mcp.ElicitationResult) bool {
	content, _ := result.Content.(map[string]any)
	return result.Action == mcp.ElicitationResponseActionAccept && content[consentKey] == true
}

// askByRequest is the way before 2026-07-28. The call waits, so its yes serves no other.
func (e *elicitor) askByRequest(ctx context.Context, q *call.Question) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, call.QuestionLife)
	defer cancel()
	defer context.AfterFunc(e.server.Tasks.Context(), cancel)()
	result, err := e.server.MCP.RequestElicitation(ctx, mcp.ElicitationRequest{Params: form(q)})
	if err != nil {
		return false, toolgen.Fail(toolgen.ConsentNeeded,
			"The question about %s got no answer (%s). Nothing was sent.", q.Tool, text.Line(err.Error(), 200))
	}
	return result != nil && saidYes(result), nil
}

// askByResult is the way of 2026-07-28: the question is a result, and the client calls again with the answer.
func (e *elicitor) askByResult(ctx context.Context, q *call.Question) (bool, error) {
	params := e.request.Params
	if answer := server.ElicitationResponse(params.InputResponses, consentKey); answer != nil {
		if spent, err := q.Spend(ctx, params.RequestState); err != nil || spent || !saidYes(answer) {
			return spent && saidYes(answer), err
		}
	}
	nonce, err := q.Issue(ctx)
	if err != nil {
		return false, err
	}
	e.question = server.NewInputRequestBuilder(nonce).Elicit(consentKey, form(q)).ToolResult()
	return false, call.ErrAsked
}
