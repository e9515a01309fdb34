package pages

import (
	"cmp"
	"context"
	"net/url"

	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

const answerField = "answer"

func (v *pageRequest) approvalPage() webpage.Page {
	summary := v.Background().Summary
	label, these := "The exact request", "this request"
	if summary.Several {
		label, these = "The exact requests", "these requests"
	}
	page := webpage.Page{
		Title: cmp.Or(summary.Action, text.Label(v.Tool)), Quote: summary.Description,
		Lead: "Your assistant wants to do this on " + v.Site + ", in your name. " +
			"It may not be possible to undo. Nothing has been sent yet.",
		Facts:   v.facts(webpage.Fact{Label: "Tool", Value: v.Tool}),
		Details: webpage.Details{Label: label, Text: string(v.Detail())},
		Form: v.form(
			webpage.Button{Label: "Approve", Name: answerField, Value: string(link.Approved)},
			webpage.Button{Label: "Decline", Name: answerField, Value: string(link.Declined)}),
		Next: "If you approve, your assistant can send exactly " + these + ", one time. " + v.timeLeft(),
	}
	for _, row := range summary.Rows {
		page.Rows = append(page.Rows, webpage.Fact(row))
	}
	return page
}

// answer takes anything but Approve for a no.
func (h *handler) answer(v *pageRequest, posted url.Values) {
	ctx := context.WithoutCancel(v.r.Context()) // a second click hangs up
	outcome := link.Declined
	if posted.Get(answerField) == string(link.Approved) {
		outcome = link.Approved
	}
	l, err := h.Links.Answer(ctx, v.Link, outcome)
	if err != nil {
		h.closed(v.r, l, err).Write(v.w)
		return
	}
	donePage(l).Write(v.w)
}
