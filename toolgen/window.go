package toolgen

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Window picks the part of a reply that a result shows.
type Window struct {
	// Pointer is a JSON Pointer into the data. Empty is all of it.
	Pointer string
	// Skip passes over that many items, members or characters of the part.
	Skip int
	// MaxChars bounds the result's JSON. Zero is no bound.
	MaxChars int
	// Rereadable is set if aura_read can fetch the same reply again.
	Rereadable bool
}

// Show narrows the result to a window. What is over w.MaxChars goes from the end
// of the largest array, whole items at a time, or else from the end of a text.
// The data stays valid JSON, and the note says how to read on.
func (r *Result) Show(w Window) {
	if r.Failure != nil {
		w.Pointer, w.Skip = "", 0
	} else if w.Pointer != "" || w.Skip > 0 && r.Data != nil {
		r.pick(w)
	}
	if w.MaxChars > 0 && r.mayExceed(w.MaxChars) && width(r.JSON()) > w.MaxChars {
		r.fit(w)
	}
}

// mayExceed spares most results the cost of being measured.
func (r *Result) mayExceed(limit int) bool {
	const frame = 64
	return r.Failure != nil || r.Headers != nil || r.Note != "" || r.URL != "" || r.File != nil || len(r.Data)+frame > limit
}

func (r *Result) pick(w Window) {
	found, ok := jsondoc.Find(jsondoc.Raw(r.Data), w.Pointer)
	part, _ := found.(jsondoc.Raw)
	if !ok || part == nil {
		var names []string
		for name := range jsondoc.Raw(r.Data).Elements() {
			if name == nil || len(names) == 30 {
				break
			}
			names = append(names, text.Line(jsondoc.Join("", name.Text()), 60))
		}
		r.Failure = Fail(InvalidArguments, "The pointer %q finds nothing in the reply. Try %s.",
			text.Line(w.Pointer, 200), cmp.Or(strings.Join(names, ", "), `"" for all of it`))
		r.Data = nil
		return
	}
	switch part[0] {
	case '"':
		whole := part.Text()
		part = jsondoc.AppendString(nil, whole[len(text.Prefix(whole, w.Skip)):])
	case '[', '{':
		at, skipped := 1, 0
		for name, value := range part.Elements() {
			if skipped == w.Skip {
				break
			}
			at, skipped = at+elementLen(name, value)+1, skipped+1
		}
		part = slices.Concat(part[:1], part[min(at, len(part)-1):])
	}
	r.Data = json.RawMessage(part)
}

func (r *Result) fit(w Window) {
	// No one else's text may crowd out the data, or the advice on how to read on.
	r.Note = text.Clean(r.Note, w.MaxChars/8)
	if r.Failure != nil {
		r.Failure = &Failure{r.Failure.Code, text.Clean(r.Failure.Message, w.MaxChars/4)}
	}
	for name, value := range r.Headers {
		r.Headers[name] = text.Clean(value, w.MaxChars/16)
	}
	data, note := jsondoc.Raw(r.Data), r.Note
	if data == nil || width(r.JSON()) <= w.MaxChars {
		return
	}
	r.Data = nil
	const usualAdvice = 250
	for budget := w.MaxChars - width(r.JSON()) - usualAdvice; ; {
		c := cutter{window: w}
		r.Data, r.Note = json.RawMessage(c.shrink(data, budget, w.Pointer, 0)), note
		r.AddNote(c.advice())
		over := width(r.JSON()) - w.MaxChars
		if over <= 0 {
			return
		}
		if budget <= 0 {
			r.Data, r.Note = nil, note
			r.AddNote("The reply was left out, as none of it fits in max_result_chars.")
			return
		}
		budget -= max(over, minShare)
	}
}

// width counts UTF-16 units, as hosts do. That is never fewer than the characters.
func width(data []byte) int {
	n := 0
	for _, c := range data {
		if c >= 0xf0 {
			n += 2
		} else if utf8.RuneStart(c) {
			n++
		}
	}
	return n
}

func elementLen(name, value jsondoc.Raw) int {
	if name == nil {
		return len(value)
	}
	return len(name) + len(":") + len(value)
}
