package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// The YAML library can fill a struct, but cannot expand variables after parsing,
// or name the key in an error. So its tree is walked here.

const maxNesting = 32 // an alias can refer to its own parent

var variable = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

var errUnset = errors.New("is not set")

// value is a node, with where it stands.
type value struct {
	file, dir string
	key       string // dotted, from the top
	line      int
	depth     int
	node      *yaml.Node
}

func (v value) fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %s: %w", v.file, max(v.line, 1), cmp.Or(v.key, "the config"), err)
}

func (v value) child(key string, line int, node *yaml.Node) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{v.file, v.dir, strings.Trim(v.key+"."+key, "."), line, v.depth + 1, node}
}

func (v value) isNull() bool { return v.node.ShortTag() == "!!null" }

// each visits the entries of a mapping, those merged in with << last.
func (v value) each(visit func(key string, v value) error) error {
	seen := map[string]bool{}
	var walk func(from value, merged bool) error
	walk = func(from value, merged bool) error {
		if from.isNull() {
			return nil
		}
		if from.node.Kind != yaml.MappingNode || from.depth > maxNesting {
			return from.fail(errors.New("must be a mapping of keys to values"))
		}
		var bases []*yaml.Node
		for pair := range slices.Chunk(from.node.Content, 2) {
			key := pair[0].Value
			entry := from.child(pair[0].Value, pair[0].Line, pair[1])
			switch {
			case pair[0].ShortTag() == "!!merge" && entry.node.Kind == yaml.SequenceNode:
				bases = append(bases, entry.node.Content...)
			case pair[0].ShortTag() == "!!merge":
				bases = append(bases, entry.node)
			case !seen[key]:
				seen[key] = true
				if err := visit(key, entry); err != nil {
					return err
				}
			case !merged:
				return entry.fail(errors.New("is given twice"))
			}
		}
		for _, base := range bases {
			if err := walk(from.child("", base.Line, base), true); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(v, false)
}

func (v value) fields(known fields) error {
	return v.each(func(key string, v value) error {
		read, ok := known[key]
		if !ok {
			return v.fail(fmt.Errorf("unknown key; the keys here are %s", strings.Join(slices.Sorted(maps.Keys(known)), ", ")))
		}
		if v.isNull() {
			return nil
		}
		return read(v)
	})
}

// without refuses a mapping that has a key. Commenting out the last item under a key must not lift a restriction.
func (v value) without(key, reason string) error {
	return v.each(func(found string, v value) error {
		if found == key {
			return v.fail(errors.New(reason))
		}
		return nil
	})
}

// text returns a scalar as it is written, with its variables expanded.
func (v value) text() (string, error) {
	if v.node.Kind != yaml.ScalarNode {
		return "", v.fail(errors.New("must be a single value, not a list or a mapping"))
	}
	var err error
	expanded := variable.ReplaceAllStringFunc(v.node.Value, func(match string) string {
		if match == "$${" {
			return "${"
		}
		name := match[len("${") : len(match)-1]
		setting, ok := os.LookupEnv(name)
		if !ok && err == nil {
			err = v.fail(fmt.Errorf("the environment variable %s %w", name, errUnset))
		}
		return setting
	})
	return expanded, err
}

func (v value) tree() (any, error) {
	switch {
	case v.node.Kind == yaml.MappingNode || v.depth > maxNesting:
		object := new(jsondoc.Object)
		return object, v.each(func(key string, v value) error {
			member, err := v.tree()
			object.Set(key, member)
			return err
		})
	case v.node.Kind == yaml.SequenceNode:
		items := make([]any, len(v.node.Content))
		for i, node := range v.node.Content {
			var err error
			if items[i], err = v.child("", node.Line, node).tree(); err != nil {
				return nil, err
			}
		}
		return items, nil
	case v.isNull():
		return nil, nil
	}
	// Only what JSON would also write that way is a number or a boolean. A password
	// such as 007 or 1e5 keeps its spelling, and is mended if the site wants a number.
	s, err := v.text()
	if literal, bad := jsondoc.Parse([]byte(s)); bad == nil &&
		(v.node.ShortTag() == "!!bool" || v.node.ShortTag() != "!!str" && !strings.ContainsAny(s, "eE")) {
		return literal, err
	}
	return s, err
}

// Variables lists the environment variables that a config file reads.
func Variables(path string) []string {
	data, _ := os.ReadFile(path)
	root, err := parseYAML(path, data)
	if err != nil {
		return nil
	}
	var names []string
	for nodes := []*yaml.Node{root}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		for _, match := range variable.FindAllStringSubmatch(nodes[0].Value, -1) {
			if match[1] != "" && !slices.Contains(names, match[1]) {
				names = append(names, match[1])
			}
		}
	}
	return names
}
