package shape

import (
	"fmt"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	maxMissingNoted = 5
	maxNamesNoted   = 50
	// A path is cut at maxPath characters, as each of its prefixes is kept.
	maxPath = 500
)

// paths matches dotted paths against the names on the way into a value. It joins the names rather
// than splitting the paths, so a name may have a dot of its own, as "@odata.count" does.
type paths struct {
	given []string
	// steps has each path and each of its prefixes, with a dot in front and escaped as JSON escapes names.
	steps   map[string]*step
	longest int
	walked  []byte
}

type step struct {
	wanted bool        // a whole path, and not only a prefix
	inner  bool        // the prefix of another
	value  jsondoc.Raw // what where compares with
	seen   jsondoc.Raw // the first value that was found here, or a later one if that had no members
	item   int         // the last item, counted from 1, that had the value
}

func newPaths(given []string) *paths {
	p := &paths{steps: map[string]*step{}}
	for _, path := range given {
		p.given = append(p.given, text.Prefix(path, maxPath))
		key := keyOf(path)
		for end := 1; end < len(key); end++ {
			if key[end] == '.' {
				p.add(key[:end]).inner = true
			}
		}
		p.add(key).wanted = true
		p.longest = max(p.longest, len(key))
	}
	return p
}

func keyOf(path string) string {
	quoted := jsondoc.Quote([]byte(text.Prefix(path, maxPath)))
	return "." + string(quoted[1:len(quoted)-1])
}

func (p *paths) add(key string) *step {
	if p.steps[key] == nil {
		p.steps[key] = new(step)
	}
	return p.steps[key]
}

// enter returns the step for a member, by its quoted name, of the object that the first depth bytes of walked lead to.
func (p *paths) enter(depth int, name jsondoc.Raw) *step {
	if len(name)-len(`""`) > p.longest {
		return nil
	}
	p.walked = append(append(p.walked[:depth], '.'), name[1:len(name)-1]...)
	return p.steps[string(p.walked)]
}

func (s *step) see(value jsondoc.Raw) {
	if len(s.seen) <= len("null") {
		s.seen = value
	}
}

func (p *paths) missing() (missing []string) {
	for _, path := range p.given {
		if p.steps[keyOf(path)].seen == nil {
			missing = append(missing, path)
		}
	}
	return missing
}

// missingNote names the paths that were not found in root, and the fields that are there in place of the first.
func (p *paths) missingNote(argument string, root jsondoc.Raw) string {
	missing := p.missing()
	if missing == nil || string(root) == "[]" {
		return ""
	}
	names := root.Names(maxNamesNoted)
	for end, path := 0, missing[0]; end < len(path); end++ {
		if path[end] != '.' {
			continue
		}
		if step := p.steps[keyOf(path[:end])]; step.seen.Names(1) != nil {
			names = step.seen.Names(maxNamesNoted)
			for i, name := range names {
				names[i] = path[:end+1] + name
			}
		}
	}
	note := fmt.Sprintf(" In %s, nothing matches %s.", argument, text.Line(text.List(missing, maxMissingNoted), 300))
	if names != nil {
		note += fmt.Sprintf(" These exist: %s.", text.Line(strings.Join(names, ", "), 1000))
	}
	return note
}
