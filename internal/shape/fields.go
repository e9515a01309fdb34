package shape

import (
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// fields keeps the given paths of the part at pointer. If none is there, they may start higher up, as they do when
// a model reads on after a cut, or at the items of the list that the part wraps.
func fields(data jsondoc.Raw, pointer string, given []string) (_ jsondoc.Raw, note string) {
	part, ok := data.Find(pointer)
	switch {
	case !ok:
		return data, ""
	case part[0] != '{' && part[0] != '[' && pointer == "":
		return data, " fields changed nothing, as the reply has none."
	case part[0] != '{' && part[0] != '[':
		return data, ""
	}
	kept := project(part, given)
	if kept.matched() {
		return data.Replace(pointer, kept.out), kept.missingNote("fields", part)
	}
	if below, whole := pathsBelow(pointer, given); whole {
		return data, ""
	} else if kept := project(part, below); kept.matched() {
		return data.Replace(pointer, kept.out), kept.missingNote("fields", part)
	}
	if at, list := mainList(part, maxWrappers); at != "" {
		if kept := project(list, given); kept.matched() {
			return data.Replace(pointer+at, kept.out), kept.missingNote("fields", list)
		} else if string(list) == "[]" { // an empty page of results
			return data, kept.missingNote("fields", part)
		}
	}
	return data.Replace(pointer, kept.out), kept.missingNote("fields", part)
}

// pathsBelow returns what remains of the paths that begin with the last names of pointer. whole is set if nothing remains of one.
func pathsBelow(pointer string, given []string) (below []string, whole bool) {
	const maxNames = 32
	var names []string
	for pointer != "" && len(names) < maxNames {
		var name string
		pointer, name = jsondoc.Split(pointer)
		if strings.Trim(name, "0123456789") != "" {
			names = slices.Insert(names, 0, name)
		}
	}
	for from := range names {
		above := strings.Join(names[from:], ".") + "."
		for _, path := range given {
			if strings.HasPrefix(above, path+".") {
				return nil, true
			}
			if rest, ok := strings.CutPrefix(path, above); ok {
				below = append(below, rest)
			}
		}
	}
	return below, false
}

// projection is a copy of data with only some paths.
type projection struct {
	*paths
	data, out jsondoc.Raw
}

func project(data jsondoc.Raw, given []string) *projection {
	p := &projection{paths: newPaths(given), data: data}
	if given != nil {
		p.copy(0, 0)
	}
	return p
}

func (p *projection) matched() bool { return len(p.missing()) < len(p.given) }

// copy writes the value at start. A list keeps all its items, so that skip counts the same with any fields.
func (p *projection) copy(start, depth int) (end int) {
	if c := p.data[start]; c != '{' && c != '[' {
		end = p.data.End(start)
		p.out = append(p.out, p.data[start:end]...)
		return end
	}
	p.out = append(p.out, p.data[start])
	first := len(p.out)
	end = p.data.Walk(start, func(name jsondoc.Raw, at int) int {
		if name == nil {
			p.separate(first)
			return p.copy(at, depth)
		}
		return p.copyMember(name, at, depth, first)
	})
	p.out = append(p.out, p.data[end-1])
	return end
}

func (p *projection) copyMember(name jsondoc.Raw, at, depth, first int) (end int) {
	step := p.enter(depth, name)
	if c := p.data[at]; step == nil || !step.wanted && c != '{' && c != '[' && c != 'n' {
		return p.data.End(at)
	}
	p.separate(first)
	p.out = append(append(p.out, name...), ':')
	written := len(p.out)
	if step.inner {
		end = p.copy(at, len(p.walked)) // even if all of it is wanted, to see whether the longer paths match
	} else {
		end = p.data.End(at)
	}
	step.see(p.data[at:end])
	if step.wanted {
		p.out = append(p.out[:written], p.data[at:end]...)
	}
	return end
}

func (p *projection) separate(first int) {
	if len(p.out) > first {
		p.out = append(p.out, ',')
	}
}
