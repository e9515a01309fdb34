package openapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

const (
	// maxAliasBytes bounds what a file's aliases stand for, with nodeBytes for each node beside its text.
	maxAliasBytes = 2 * MaxBytes
	nodeBytes     = 8
)

// yamlReader turns YAML nodes into a JSON tree. An alias shares its anchor's value.
type yamlReader struct {
	*file
	anchors       map[*yaml.Node]anchored
	size, aliased int
}

type anchored struct {
	value any
	size  int
}

func (f *file) parseYAML() error {
	f.lines = map[*jsondoc.Object]int{}
	var document yaml.Node
	err := yaml.Unmarshal(f.data, &document)
	if err != nil {
		return f.yamlError(err)
	}
	if len(document.Content) > 0 {
		r := yamlReader{file: f, anchors: map[*yaml.Node]anchored{}}
		f.root, err = r.read(document.Content[0])
	}
	return err
}

// yamlError finds the line of an error. The library gives none for a bad character or an unknown anchor.
func (f *file) yamlError(err error) error {
	match := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(unknown anchor '(.*)' referenced|.*)`).FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	if line == 0 {
		offset := bytes.IndexFunc(f.data, func(r rune) bool {
			return r == utf8.RuneError || r < ' ' && !strings.ContainsRune("\t\r\n", r) || r >= 0x7f && r < 0xa0
		})
		if match[3] != "" {
			offset = bytes.Index(f.data, []byte("*"+match[3]))
		}
		line = f.lineAt(max(offset, 0))
	}
	number := 0
	for content := range bytes.Lines(f.data) {
		number++
		if number == line && bytes.HasPrefix(bytes.TrimLeft(content, " "), []byte("\t")) {
			match[2] = "the line is indented with a tab; use spaces"
		}
	}
	return &conversion.Error{File: f.name, Line: line, Cause: "broken YAML: " + match[2]}
}

func (r *yamlReader) read(n *yaml.Node) (value any, err error) {
	before := r.size
	r.size += nodeBytes + len(n.Value)
	switch n.Kind {
	case yaml.AliasNode:
		return r.readAlias(n)
	case yaml.MappingNode:
		value, err = r.readMapping(n)
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = r.read(n.Content[i])
		}
		value = items
	default:
		value = scalar(n)
	}
	if n.Anchor != "" {
		r.anchors[n] = anchored{value, r.size - before}
	}
	n.Content = nil // the nodes take several times the memory of the tree
	return value, err
}

func (r *yamlReader) readAlias(n *yaml.Node) (any, error) {
	anchor, done := r.anchors[n.Alias]
	r.size += anchor.size
	r.aliased += anchor.size
	switch {
	case !done:
		return nil, &conversion.Error{File: r.name, Line: n.Line, Cause: fmt.Sprintf("the alias *%s is inside its own anchor", n.Value)}
	case r.aliased > maxAliasBytes:
		return nil, &conversion.Error{File: r.name, Line: n.Line,
			Cause: fmt.Sprintf("its YAML aliases expand past the limit of %d MiB", maxAliasBytes>>20)}
	}
	return anchor.value, nil
}

func (r *yamlReader) readMapping(n *yaml.Node) (*jsondoc.Object, error) {
	o := new(jsondoc.Object)
	r.lines[o] = n.Line
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		name, badName := r.read(key)
		value, err := r.read(n.Content[i+1])
		if err := cmp.Or(badName, err); err != nil {
			return nil, err
		}
		switch {
		case key.Tag == "!!merge":
			r.merge(o, value)
		case key.Kind == yaml.ScalarNode: // as written, so that 200, null and 1.10 are names like any other
			o.Set(key.Value, value)
		default:
			o.Set(scalarText(name), value)
		}
	}
	return o, nil
}

// merge applies the key <<, whose value is a mapping or a list of them.
func (r *yamlReader) merge(o *jsondoc.Object, value any) {
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	for _, source := range sources {
		for name, member := range jsondoc.AsObject(source).All() {
			r.aliased += 16 * nodeBytes
			if !o.Has(name) { // unlike an alias, this is a copy
				o.Set(name, member)
			}
		}
	}
}

// scalar reads a value by YAML's JSON schema, as OpenAPI asks. So a date is text, and so is 007.
func scalar(n *yaml.Node) any {
	switch n.Tag {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		if json.Valid([]byte(n.Value)) && strings.IndexAny(n.Value, "-0123456789") == 0 {
			return json.Number(n.Value)
		}
		var f float64 // such as .5, +1 or 0x10
		if padded := len(n.Value) > 1 && n.Value[0] == '0' && n.Value[1] <= '9'; !padded &&
			n.Decode(&f) == nil && math.Abs(f) <= math.MaxFloat64 {
			return json.Number(strconv.FormatFloat(f, 'f', -1, 64))
		}
	}
	return n.Value
}

// signOfCut says why a document in YAML seems to have lost its end, or is "". Unlike JSON, such a file often still parses.
// One or two flaws are no sign, as they must cost only their own operations.
func (c *converter) signOfCut(operations []*operation) string {
	const several = 5
	main := c.files[0]
	if !main.isYAML {
		return ""
	}
	seen := map[string]bool{}
	dangling := []string{}
	eachRef(main.root, func(_ *jsondoc.Object, ref string) {
		if ref[0] == '#' && !seen[ref] {
			seen[ref] = true
			if c.target(ref).err != nil {
				dangling = append(dangling, ref)
			}
		}
	})
	midLine := !bytes.HasSuffix(main.data, []byte("\n"))
	keys := c.root.Names()
	unfinished := slices.IndexFunc(operations, func(op *operation) bool {
		return op.Get("responses") == nil || op.err != nil && !errors.Is(op.err, errMethod)
	})
	switch {
	case c.root.Get("paths") == nil:
		return "it ends without any paths"
	case len(dangling) >= several && (midLine || 10*len(dangling) > len(seen)):
		return fmt.Sprintf("it ends without %d definitions that it refers to, such as %.200q", len(dangling), dangling[0])
	case midLine && keys[len(keys)-1] == "paths" && unfinished >= several && unfinished == len(operations)-1:
		return "it ends in the middle of the operation " + operations[unfinished].id
	}
	return ""
}
