package shape

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// where keeps the items of a list that have all the wanted values.
func where(data jsondoc.Raw, pointer string, wanted jsondoc.Raw) (_ jsondoc.Raw, note string) {
	at, list := listFor(data, pointer)
	if list == nil {
		return data, " where changed nothing, as there is no list here."
	}
	f := newFilter(list, wanted)
	kept, n, total := f.run()
	if n == 0 && f.nearly {
		f = newFilter(list, wanted)
		f.ignoreQuotes = true
		kept, n, total = f.run()
	}
	note = fmt.Sprintf(" where kept %d of %d items", n, total)
	if at != pointer && at != "" {
		note += " of " + text.Line(at, 200)
	}
	return data.Replace(at, kept), note + "." + f.missingNote("where", list)
}

// listFor finds the list at pointer; else the one that pointer goes into, as it does to read on
// in a large item that where kept; else the one that the part wraps.
func listFor(data jsondoc.Raw, pointer string) (at string, list jsondoc.Raw) {
	const maxLevels = 8
	for at, level := pointer, 0; level < maxLevels; level++ {
		if part, ok := data.Find(at); ok && part[0] == '[' {
			return at, part
		} else if at == "" {
			break
		}
		at, _ = jsondoc.Split(at)
	}
	if part, ok := data.Find(pointer); ok {
		at, list = mainList(part, maxWrappers)
	}
	return pointer + at, list
}

type filter struct {
	*paths
	list       jsondoc.Raw
	conditions int
	// A model or a command line may give "7" for 7. That counts only if no item matches as it is.
	nearly, ignoreQuotes bool

	item, met int // the item that is being read, and how many conditions it has met
}

func newFilter(list, wanted jsondoc.Raw) *filter {
	var given []string
	for name := range wanted.Elements() {
		given = append(given, name.Text())
	}
	f := &filter{paths: newPaths(given), list: list}
	for name, value := range wanted.Elements() {
		step := f.steps[keyOf(name.Text())]
		if step.value == nil {
			f.conditions++
		}
		step.value = value
	}
	return f
}

func (f *filter) run() (out jsondoc.Raw, kept, total int) {
	out = jsondoc.Raw{'['}
	f.list.Walk(0, func(_ jsondoc.Raw, at int) int {
		f.item++
		f.met = 0
		end := f.read(at, 0, nil)
		if f.met == f.conditions {
			kept++
			if kept > 1 {
				out = append(out, ',')
			}
			out = append(out, f.list[at:end]...)
		}
		return end
	})
	return append(out, ']'), kept, f.item
}

// read compares the value at start, and all below it, with what is wanted there. In an array, any item may match.
func (f *filter) read(start, depth int, here *step) (end int) {
	if c := f.list[start]; c == '[' || c == '{' && (here == nil || here.inner) {
		end = f.list.Walk(start, func(name jsondoc.Raw, at int) int {
			if name == nil {
				return f.read(at, depth, here)
			}
			step := f.enter(depth, name)
			if step == nil {
				return f.list.End(at)
			}
			end := f.read(at, len(f.walked), step)
			step.see(f.list[at:end])
			return end
		})
	} else {
		end = f.list.End(start)
	}
	if here != nil && here.wanted && here.item != f.item && f.equal(f.list[start:end], here.value) {
		here.item = f.item
		f.met++
	}
	return end
}

func (f *filter) equal(got, want jsondoc.Raw) bool {
	switch {
	case bytes.Equal(got, want):
		return true
	case isNumber(got) && isNumber(want):
		return sameNumber(got, want)
	case (got[0] == '"') != (want[0] == '"') && bytes.Equal(unquoted(got), unquoted(want)):
		f.nearly = true
		return f.ignoreQuotes
	}
	return false
}

func unquoted(value jsondoc.Raw) []byte {
	if value[0] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}

func isNumber(value jsondoc.Raw) bool { return value[0] == '-' || '0' <= value[0] && value[0] <= '9' }

// sameNumber compares by value, with every digit: 1.50 is 15e-1.
func sameNumber(a, b jsondoc.Raw) bool {
	const longest = 100
	if len(a) > longest || len(b) > longest || !bytes.ContainsAny(a, ".eE") && !bytes.ContainsAny(b, ".eE") {
		return false
	}
	return plainNumber(json.Number(a)) == plainNumber(json.Number(b))
}

func plainNumber(n json.Number) string {
	if jsondoc.CheckNumber(n) != nil {
		return string(n)
	}
	decimal := jsondoc.Decimal(n)
	if strings.Contains(decimal, ".") {
		return strings.TrimSuffix(strings.TrimRight(decimal, "0"), ".")
	}
	return decimal
}
