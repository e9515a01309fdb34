package call

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// A summary's limits. The request itself is shown below it.
const (
	maxActionChars      = 80
	maxDescriptionChars = 400
	maxRows             = 20
	maxRowChars         = 200
)

// summarize puts the requests in words. Of a list it gives once what all have in common, and then a row for each.
func (p *presenter) summarize() link.Summary {
	var all []link.Summary
	for _, c := range p.batch.calls {
		all = append(all, summarize(c.request, p.secretsIn(c.request)))
	}
	first := all[0]
	if len(all) == 1 {
		return first
	}
	list := link.Summary{Action: first.Action, Description: first.Description, Several: true}
	differs := slices.ContainsFunc(all, func(s link.Summary) bool { return s.Action != first.Action || s.Description != first.Description })
	if differs { // as forms may
		list.Action = text.Label(p.batch.tool.ID())
		list.Description = ""
	}
	list.Action += fmt.Sprintf(", %d times", len(all))
	common := slices.DeleteFunc(slices.Clone(first.Rows), func(row link.Row) bool {
		return slices.ContainsFunc(all, func(s link.Summary) bool { return !slices.Contains(s.Rows, row) })
	})
	list.Rows = slices.Clone(common)
	for i, s := range all {
		var parts []string
		if differs {
			parts = append(parts, s.Action)
		}
		for _, row := range s.Rows {
			if !slices.Contains(common, row) {
				parts = append(parts, row.Label+": "+row.Value)
			}
		}
		list.Rows = append(list.Rows, link.Row{Label: fmt.Sprint("No. ", i+1), Value: cmp.Or(strings.Join(parts, "; "), "as above")})
	}
	return list
}

// summarize puts a request in words, with no secret in it.
func summarize(r *site.Request, secrets *secret.Set) link.Summary {
	if r.Submission != nil {
		return summarizeForm(r.Submission, secrets)
	}
	description := text.Line(r.Tool.Description, maxDescriptionChars)
	if strings.HasPrefix(description, r.Method+" /") { // that only repeats the request
		description = ""
	}
	s := link.Summary{Action: text.Label(r.Tool.ID()), Description: description}
	first, rest, _ := strings.Cut(description+" ", ". ")
	first = strings.TrimSpace(first)
	if first != "" && utf8.RuneCountInString(first) <= maxActionChars {
		s.Action = text.Capitalize(first)
		s.Description = strings.TrimSpace(rest)
	}
	arguments, _ := jsondoc.Parse(secrets.JSON(r.Masked))
	for name, value := range jsondoc.AsObject(arguments).All() {
		s.Rows = appendRows(s.Rows, name, value)
	}
	s.Rows = fewRows(s.Rows)
	if r.Dropped != nil {
		s.Rows = append(s.Rows, link.Row{Label: "Left out, as empty", Value: rowValue(text.List(r.Dropped, maxRows))})
	}
	return s
}

func fewRows(rows []link.Row) []link.Row {
	if len(rows) > maxRows {
		return append(rows[:maxRows], link.Row{Label: "And more", Value: "see the request below"})
	}
	return rows
}

// appendRows adds a row for each plain value in an argument, until there are too many. A list of plain values is one row.
func appendRows(rows []link.Row, name string, value any) []link.Row {
	if len(rows) > maxRows {
		return rows
	}
	list, _ := value.([]any)
	switch object := jsondoc.AsObject(value); {
	case object.Len() > 0:
		for member, inner := range object.All() {
			rows = appendRows(rows, name+" "+member, inner)
		}
	case slices.ContainsFunc(list, func(item any) bool { return jsondoc.AsObject(item) != nil }):
		for i, item := range list {
			rows = appendRows(rows, name+" "+strconv.Itoa(i+1), item)
		}
	default:
		rows = append(rows, link.Row{Label: cmp.Or(text.Label(name), "Value"), Value: rowValue(inWords(value))})
	}
	return rows
}

func inWords(value any) string {
	switch value := value.(type) {
	case string:
		return cmp.Or(value, "(empty)")
	case bool:
		return map[bool]string{true: "yes", false: "no"}[value]
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = inWords(item)
		}
		return cmp.Or(strings.Join(items, ", "), "(none)")
	case nil, *jsondoc.Object:
		return "(none)"
	default:
		return fmt.Sprint(value)
	}
}

// rowValue keeps a value on one line, so that it cannot pass for further rows.
func rowValue(s string) string {
	s = cutSaying(strings.ReplaceAll(s, secret.InReply, secret.Mask), maxRowChars)
	return text.Reveal(strings.NewReplacer("\r\n", " ↵ ", "\n", " ↵ ", "\r", " ↵ ").Replace(s))
}
