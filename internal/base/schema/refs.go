package schema

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const defsPrefix = "#/$defs/"

// addresses knows where each part of a schema is, as the site wrote it.
// Upgrading a schema moves its parts, so references are resolved before that.
type addresses struct {
	named map[string]*jsondoc.Object   // by the URL of an $id or an anchor
	bases map[*jsondoc.Object]*url.URL // the URL against which a node's reference resolves
}

func newAddresses(root *jsondoc.Object) *addresses {
	a := &addresses{map[string]*jsondoc.Object{location: root}, map[*jsondoc.Object]*url.URL{}}
	base, _ := url.Parse(location)
	a.add(root, base)
	return a
}

// add records every object under v, as a site may keep schemas under keys of its own, such as "components".
func (a *addresses) add(v any, base *url.URL) {
	if items, ok := v.([]any); ok {
		for _, item := range items {
			a.add(item, base)
		}
	}
	node := jsondoc.AsObject(v)
	if node == nil {
		return
	}
	name := func(address string) {
		if a.named[address] == nil {
			a.named[address] = node
		}
	}
	for _, keyword := range []string{"$id", "id"} {
		if id := node.Text(keyword); id != "" && len(id) <= maxAddress {
			resource, anchor := resolveAddress(base, id)
			if anchor != "" {
				name(resource.String() + "#" + anchor)
			} else if len(resource.String()) <= maxAddress {
				base = resource
				name(base.String())
			}
		}
	}
	for _, keyword := range []string{"$anchor", "$dynamicAnchor"} {
		if anchor := node.Text(keyword); anchor != "" {
			name(base.String() + "#" + anchor)
		}
	}
	if refOf(node) != "" {
		a.bases[node] = base
	}
	for _, member := range node.All() {
		a.add(member, base)
	}
}

// resolveAddress splits a reference into the absolute URL of a resource and a decoded fragment.
func resolveAddress(base *url.URL, ref string) (resource *url.URL, fragment string) {
	address, fragment, _ := strings.Cut(ref, "#")
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	if address == "" {
		return base, fragment
	}
	resource, err := base.Parse(address)
	if err != nil {
		resource = &url.URL{Opaque: address}
	}
	return resource, fragment
}

func refOf(node *jsondoc.Object) string {
	for _, keyword := range []string{"$ref", "$dynamicRef", "$recursiveRef"} {
		if ref := node.Text(keyword); ref != "" {
			return ref
		}
	}
	return ""
}

// targets finds what each reference points to. A reference that leads nowhere gets an *Error.
func (a *addresses) targets() map[*jsondoc.Object]any {
	found := make(map[*jsondoc.Object]any, len(a.bases))
	for node, base := range a.bases {
		found[node] = a.target(base, refOf(node))
	}
	return found
}

func (a *addresses) target(base *url.URL, ref string) any {
	resource, fragment := resolveAddress(base, ref)
	address := resource.String()
	if a.named[address] == nil {
		return &Error{"/$ref", "points outside the schema, and no file or URL is ever read for one"}
	}
	// A site that embeds a schema with an $id often means its pointers to start at the root still.
	for _, address := range []string{address, location} {
		if anchored := a.named[address+"#"+fragment]; anchored != nil {
			return anchored
		}
		if target, ok := jsondoc.Find(a.named[address], fragment); ok && oneSchema.fits(target) {
			return target
		}
	}
	return &Error{"/$ref", fmt.Sprintf("points to %q, which is no schema", ref)}
}

// link points a node's reference at the root or into the root's $defs, and normalizes its target.
func (n *normalizer) link(node *jsondoc.Object, target any) *Error {
	if err, ok := target.(*Error); ok {
		return err
	}
	if ref, ok := n.links[target]; ok {
		node.Set("$ref", ref)
		return nil
	}
	ref := node.Text("$ref")
	name := strings.Map(func(r rune) rune {
		if r < 0x80 && isWordByte(byte(r)) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, ref[strings.LastIndexAny(ref, "/#:")+1:])
	for name == "" || n.defs.Has(name) {
		name += "_" + strconv.Itoa(n.defs.Len())
	}
	n.defs.Set(name, target)
	n.links[target] = defsPrefix + name
	node.Set("$ref", defsPrefix+name)
	n.pending = append(n.pending, reference{ref, target})
	return nil
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}

// follow finds the target of a reference in a normalized schema, or nil.
func follow(root *jsondoc.Object, ref string) any {
	pointer, local := strings.CutPrefix(ref, "#")
	if target, ok := jsondoc.Find(root, pointer); local && ok && oneSchema.fits(target) {
		return target
	}
	return nil
}
