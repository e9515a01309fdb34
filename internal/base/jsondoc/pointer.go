package jsondoc

import (
	"strings"

	"github.com/go-openapi/jsonpointer"
)

// Find returns the part of a tree, or of a [Raw], that a JSON Pointer names.
func Find(document any, pointer string) (any, bool) {
	if raw, ok := document.(Raw); ok {
		return raw.Find(pointer)
	}
	parsed, err := jsonpointer.New(pointer)
	if err != nil {
		return nil, false
	}
	value, _, err := parsed.Get(document)
	return value, err == nil
}

// Join extends a JSON Pointer by names.
func Join(pointer string, names ...string) string {
	for _, name := range names {
		pointer += "/" + jsonpointer.Escape(name)
	}
	return pointer
}

// Split parts a pointer into that of its parent and its own name.
func Split(pointer string) (parent, name string) {
	slash := strings.LastIndexByte(pointer, '/')
	return pointer[:max(slash, 0)], jsonpointer.Unescape(pointer[slash+1:])
}
