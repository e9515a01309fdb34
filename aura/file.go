package aura

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/internal/base/files"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// file stands in the tree of arguments for a parameter with format binary.
type file struct{ files.Given }

// readFiles puts a *file wherever the flattened schema calls for one. at names value in errors.
func readFiles(value any, node *jsondoc.Object, at string) (_ any, err error) {
	if node == nil {
		return value, nil
	}
	if node.Text("format") == "binary" {
		if value, err = readFile(value); err != nil {
			return nil, fmt.Errorf("%s %w", text.Line(strings.TrimPrefix(at, "."), 100), err)
		}
		return value, nil
	}
	switch value := value.(type) {
	case *jsondoc.Object:
		for name, member := range value.All() {
			at := at + "." + text.Prefix(name, 100)
			child := cmp.Or(node.Object("properties").Object(name), node.Object("additionalProperties"))
			if member, err = readFiles(member, child, at); err != nil {
				return nil, err
			}
			for _, child := range node.Object("patternProperties").All() {
				if member, err = readPossibleFiles(member, child, at); err != nil {
					return nil, err
				}
			}
			value.Set(name, member)
		}
	case []any:
		for i, item := range value {
			child := node.Object("items")
			if tuple := node.Array("prefixItems"); i < len(tuple) {
				child = jsondoc.AsObject(tuple[i])
			}
			if value[i], err = readFiles(item, child, at+"."+strconv.Itoa(i)); err != nil {
				return nil, err
			}
		}
	}
	for _, branch := range slices.Concat(node.Array("allOf"), node.Array("anyOf"), node.Array("oneOf")) {
		if value, err = readPossibleFiles(value, branch, at); err != nil {
			return nil, err
		}
	}
	return value, nil
}

// readPossibleFiles is readFiles for a schema that may not be the one that applies.
// Text stays text there, as when a site takes either a file or its address.
func readPossibleFiles(value, node any, at string) (any, error) {
	if _, isText := value.(string); isText {
		return value, nil
	}
	return readFiles(value, jsondoc.AsObject(node), at)
}

// readFile returns any value that is no file as it is.
func readFile(value any) (any, error) {
	given, err := files.ReadGiven(value)
	if given == nil {
		return value, err
	}
	return &file{*given}, nil
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

// text is the file's content for a place that carries only text.
func (f *file) text() (string, error) {
	if f.Path != "" || !utf8.Valid(f.Data) {
		return "", errors.New("is a file that the site takes as text here, so give its content as text")
	}
	return string(f.Data), nil
}

// inlineFiles replaces, in place, each file in a tree with its text.
func inlineFiles(value any) (_ any, err error) {
	switch value := value.(type) {
	case *file:
		return value.text()
	case *jsondoc.Object:
		for name, member := range value.All() {
			if member, err = inlineFiles(member); err != nil {
				return nil, err
			}
			value.Set(name, member)
		}
	case []any:
		for i, item := range value {
			if value[i], err = inlineFiles(item); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

// jsonText writes a tree that may hold files as JSON.
func jsonText(value any) (string, error) {
	value, err := inlineFiles(value)
	return string(jsondoc.Marshal(value)), err
}
