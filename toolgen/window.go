package toolgen

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Window picks the part of a reply that a result shows.
type Window struct {
	// Pointer is a JSON Pointer into the data. Empty is all of it.
	Pointer string
	// Skip passes over that many items, members or characters of the part.
	Skip int
	// MaxChars bounds the result's JSON. Zero is no bound. Up to 30,000 it
	// also keeps the result under 40,000 bytes, past which some hosts cut it again.
	MaxChars int
	// Rereadable is set if aura_read can fetch the same reply again.
	Rereadable bool
}

// Show narrows the result to a window. What is over w.MaxChars goes from the end
// of the largest array, whole items at a time, or else from the end of a text.
// The data stays valid JSON, and the note says how to read on, and how to ask for less.
func (r *Result) Show(w Window) {
	simple := r.isSimple()
	if w.Rereadable && r.Failure == nil && r.showsHTML() {
		r.AddNote("This is HTML. For its text, tables and links alone, call aura_read with markdown: true.")
	}
	if r.Failure != nil {
		w.Pointer = ""
		w.Skip = 0
	} else if w.Pointer != "" || w.Skip > 0 && r.Data != nil {
		r.pick(w)
	}
	if w.MaxChars > 0 && r.exceeds(limit(w.MaxChars)) {
		r.truncate(w)
	}
	if simple {
		r.simple = r.Data // a part of simple JSON is simple
	}
}

// showsHTML is false once the page has been turned into Markdown, which escapes a leading "<".
func (r *Result) showsHTML() bool { return r.html && jsondoc.Raw(r.Data).StartsWith('<') }

// exceeds spares most results the cost of being written out and measured.
func (r *Result) exceeds(l limit) bool {
	const frame = 64
	bare := r.Failure == nil && r.Headers == nil && r.Note == "" && r.URL == "" && r.File == nil && r.Media == nil
	if bare && len(r.Data)+frame <= int(l) && hostBytes(r.Data)+frame <= maxHostBytes {
		return false
	}
	return !fits(r.Data, int(l)) || l.excess(r.JSON()) > 0
}

func (r *Result) pick(w Window) {
	const maxNames = 30
	data := jsondoc.Raw(r.Data)
	part, ok := data.Find(w.Pointer)
	if !ok {
		var names []string
		if bytes.HasPrefix(data, []byte("{")) {
			for _, name := range data.Names(maxNames) {
				names = append(names, text.Line(jsondoc.Join("", name), 60))
			}
		}
		r.Failure = Fail(InvalidArguments, "The pointer %q finds nothing in the reply. Try %s.",
			text.Line(w.Pointer, 200), cmp.Or(strings.Join(names, ", "), `"" for all of it`))
		r.Data = nil
		return
	}
	r.Data = json.RawMessage(skip(part, w.Skip))
}

// skip drops the first n characters, items or members of a value.
func skip(value jsondoc.Raw, n int) jsondoc.Raw {
	at := 1
	switch {
	case n <= 0:
		return value
	case value[0] == '"':
		for ; n > 0 && at < len(value)-1; n-- {
			at += charLen(value[at:])
		}
	case value[0] == '[' || value[0] == '{':
		for name, element := range value.Elements() {
			at += elementLen(name, element) + len(",")
			if n == 1 {
				break
			}
			n--
		}
	default:
		return value
	}
	return slices.Concat(value[:1], value[min(at, len(value)-1):])
}

func (r *Result) truncate(w Window) {
	l := limit(w.MaxChars)
	data := jsondoc.Raw(r.Data)
	r.Data = nil
	r.shortenTexts(w.MaxChars)
	note := r.Note
	frame := width(r.JSON())
	r.Data = json.RawMessage(data)
	if data == nil || !r.exceeds(l) {
		return
	}
	// The start of the data shows how many bytes its characters take. Each further try reads all of it again.
	const usualAdvice = 250
	for budget := l.charsLike(data) - frame - usualAdvice - min(w.MaxChars/8, maxFieldsAdvice); ; {
		c := cutter{window: w, outline: r.outline}
		r.Data = json.RawMessage(c.shrink(data, budget, w.Pointer, 0))
		r.Note = note
		r.AddNote(c.advice())
		over := l.excess(r.JSON())
		if over <= 0 {
			return
		}
		if budget <= 0 {
			r.Data = nil
			r.Note = note
			r.AddNote("The reply was left out, as none of it fits in max_result_chars.")
			return
		}
		budget = min(budget, width(r.Data)) - max(over, minShare)
	}
}

// shortenTexts keeps anyone else's text from crowding out the data, or the advice on how to read on.
func (r *Result) shortenTexts(maxChars int) {
	r.Note = text.Clean(r.Note, maxChars/8)
	if r.Failure != nil {
		r.Failure = &Failure{r.Failure.Code, text.Clean(r.Failure.Message, maxChars/4)}
	}
	for name, value := range r.Headers {
		r.Headers[name] = text.Clean(value, maxChars/16)
	}
	for len(r.Headers) > 0 && limit(maxChars*2/3).excess(r.JSON()) > 0 {
		delete(r.Headers, slices.Max(slices.Collect(maps.Keys(r.Headers)))) // the X- names go first
	}
}

func elementLen(name, value jsondoc.Raw) int {
	if name == nil {
		return len(value)
	}
	return len(name) + len(":") + len(value)
}
