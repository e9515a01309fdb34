package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/bridge/internal/call"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// The names of the two questions.
const (
	consentKey = "confirm"
	pageKey    = "page"
)

// Some hosts accept a form with no fields by themselves, so a yes is a field.
var consentForm = json.RawMessage(
	`{"type":"object","properties":{"confirm":{"type":"boolean","title":"Allow this request"}},"required":["confirm"]}`)

// elicitor asks a client's user about one call, in whichever way the client's protocol era has.
type elicitor struct {
	server  *Server
	request *mcp.CallToolRequest
	// question is what to answer the client with, if run returns nil.
	question *mcp.CallToolResult
	// invitation is the page that the call has offered, if any.
	invitation *call.Invitation
}

// run makes a call. If that offers a page, it sends the user there, and makes the call again once they have finished.
func (e *elicitor) run(ctx context.Context, request call.Request) *toolgen.Result {
	request.Consent = e.consent(ctx)
	result := e.server.Tools.Run(ctx, request)
	if e.invitation == nil {
		return result
	}
	if finished := e.sendToPage(ctx); e.question != nil {
		return nil
	} else if finished {
		return e.server.Tools.Run(ctx, request)
	}
	return result
}

// consent has only the ways to ask that the client declared. mcp-go does not check that.
func (e *elicitor) consent(ctx context.Context) call.Consent {
	client := e.server.declared(ctx)
	ask := e.askByRequest
	consent := call.Consent{HostPrompts: true, Client: client.name}
	modes := client.capabilities.Elicitation
	if server.IsModernRequest(ctx) {
		ask = e.askByResult
	} else if _, elicits := server.ClientSessionFromContext(ctx).(server.SessionWithElicitation); !elicits {
		modes = nil
	}
	if modes != nil && (modes.Form != nil || modes.URL == nil) {
		consent.Ask = ask
	}
	if modes != nil && modes.URL != nil {
		consent.Invite = func(i *call.Invitation) { e.invitation = i }
	}
	return consent
}

func form(q *call.Question) mcp.ElicitationParams {
	return mcp.ElicitationParams{Message: q.Text, RequestedSchema: consentForm}
}

// saidYes tells a no from no answer. A host with no one at its screen cancels each question.
func saidYes(answer *mcp.ElicitationResult) (bool, error) {
	if answer == nil || answer.Action == mcp.ElicitationResponseActionCancel {
		return false, call.ErrDismissed
	}
	content, _ := answer.Content.(map[string]any)
	return answer.Action == mcp.ElicitationResponseActionAccept && content[consentKey] == true, nil
}

// askByRequest is the way before 2026-07-28. The call waits, so its yes serves no other.
func (e *elicitor) askByRequest(ctx context.Context, q *call.Question) (bool, error) {
	ctx, cancel := e.waiting(ctx)
	defer cancel()
	answer, err := e.server.mcp.RequestElicitation(ctx, mcp.ElicitationRequest{Params: form(q)})
	if err != nil {
		return false, toolgen.Fail(toolgen.ConsentNeeded,
			"The question about %s got no answer (%s). Nothing was sent.", q.Tool, text.Line(err.Error(), 200))
	}
	return saidYes(answer)
}

// askByResult is the way of 2026-07-28: the question is a result, and the client calls again with the answer.
func (e *elicitor) askByResult(ctx context.Context, q *call.Question) (bool, error) {
	params := e.request.Params
	if answer := server.ElicitationResponse(params.InputResponses, consentKey); answer != nil {
		spent, err := q.Spend(ctx, params.RequestState)
		if err != nil {
			return false, err
		}
		if yes, err := saidYes(answer); spent || !yes {
			return yes, err
		}
	}
	nonce, err := q.Issue(ctx)
	if err != nil {
		return false, err
	}
	e.question = server.NewInputRequestBuilder(nonce).Elicit(consentKey, form(q)).ToolResult()
	return false, call.ErrAsked
}

// sendToPage reports whether the user opened the page and finished there. The client's answer
// says only that they opened it, and grants nothing, so it needs no ticket.
func (e *elicitor) sendToPage(ctx context.Context) bool {
	ctx, cancel := e.waiting(ctx)
	defer cancel()
	params := mcp.ElicitationParams{Mode: mcp.ElicitationModeURL, Message: e.invitation.Text, URL: e.invitation.URL}
	var answer *mcp.ElicitationResult
	modern := server.IsModernRequest(ctx)
	if !modern {
		params.ElicitationID = rand.Text()
		answer, _ = e.server.mcp.RequestElicitation(ctx, mcp.ElicitationRequest{Params: params}) // the result has the link anyway
	} else {
		answer = server.ElicitationResponse(e.request.Params.InputResponses, pageKey)
	}
	if modern && answer == nil {
		e.question = server.NewInputRequestBuilder("").Elicit(pageKey, params).ToolResult()
	}
	finished := answer != nil && answer.Action == mcp.ElicitationResponseActionAccept && e.invitation.Await(ctx)
	if finished && !modern {
		_ = e.server.mcp.SendElicitationComplete(ctx, server.ClientSessionFromContext(ctx), params.ElicitationID) // a result follows
	}
	return finished
}

// waiting returns a context for a wait on the user, which must hold up neither Close nor the exit of a stdio bridge.
func (e *elicitor) waiting(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, call.QuestionLife)
	for _, life := range []context.Context{e.server.Tasks.Context(), connection(ctx)} {
		stop := context.AfterFunc(life, cancel)
		context.AfterFunc(ctx, func() { stop() })
	}
	return ctx, cancel
}

// connection ends when the call's client has gone. Over HTTP the call's own context does.
func connection(ctx context.Context) context.Context {
	if client, ok := server.ClientSessionFromContext(ctx).(interface{ Connected() context.Context }); ok {
		return client.Connected()
	}
	return ctx
}
