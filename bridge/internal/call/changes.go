package call

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
	"github.com/aura-mcp/aura-mcp/internal/htmlpage"
)

// summarizeForm says which button is pressed on which page, and what changes.
func summarizeForm(s *site.Submission, secrets *secret.Set) link.Summary {
	line := func(words string) string { return text.Line(secrets.Text(words), maxActionChars) }
	summary := link.Summary{
		Action:      fmt.Sprintf("%s, on the page %s", line(cmp.Or(s.Button, "Submit")), line(cmp.Or(s.Title, s.Form.Page.Path))),
		Description: "The form is " + text.Line(secrets.Text(htmlpage.NameOf(s.Form)), maxDescriptionChars) + ".",
	}
	filled := s.Filled.Controls()
	for i, control := range s.Form.Controls() {
		if slices.Equal(control.Values(), filled[i].Values()) {
			continue
		}
		label := text.Label(control[0].Name)
		if len(control) == 1 {
			label = cmp.Or(control[0].Label, label)
		}
		from, to := differingParts(secrets.Text(shownValue(control)), secrets.Text(shownValue(filled[i])))
		summary.Rows = append(summary.Rows, link.Row{Label: line(label), Value: "changes from " + quoted(from) + " to " + quoted(to)})
	}
	if summary.Rows == nil {
		summary.Description += " None of its values is changed."
	}
	summary.Rows = fewRows(summary.Rows)
	return summary
}

// shownValue is what a person sees in a control.
func shownValue(control htmlform.Control) string {
	options := control.Options()
	if options == nil {
		return strings.Join(control.Values(), ", ")
	}
	if len(options) == 1 && control[0].IsBox() {
		return inWords(options[0].Selected)
	}
	var labels []string
	for _, option := range options {
		if option.Selected {
			labels = append(labels, cmp.Or(option.Label, option.Value))
		}
	}
	return strings.Join(labels, ", ")
}

// differingParts drops most of what two long texts start and end with alike, so that the change is in view.
func differingParts(a, b string) (string, string) {
	const context = 30
	from, to := []rune(strings.ReplaceAll(a, "\r\n", "\n")), []rune(strings.ReplaceAll(b, "\r\n", "\n"))
	shorter := min(len(from), len(to))
	start, end := 0, 0
	for start < shorter && from[start] == to[start] {
		start++
	}
	for end < shorter-start && from[len(from)-1-end] == to[len(to)-1-end] {
		end++
	}
	part := func(whole []rune) (kept string) {
		kept = string(whole[max(0, start-context) : len(whole)-max(0, end-context)])
		if start > context {
			kept = "…" + kept
		}
		if end > context {
			kept += "…"
		}
		return kept
	}
	return part(from), part(to)
}

func quoted(value string) string {
	if value == "" {
		return "nothing"
	}
	return "“" + rowValue(value) + "”"
}
