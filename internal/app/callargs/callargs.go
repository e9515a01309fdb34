// Package callargs turns the words of the command `call` into JSON.
package callargs

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Arguments reads a JSON object, - for stdin, or NAME=VALUE pairs. Only those need the schema, which may be nil.
func Arguments(words []string, stdin io.Reader, schema func() *jsondoc.Object) (json.RawMessage, error) {
	switch {
	case len(words) == 0:
		return nil, nil
	case len(words) == 1 && words[0] == "-":
		return io.ReadAll(io.LimitReader(stdin, toolgen.MaxArgumentBytes+1))
	case len(words) == 1 && strings.HasPrefix(strings.TrimSpace(words[0]), "{"):
		if _, err := jsondoc.Parse([]byte(words[0])); err != nil {
			return nil, fmt.Errorf("the arguments are broken JSON: %w", err)
		}
		return json.RawMessage(words[0]), nil
	}
	for i, word := range words {
		if strings.Index(word, "=") < 1 {
			return nil, fmt.Errorf("argument %d is neither NAME=VALUE nor a lone JSON object", i+1)
		}
	}
	arguments := new(jsondoc.Object)
	root := schema()
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		setArgument(arguments, root, name, value)
	}
	return jsondoc.Marshal(arguments), nil
}

func setArgument(object, schema *jsondoc.Object, name, value string) {
	properties := schema.Object("properties")
	if head, rest, dotted := strings.Cut(name, "."); dotted && !properties.Has(name) {
		if object.Object(head) == nil {
			object.Set(head, new(jsondoc.Object))
		}
		setArgument(object.Object(head), properties.Object(head), rest, value)
		return
	}
	switch earlier := object.Get(name).(type) {
	case []any:
		object.Set(name, append(earlier, value))
	case string:
		object.Set(name, []any{earlier, value})
	default:
		if properties.Object(name).Has("items") && !strings.HasPrefix(value, "[") {
			object.Set(name, []any{value})
		} else {
			object.Set(name, value)
		}
	}
}

// Where makes one object of the --where flags. A VALUE that reads as JSON is that, and any other is text.
func Where(flags []string) (json.RawMessage, error) {
	if flags == nil {
		return nil, nil
	}
	where := new(jsondoc.Object)
	for _, flag := range flags {
		whole, _ := jsondoc.Parse([]byte(flag))
		path, text, paired := strings.Cut(flag, "=")
		switch value, err := jsondoc.Parse([]byte(text)); {
		case jsondoc.AsObject(whole) != nil:
			for path, value := range jsondoc.AsObject(whole).All() {
				where.Set(path, value)
			}
		case !paired || path == "" || path[0] == '{':
			return nil, fmt.Errorf("--where %q is neither PATH=VALUE nor a JSON object", flag)
		case err == nil:
			where.Set(path, value)
		default:
			where.Set(path, text)
		}
	}
	return jsondoc.Marshal(where), nil
}
