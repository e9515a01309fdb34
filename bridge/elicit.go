package bridge

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const (
	consentLife = 5 * time.Minute
	consentKey  = "confirm"
)

// Some hosts accept a form with no fields by themselves, so a yes is a field.
var consentForm = json.RawMessage(`{"type":"object","properties":{"confirm":{"type":"boolean","title":"Allow this request"}},` +
	`"required":["confirm"]}`)

// elicitor asks a client's user, in whichever way the client's protocol era has.
type elicitor struct {
	request *mcp.CallToolRequest
	// question is what to answer the client with, after errAsked.
	question *mcp.CallToolResult
}

// asker returns nil for a client that cannot show a form. mcp-go does not check that.
func (e *elicitor) asker(ctx context.Context) asker {
	showsForms := func(c mcp.ClientCapabilities) bool {
		return c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
	}
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern {
		if showsForms(*info.ClientCapabilities) {
			return e.askByResult
		}
		return nil
	}
	client, ok := server.ClientSessionFromContext(ctx).(interface {
		server.SessionWithElicitation
		GetClientCapabilities() mcp.ClientCapabilities
	})
	if ok && showsForms(client.GetClientCapabilities()) {
		return askByRequest
	}
	return nil
}

func saidYes(result *mcp.ElicitationResult) bool {
	content, _ := result.Content.(map[string]any)
	return result.Action == mcp.ElicitationResponseActionAccept && content[consentKey] == true
}

// askByRequest is the way before 2026-07-28. The call waits, so its yes serves no other.
func askByRequest(ctx context.Context, c *call, question string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, consentLife)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	result, err := c.server.RequestElicitation(ctx,
		mcp.ElicitationRequest{Params: mcp.ElicitationParams{Message: question, RequestedSchema: consentForm}})
	if err != nil {
		return false, toolgen.Fail(toolgen.ConsentNeeded, "The question about %s got no answer (%s). Nothing was sent.",
			c.tool.name, text.Line(err.Error(), 200))
	}
	return result != nil && saidYes(result), nil
}

// askByResult is the way of 2026-07-28: the question is a result, and the client
// calls again with the answer and a state that it could have made up. So each
// question leaves a ticket in the store, which one answer spends, on any replica.
func (e *elicitor) askByResult(ctx context.Context, c *call, question string) (bool, error) {
	params := e.request.Params
	if answer := server.ElicitationResponse(params.InputResponses, consentKey); answer != nil {
		spent, seal := false, c.seal(params.RequestState)
		err := c.updateTickets(ctx, func(open []ticket) []ticket {
			rest := slices.DeleteFunc(slices.Clone(open), func(t ticket) bool { return t.Seal == seal })
			spent = len(rest) < len(open)
			return rest
		})
		if err != nil || spent || !saidYes(answer) {
			return spent && saidYes(answer), err
		}
	}
	nonce := rand.Text()
	issued := ticket{c.seal(nonce), time.Now().Add(consentLife).UTC()}
	if err := c.updateTickets(ctx, func(open []ticket) []ticket { return append(open, issued) }); err != nil {
		return false, err
	}
	e.question = server.NewInputRequestBuilder(nonce).Elicit(consentKey,
		mcp.ElicitationParams{Message: question, RequestedSchema: consentForm}).ToolResult()
	return false, errAsked
}

// ticket is a question that has not been answered. It is stored.
type ticket struct {
	Seal    string    `json:"seal"`
	Expires time.Time `json:"expires"`
}

// seal binds a nonce to the exact request. The nonce is not stored, so the
// store tells nothing about the request.
func (c *call) seal(nonce string) string {
	mac := hmac.New(sha256.New, []byte(nonce))
	r := c.request
	_, _ = fmt.Fprintf(mac, "%q %q %q %q %q %q", c.user.name, c.site.Name, r.Method, r.URL, r.Header, r.Body)
	return hex.EncodeToString(mac.Sum(nil))
}

// updateTickets changes the user's open questions, of which the newest are kept.
func (c *call) updateTickets(ctx context.Context, change func(open []ticket) []ticket) error {
	err := c.store.Update(ctx, "consent/v1/"+url.PathEscape(c.user.name), consentLife, func(old json.RawMessage) (json.RawMessage, error) {
		var open []ticket
		if old != nil && json.Unmarshal(old, &open) != nil {
			open = nil // the user is just asked again
		}
		open = change(slices.DeleteFunc(open, func(t ticket) bool { return time.Now().After(t.Expires) }))
		if len(open) == 0 {
			return nil, nil
		}
		return json.Marshal(open[max(0, len(open)-maxCallsPerUser):])
	})
	if err != nil {
		return c.storeFailure(err, "Nothing was sent.")
	}
	return nil
}
