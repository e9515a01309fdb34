package aura

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// file stands in the tree of arguments for a parameter with format binary. It has data or a path.
type file struct {
	name string
	data []byte
	path string
}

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

// readFile reads {name, text}, {name, base64}, {path} or plain text. It returns any other value as it is.
func readFile(value any) (any, error) {
	if content, ok := value.(string); ok {
		return &file{data: []byte(content)}, nil
	}
	object := jsondoc.AsObject(value)
	if object == nil {
		return value, nil
	}
	var given []string
	for key, member := range object.All() {
		switch _, isText := member.(string); {
		case member == nil || key == "name":
		case !isText || key != "text" && key != "base64" && key != "path":
			return value, nil
		case member != "":
			given = append(given, key)
		}
	}
	f := &file{name: object.Text("name"), data: []byte(object.Text("text")), path: object.Text("path")}
	var err error
	switch {
	case len(given) > 1:
		return nil, fmt.Errorf("has %s; a file takes only one of them", strings.Join(given, " and "))
	case f.path != "":
		f.name = cmp.Or(f.name, f.path[strings.LastIndexAny(f.path, `/\`)+1:])
	case object.Text("base64") != "":
		if f.data, err = decodeBase64(object.Text("base64")); err != nil {
			return nil, fmt.Errorf("has base64 that cannot be decoded: %w", err)
		}
	case given == nil && object.Get("text") != "" && object.Get("base64") != "": // not even an empty file
		return nil, errors.New("needs one of text, base64 and path")
	}
	if strings.ContainsFunc(f.name, isControl) {
		return nil, errors.New("has a name with a line break or control character")
	}
	return f, nil
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

// decodeBase64 reads Base64 or Base64URL, padded or not.
func decodeBase64(encoded string) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(encoded, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
}

func (f *file) contentType() string {
	return cmp.Or(mime.TypeByExtension(path.Ext(f.name)), "application/octet-stream")
}

// text is the file's content for a place that carries only text.
func (f *file) text() (string, error) {
	if f.path != "" || !utf8.Valid(f.data) {
		return "", errors.New("is a file that the site takes as text here, so give its content as text")
	}
	return string(f.data), nil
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
