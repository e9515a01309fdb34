package toolgen

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	// minShare is the fewest characters of a value that are worth keeping.
	minShare = 100
	// maxCutDepth bounds how often the same bytes are scanned.
	maxCutDepth  = 16
	maxCutsNoted = 3
	// maxFieldsAdvice is the most characters that the advice on fields takes.
	maxFieldsAdvice = 600
	maxFieldsNoted  = 50
)

// cutter shrinks JSON to a budget of characters, and remembers where it cut.
type cutter struct {
	window  Window
	outline jsondoc.Outline
	cuts    []cut
	fields  []string // of the items in the outermost list that was cut
}

type cut struct {
	pointer     string
	unit        string
	kept, total int
}

func (c *cutter) shrink(value jsondoc.Raw, budget int, pointer string, depth int) jsondoc.Raw {
	switch {
	case fits(value, budget):
		return value
	case value[0] == '[':
		return c.keepLeading(value, budget, pointer, depth, "items")
	case value[0] == '"':
		return c.shrinkText(value, budget, pointer)
	case value[0] != '{': // a number with too many digits
		return c.shrinkText(jsondoc.Quote(value), budget, pointer)
	}
	if depth < maxCutDepth {
		if shrunk := c.shrinkMembers(value, budget, pointer, depth); shrunk != nil {
			return shrunk
		}
	}
	return c.keepLeading(value, budget, pointer, depth, "members")
}

func (c *cutter) shrinkText(quoted jsondoc.Raw, budget int, pointer string) jsondoc.Raw {
	used := len(`""`)
	end := 1
	kept := 0
	total := 0
	for at := 1; at < len(quoted)-1; total++ {
		size := charLen(quoted[at:])
		if used <= budget {
			used += width(quoted[at : at+size])
			if used <= budget {
				end, kept = at+size, kept+1
			}
		}
		at += size
	}
	c.cuts = append(c.cuts, cut{pointer, "characters", kept, total})
	return append(quoted[:end:end], '"')
}

// keepLeading keeps the whole elements that fit. If not even the first does, it
// keeps a part of that one, so that reading on always makes progress.
func (c *cutter) keepLeading(value jsondoc.Raw, budget int, pointer string, depth int, unit string) jsondoc.Raw {
	out := append(make(jsondoc.Raw, 0, max(budget, 2)), value[0])
	used := len("[]")
	kept := 0
	for name, element := range c.outline.Elements(value) {
		if used > budget {
			break
		}
		if name != nil {
			name = append(slices.Clip(name), ':')
		}
		room := budget - used - width(name)
		used += width(name) + widthUpTo(element, budget) + len(",")
		switch {
		case used <= budget:
		case kept == 0 && room >= minShare && depth < maxCutDepth:
			element = c.shrink(element, room, c.child(pointer, name, depth), depth+1)
		default:
			continue
		}
		kept++
		if kept > 1 {
			out = append(out, ',')
		}
		out = append(append(out, name...), element...)
	}
	if total := c.outline.Count(value); kept < total {
		c.cuts = append(c.cuts, cut{pointer, unit, kept, total})
	}
	out = append(out, value[len(value)-1])
	if value[0] == '[' {
		if names := out.Names(maxFieldsNoted); names != nil {
			c.fields = names
		}
	}
	return out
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
	for name, value := range c.outline.Elements(value) {
		room -= widthUpTo(name, budget) + len(":,")
		if room < 0 {
			return nil
		}
		members = append(members, member{name, value, widthUpTo(value, budget)})
	}
	bySize := slices.SortedStableFunc(slices.Values(members), func(a, b member) int { return b.width - a.width })
	total := 0
	for _, m := range members {
		total += m.width
	}
	// Best is one array that takes the whole cut. Failing that, the largest
	// members share what room the smaller ones leave.
	var share func(m member) int
	if i := slices.IndexFunc(bySize, func(m member) bool { return m.value[0] == '[' }); i >= 0 &&
		room-(total-bySize[i].width) >= max(minShare, room/10) {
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
	out := append(make(jsondoc.Raw, 0, budget), '{')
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
			fmt.Fprintf(&b, "; for more, call aura_read with the same tool, arguments and options, pointer %q and skip %d",
				cut.pointer, skipped+cut.kept)
		}
		b.WriteString(". ")
	}
	if more := len(c.cuts) - maxCutsNoted; more > 0 {
		fmt.Fprintf(&b, "%d other parts were cut too. ", more)
	}
	switch {
	case !c.window.Rereadable:
		b.WriteString("Do not repeat the call just to see the rest.")
	case c.fields != nil:
		const lead = "To fit more items, give aura_read fields, from: "
		names := text.Line(strings.Join(c.fields, ", "), max(20, min(c.window.MaxChars/8, maxFieldsAdvice)-len(lead)))
		b.WriteString(lead + names + ".")
	}
	return b.String()
}
