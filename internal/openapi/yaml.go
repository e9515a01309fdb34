package openapi

import (
	"bytes"
	"cmp"
	"encoding/json"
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

// yamlReader turns YAML nodes into a JSON tree. An alias shares its anchor's value.
type yamlReader struct {
	*file
	budget  *conversion.Budget
	anchors map[*yaml.Node]anchored
	weight  int // of all that has been read, with its aliases expanded
}

type anchored struct {
	value  any
	weight int
}

func (f *file) parseYAML(budget *conversion.Budget) error {
	f.lines = map[*jsondoc.Object]int{}
	var document yaml.Node
	err := yaml.Unmarshal(asYAML11(f.data), &document)
	if err != nil {
		if wrapped := conversion.Wrapping(f.name, f.data); wrapped != nil {
			return wrapped
		}
		return f.yamlError(err)
	}
	if len(document.Content) > 0 {
		r := yamlReader{file: f, budget: budget, anchors: map[*yaml.Node]anchored{}}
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
	before := r.weight
	n.Value = scalarValue(n)
	r.weight += valueBytes + len(n.Value)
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
		r.anchors[n] = anchored{value, r.weight - before}
	}
	n.Content = nil // the nodes take several times the memory of the tree
	return value, err
}

// readAlias pays for a copy, since whatever walks the tree will meet the value again.
func (r *yamlReader) readAlias(n *yaml.Node) (any, error) {
	anchor, done := r.anchors[n.Alias]
	r.weight += anchor.weight
	switch {
	case !done:
		return nil, &conversion.Error{File: r.name, Line: n.Line, Cause: fmt.Sprintf("the alias *%s is inside its own anchor", n.Value)}
	case !r.budget.Spend(anchor.weight / conversion.BytesPerStep):
		return nil, r.tooCostly(n.Line, "its YAML aliases expand too far")
	}
	return anchor.value, nil
}

func (r *yamlReader) readMapping(n *yaml.Node) (*jsondoc.Object, error) {
	o := new(jsondoc.Object)
	r.lines[o] = n.Line
	keepSpelling(n)
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		name, badName := r.read(key)
		value, err := r.read(n.Content[i+1])
		if err := cmp.Or(badName, err); err != nil {
			return nil, err
		}
		switch {
		case key.Tag == "!!merge":
			if !r.merge(o, value) {
				return nil, r.tooCostly(key.Line, "its YAML merge keys expand too far")
			}
		case key.Kind == yaml.ScalarNode: // as written, so that 200, null and 1.10 are names like any other
			o.Set(key.Value, value)
		default:
			o.Set(scalarText(name), value)
		}
	}
	return o, nil
}

// merge applies the key <<, whose value is a mapping or a list of them. It reports whether the budget allowed that.
func (r *yamlReader) merge(o *jsondoc.Object, value any) bool {
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	for _, source := range sources {
		if !r.budget.Spend(memberSteps * jsondoc.AsObject(source).Len()) {
			return false
		}
		for name, member := range jsondoc.AsObject(source).All() {
			if !o.Has(name) {
				o.Set(name, member)
			}
		}
	}
	return true
}

// keepSpelling makes text of the values that a schema for strings lists, such as 0x1F, True and NULL.
// OpenAPI's YAML has them as text everywhere, but in other places their authors mean a number, true or null.
func keepSpelling(mapping *yaml.Node) {
	var values []*yaml.Node
	forStrings := false
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0].Value, pair[1]; key {
		case "type":
			isOther := func(kind *yaml.Node) bool { return kind.Value != "string" && kind.Value != "null" }
			forStrings = value.Value == "string" || len(value.Content) > 0 && !slices.ContainsFunc(value.Content, isOther)
		case "enum":
			values = append(values, value.Content...)
		case "const", "default", "example":
			values = append(values, value)
		}
	}
	for _, value := range values {
		if forStrings && value.Kind == yaml.ScalarNode && !slices.Contains([]string{"null", "~", ""}, value.Value) {
			value.Tag = "!!str"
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
