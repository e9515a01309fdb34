package pages

import (
	"fmt"
	"net/url"

	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

const answerField = "answer"

func (v *pageRequest) approvalPage() webpage.Page {
	var description string
	if t := v.catalog.ToolNamed(v.Tool); t != nil {
		description = text.Line(t.Capability.Description, 200)
	}
	return webpage.Page{
		Title:   "Approve a request to " + v.Site + "?",
		Lead:    "Your assistant wants to send this request in your name. It may not be possible to undo. Nothing has been sent yet.",
		Facts:   v.facts(webpage.Fact{Label: "Tool", Value: v.Tool}, webpage.Fact{Label: "Purpose", Value: description}),
		Request: string(v.Detail()),
		Form: v.form(
			webpage.Button{Label: "Approve", Name: answerField, Value: string(link.Approved)},
			webpage.Button{Label: "Decline", Name: answerField, Value: string(link.Declined)}),
		Next: "If you approve, your assistant can send exactly this request, one time. " + v.timeLeft(),
	}
}

// answer takes anything but Approve for a no.
func (h *handler) answer(v *pageRequest, posted url.Values) {
	outcome := link.Declined
	page := webpage.Page{
		Title: "Declined", Lead: fmt.Sprintf("Nothing was sent to %s.", v.Site),
		Next: "You can close this tab. If your assistant tries again, it is told that you said no.",
	}
	if posted.Get(answerField) == string(link.Approved) {
		outcome = link.Approved
		page = webpage.Page{
			Done: true, Title: "Approved",
			Lead: fmt.Sprintf("Your assistant can now run %s on %s, one time, in the next ten minutes.", v.Tool, v.Site),
			Next: "Go back to your assistant. If it has not gone on by itself, tell it that you approved. You can close this tab.",
		}
	}
	if l, err := h.Links.Change(v.r.Context(), v.ID, func(l *link.Link) error { l.Close(outcome); return nil }); err != nil {
		page = h.closed(l, err)
	}
	page.Write(v.w)
}
