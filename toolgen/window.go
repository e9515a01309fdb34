package toolgen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/internal/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/text"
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

const (
	// minShare is the fewest characters of a value that are worth keeping.
	minShare = 100
	// maxCutDepth bounds how often the same bytes are scanned.
	maxCutDepth  = 16
	maxCutsNoted = 3
)

// Show narrows the result to a window. What is over w.MaxChars goes from the end
// of the largest array, whole items at a time, or else from the end of a text.
// The data stays valid JSON, and the note says how to read on.
func (r *Result) Show(w Window) {
	if r.Failure != nil {
		w.Pointer, w.Skip = "", 0
	} else if w.Pointer != "" || w.Skip > 0 {
		r.pick(w)
	}
	if w.MaxChars > 0 && r.mayExceed(w.MaxChars) && width(r.JSON()) > w.MaxChars {
		r.fit(w)
	}
}

// mayExceed spares most results the cost of being measured.
func (r *Result) mayExceed(limit int) bool {
	const frame = 64
	return r.Failure != nil || r.Headers != nil || r.Note != "" || len(r.Data)+frame > limit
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
		r.Failure = Fail(InvalidArguments, "The pointer %q finds nothing in the reply. Try %s.", text.Line(w.Pointer, 200), cmp.Or(strings.Join(names, ", "), `"" for all of it`))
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

// cutter shrinks JSON to a budget of characters, and remembers where it cut.
type cutter struct {
	window Window
	cuts   []cut
}

type cut struct {
	pointer     string
	unit        string
	kept, total int
}

func (c *cutter) shrink(value jsondoc.Raw, budget int, pointer string, depth int) jsondoc.Raw {
	switch {
	case width(value) <= budget:
		return value
	case value[0] == '[':
		return c.keepLeading(value, budget, pointer, depth, "items")
	case value[0] != '{':
		return c.shrinkText(value.Text(), budget, pointer)
	}
	if depth < maxCutDepth {
		if shrunk := c.shrinkMembers(value, budget, pointer, depth); shrunk != nil {
			return shrunk
		}
	}
	return c.keepLeading(value, budget, pointer, depth, "members")
}

func (c *cutter) shrinkText(whole string, budget int, pointer string) jsondoc.Raw {
	used, end, kept := len(`""`), 0, 0
	var quoted []byte
	for end < len(whole) {
		_, size := utf8.DecodeRuneInString(whole[end:])
		quoted = jsondoc.AppendString(quoted[:0], whole[end:end+size])
		if used += width(quoted) - len(`""`); used > budget {
			break
		}
		end, kept = end+size, kept+1
	}
	c.cuts = append(c.cuts, cut{pointer, "characters", kept, utf8.RuneCountInString(whole)})
	return jsondoc.AppendString(nil, whole[:end])
}

// keepLeading keeps the whole elements that fit. If not even the first does, it
// keeps a part of that one, so that reading on always makes progress.
func (c *cutter) keepLeading(value jsondoc.Raw, budget int, pointer string, depth int, unit string) jsondoc.Raw {
	out := jsondoc.Raw{value[0]}
	used, kept, total := len("[]"), 0, 0
	for name, element := range value.Elements() {
		if total++; used > budget {
			continue
		}
		if name != nil {
			name = append(slices.Clip(name), ':')
		}
		room := budget - used - width(name)
		used += width(name) + width(element) + len(",")
		switch {
		case used <= budget:
		case kept == 0 && room >= minShare && depth < maxCutDepth:
			element = c.shrink(element, room, c.child(pointer, name, depth), depth+1)
		default:
			continue
		}
		if kept++; kept > 1 {
			out = append(out, ',')
		}
		out = append(append(out, name...), element...)
	}
	if kept < total {
		c.cuts = append(c.cuts, cut{pointer, unit, kept, total})
	}
	return append(out, value[len(value)-1])
}

// child is the pointer to the first element shown of the value at pointer.
func (c *cutter) child(pointer string, name jsondoc.Raw, depth int) string {
	switch {
	case name != nil:
		return jsondoc.Join(pointer, name[:len(name)-1].Text())
	case depth == 0:
		return pointer + "/" + strconv.Itoa(c.window.Skip)
	}
	return pointer + "/0"
}

// shrinkMembers keeps every member of an object, so that a total or a cursor
// beside a long list survives. It returns nil if there are too many for that.
func (c *cutter) shrinkMembers(value jsondoc.Raw, budget int, pointer string, depth int) jsondoc.Raw {
	type member struct {
		name, value jsondoc.Raw
		width       int
	}
	var members []member
	room := budget - len("{")
	for name, value := range value.Elements() {
		if room -= width(name) + len(":,"); room < 0 {
			return nil
		}
		members = append(members, member{name, value, width(value)})
	}
	bySize := slices.SortedStableFunc(slices.Values(members), func(a, b member) int { return b.width - a.width })
	total := 0
	for _, m := range members {
		total += m.width
	}
	// Best is one array that takes the whole cut. Failing that, the largest
	// members share what room the smaller ones leave.
	share := func(m member) int { return m.width }
	if i := slices.IndexFunc(bySize, func(m member) bool { return m.value[0] == '[' }); i >= 0 && room-(total-bySize[i].width) >= max(minShare, room/10) {
		share = func(m member) int {
			if &m.value[0] == &bySize[i].value[0] {
				return room - (total - m.width)
			}
			return m.width
		}
	} else {
		large := len(bySize)
		for ; large > 1 && bySize[large-1].width <= room/large; large-- {
			room -= bySize[large-1].width
		}
		if large == 0 || room/large < minShare || large > 2*maxCutsNoted {
			return nil
		}
		share = func(member) int { return room / large }
	}
	out := jsondoc.Raw{'{'}
	for _, m := range members {
		shrunk := c.shrink(m.value, share(m), jsondoc.Join(pointer, m.name.Text()), depth+1)
		out = append(append(append(append(out, m.name...), ':'), shrunk...), ',')
	}
	out[len(out)-1] = '}'
	return out
}

func (c *cutter) advice() string {
	var b strings.Builder
	for _, cut := range c.cuts[:min(len(c.cuts), maxCutsNoted)] {
		skipped := 0
		if cut.pointer == c.window.Pointer {
			skipped = c.window.Skip
		}
		fmt.Fprintf(&b, "Cut to fit: %s shows %d of %d %s", cmp.Or(cut.pointer, "data"), cut.kept, skipped+cut.total, cut.unit)
		if c.window.Rereadable {
			fmt.Fprintf(&b, "; for more, call aura_read with the same tool and arguments, pointer %q and skip %d", cut.pointer, skipped+cut.kept)
		}
		b.WriteString(". ")
	}
	if more := len(c.cuts) - maxCutsNoted; more > 0 {
		fmt.Fprintf(&b, "%d other parts were cut too. ", more)
	}
	if !c.window.Rereadable {
		b.WriteString("Do not repeat the call just to see the rest.")
	}
	return b.String()
}
