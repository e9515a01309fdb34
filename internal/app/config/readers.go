package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

type (
	reader func(value) error
	fields map[string]reader
)

func group(known fields) reader { return func(v value) error { return v.fields(known) } }

func parsed[T any](to *T, parse func(string) (T, error)) reader {
	return func(v value) error {
		s, err := v.text()
		if err != nil {
			return err
		}
		*to, err = parse(s)
		return v.fail(err)
	}
}

func checked(to *string, check func(string) error) reader {
	return parsed(to, func(s string) (string, error) { return s, check(s) })
}

func text(to *string) reader { return checked(to, func(string) error { return nil }) }

func oneOf[T ~string](to *T, choices ...T) reader {
	return parsed(to, func(s string) (T, error) {
		return T(s), must(slices.Contains(choices, T(s)), "one of "+strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[]"), " ", ", "))
	})
}

// file reads a path, which is relative to the config file.
func file(to *string) reader {
	return func(v value) error {
		return parsed(to, func(path string) (string, error) {
			if rest, ok := strings.CutPrefix(path, "~/"); ok {
				home, err := os.UserHomeDir()
				return filepath.Join(home, rest), err
			}
			if filepath.IsAbs(path) {
				return path, nil
			}
			return filepath.Join(v.dir, path), must(path != "", "the path of a file")
		})(v)
	}
}

func existingFile(to *string) reader {
	return func(v value) error {
		if err := file(to)(v); err != nil {
			return err
		}
		_, err := os.Stat(*to)
		return v.fail(err)
	}
}

func list(to *[]string, check func(string) error) reader {
	return func(v value) error {
		if v.node.Kind != yaml.SequenceNode {
			return v.fail(errors.New("must be a list, such as [a, b]"))
		}
		*to = make([]string, len(v.node.Content))
		for i, node := range v.node.Content {
			if err := checked(&(*to)[i], check)(v.child("", node.Line, node)); err != nil {
				return err
			}
		}
		return nil
	}
}

func table(to *map[string]string, check func(key, value string) error) reader {
	return func(v value) error {
		*to = map[string]string{}
		return v.each(func(key string, v value) error {
			if v.isNull() {
				return v.fail(errors.New("needs a value"))
			}
			s, err := v.text()
			(*to)[key] = s
			if err != nil {
				return err
			}
			return v.fail(check(key, s))
		})
	}
}

// object reads a mapping of any shape as JSON.
func object(to *json.RawMessage) reader {
	return func(v value) error {
		if v.node.Kind != yaml.MappingNode {
			return v.fail(errors.New("must be a mapping of keys to values"))
		}
		tree, err := v.tree()
		*to = jsondoc.Marshal(tree)
		return err
	}
}
