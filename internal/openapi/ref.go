package openapi

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// maxHops bounds a chain of references that each lead straight to the next.
const maxHops = 100

var errLoop = errors.New("is part of a loop of references that never reaches a definition")

// target is what a $ref leads to.
type target struct {
	value any
	err   error
}

// follow returns the object that v is or refers to. It is nil if that is not an object.
func (c *converter) follow(v any) (*jsondoc.Object, error) {
	for hops := 0; ; hops++ {
		o := jsondoc.AsObject(v)
		ref := o.Text("$ref")
		if ref == "" {
			return o, nil
		}
		t := c.target(ref)
		if hops == maxHops {
			t.err = errLoop
		}
		if t.err != nil {
			return nil, faultAt(o, "$ref %.200q %w", ref, t.err)
		}
		v = t.value
	}
}

func (c *converter) target(ref string) target {
	t, known := c.targets[ref]
	if known {
		return t
	}
	if href, fragment, within := strings.Cut(ref, "#"); !within {
		t = c.load(href)
	} else if t = c.target(href); t.err == nil {
		t = find(t.value, fragment)
	}
	c.targets[ref] = t
	return t
}

// find looks for a fragment as a URL has it, and then as it is written, since many tools do not escape a %.
func find(root any, fragment string) target {
	if pointer, err := url.PathUnescape(fragment); err == nil {
		if value, ok := jsondoc.Find(root, pointer); ok {
			return target{value: value}
		}
	}
	if value, ok := jsondoc.Find(root, fragment); ok {
		return target{value: value}
	}
	return target{err: errors.New("points to nothing")}
}

// load reads another file, and makes its references relative to the main one.
func (c *converter) load(href string) target {
	if c.opts.Load == nil {
		return target{err: errors.New("names another file, and none can be read from here")}
	}
	data, err := c.opts.Load(href)
	var f *file
	if err == nil {
		f, err = parseFile(href, data)
	}
	if err != nil {
		return target{err: fmt.Errorf("cannot be read: %w", err)}
	}
	c.files, c.size = append(c.files, f), c.size+len(data)
	moved := map[*jsondoc.Object]bool{} // an alias leads to one object twice
	eachRef(f.root, func(o *jsondoc.Object, ref string) {
		if !moved[o] {
			moved[o] = true
			o.Set("$ref", rebase(href, ref))
		}
	})
	return target{value: f.root}
}

// rebase resolves a reference that is written in the file at href. A leading ../ stays, for the loader to judge.
func rebase(href, ref string) string {
	other, fragment, _ := strings.Cut(ref, "#")
	base, badBase := url.Parse(href)
	to, err := url.Parse(other)
	switch {
	case other == "":
		other = href
	case badBase != nil || err != nil:
	case base.Host != "":
		other = base.ResolveReference(to).String()
	case to.Scheme == "" && !strings.HasPrefix(other, "/"):
		other = path.Join(path.Dir(href), other)
	}
	return other + "#" + fragment
}

func eachRef(v any, visit func(o *jsondoc.Object, ref string)) {
	switch v := v.(type) {
	case *jsondoc.Object:
		if ref := v.Text("$ref"); ref != "" {
			visit(v, ref)
		}
		for _, member := range v.All() {
			eachRef(member, visit)
		}
	case []any:
		for _, item := range v {
			eachRef(item, visit)
		}
	}
}

// checkWhole refuses YAML that has lost its end. Unlike JSON, that often still parses, so the signs
// are that it has no paths, or that several references dangle and either most do or the last line is unfinished.
func (c *converter) checkWhole(f *file) error {
	const several = 5
	if !f.isYAML {
		return nil
	}
	if c.root.Get("paths") == nil {
		return &Error{f.name, f.lastLine(), "it ends without any paths; is it cut short?"}
	}
	seen, dangling := map[string]bool{}, []string{}
	eachRef(f.root, func(_ *jsondoc.Object, ref string) {
		if ref[0] == '#' && !seen[ref] {
			if seen[ref] = true; c.target(ref).err != nil {
				dangling = append(dangling, ref)
			}
		}
	})
	if len(dangling) >= several && (2*len(dangling) > len(seen) || !bytes.HasSuffix(f.data, []byte("\n"))) {
		return &Error{f.name, f.lastLine(),
			fmt.Sprintf("it seems to be cut short: it ends without %d definitions that it refers to, such as %.200q",
				len(dangling), dangling[0])}
	}
	return nil
}
