package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Schemas are written with their references expanded, which may take any amount of room.
const (
	// maxDepth and maxNodes keep within what package schema takes.
	maxDepth = 60
	maxNodes = 10_000
	// An operation's schema gets mostRoom bytes, or less if all of them together
	// would pass freeRoom and twice the size of the document.
	mostRoom  = 256 << 10
	leastRoom = 1 << 10
	freeRoom  = 4 << 20
	// retries is how many times its final size may be written and thrown away in the search for a depth.
	retries = 16
)

var errTooLarge = fmt.Errorf("its manifest would pass the limit of %d MiB; pick operations with `aura-mcp import --only` or `--tag`",
	aura.MaxExtendedBytes>>20)

// fitParameters writes each operation's schema, with as much room for each as leaves enough for all.
func (c *converter) fitParameters(operations []*operation) error {
	limit := min(freeRoom+2*c.size, aura.MaxExtendedBytes*3/4)
	for room := mostRoom; room >= leastRoom; room /= 4 {
		w := writer{converter: c, room: room}
		if w.fitAll(operations, limit) {
			return nil
		}
		if c.exhausted() {
			break
		}
	}
	return errTooLarge
}

// writer writes the schema of an operation's arguments.
type writer struct {
	*converter
	room    int
	written int // in all, with what was thrown away

	op     *operation
	out    []byte
	nodes  int
	levels int               // how many are written
	over   bool              // the room has run out
	path   []*jsondoc.Object // the identities of the nodes being written
	// nulls and files say whether the argument's place in the request can carry them.
	nulls, files bool
}

func (w *writer) fitAll(operations []*operation, limit int) bool {
	total := 0
	for _, w.op = range operations {
		if w.op.err != nil {
			continue
		}
		if !w.arguments(maxDepth, w.room) {
			// At -1 only each argument's type is left, and that is written whatever its size.
			depth := sort.Search(maxDepth, func(depth int) bool { return !w.arguments(depth, w.room) }) - 1
			if !w.arguments(depth, limit) {
				w.op.err = cmp.Or(w.op.err, faultAt(w.op.Object, "it has too many arguments"))
			}
		}
		w.op.schema = slices.Clone(w.out)
		if total += len(w.out); total > limit || w.written > retries*limit || w.exhausted() {
			return false
		}
	}
	return true
}

// arguments writes the schema with depth levels under each argument, and reports whether it fits.
func (w *writer) arguments(depth, room int) bool {
	defer func(usual int) { w.room, w.written = usual, w.written+len(w.out) }(w.room)
	w.out, w.nodes, w.over, w.room = w.out[:0], 1, false, room
	w.levels, w.op.cutAt = max(depth, 0)+1, 0
	w.put(`{"type":"object"`)
	members := make([]member, len(w.op.arguments))
	for i, a := range w.op.arguments {
		members[i] = member{a.name, a.source, a.required}
	}
	w.properties(members, func(i int) {
		inBody := w.op.arguments[i].location == "body"
		w.nulls, w.files = inBody && w.op.encoding == "json", inBody && (w.op.encoding == "multipart" || w.op.encoding == "raw")
		w.schema(members[i].source, depth)
	})
	if w.op.moreMembers != nil {
		w.key("additionalProperties")
		w.nulls, w.files = w.op.encoding == "json", false
		w.schema(w.op.moreMembers, depth)
	}
	w.put("}")
	return !w.over
}

func (w *writer) put(s string) { w.out = append(w.out, s...) }

// has reports whether there is room for n more bytes.
func (w *writer) has(n int) bool {
	w.over = w.over || len(w.out)+n > w.room || w.nodes > maxNodes
	return !w.over
}

// next starts a member or an item.
func (w *writer) next() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.put(",")
	}
}

func (w *writer) key(name string) {
	if w.next(); w.has(len(name)) {
		w.out = append(jsondoc.AppendString(w.out, name), ':')
	}
}

func (w *writer) schema(source any, depth int) {
	w.nodes++
	n, err := w.converter.schema(source)
	switch {
	case !w.has(0):
		return
	case errors.Is(err, errLoop):
		w.op.err, n = err, anything
	case err != nil:
		w.op.note("a value is not checked, because %v", w.locate(err))
		n = anything
	}
	nullable := n.nullable && w.nulls
	// A schema that is met inside itself, or past the depth, is left open for the site to check.
	whole := depth > 0 && !slices.Contains(w.path, n.identity)
	if depth <= 0 && !n.isLeaf() {
		w.op.cutAt = w.levels
	}
	w.put("{")
	w.types(n, nullable, whole)
	if depth >= 0 {
		w.plain(n, nullable)
	}
	if whole {
		w.path = append(w.path, n.identity)
		w.structure(n, nullable, depth-1)
		w.path = w.path[:len(w.path)-1]
	}
	w.put("}")
}

func (w *writer) types(n *node, nullable, whole bool) {
	types := n.types
	if implied := n.impliedType(); types == nil && implied != "" {
		types = []string{implied}
	} else if types == nil && !whole && n.choices != nil && w.allObjects(n.choices[0]) {
		types = []string{"object"}
	}
	if nullable && types != nil {
		types = append(slices.Clip(types), "null")
	}
	if len(types) == 1 {
		w.put(`"type":"` + types[0] + `"`)
	} else if types != nil {
		w.out = jsondoc.Append(append(w.out, `"type":`...), jsondoc.List(types))
	}
	if n.isFile && w.files {
		w.put(`,"format":"binary"`)
	}
}

func (w *writer) allObjects(branches []any) bool {
	w.written += len(branches)
	return !slices.ContainsFunc(branches, func(source any) bool {
		n, err := w.converter.schema(source)
		return err != nil || n.nullable || !slices.Equal(n.types, []string{"object"}) && (n.types != nil || n.impliedType() != "object")
	})
}

func (w *writer) plain(n *node, nullable bool) {
	for keyword, value := range n.plain.All() {
		encoded := value.(jsondoc.Raw)
		if n.isFile && w.files && keyword != "description" || !w.has(len(encoded)) {
			continue
		}
		w.key(keyword)
		if w.out = append(w.out, encoded...); keyword == "enum" && nullable {
			w.out = append(w.out[:len(w.out)-1], ",null]"...)
		}
	}
}

func (w *writer) structure(n *node, nullable bool, depth int) {
	if members := w.members(n); len(members) > 0 {
		w.properties(members, func(i int) { w.schema(members[i].source, depth) })
	}
	for keyword, value := range n.children.All() {
		w.key(keyword)
		switch value := value.(type) {
		case bool:
			w.nodes++
			w.out = jsondoc.Append(w.out, value)
		case []any:
			w.list(value, false, depth)
		default:
			if keyword == "patternProperties" {
				w.patterns(jsondoc.AsObject(value), depth)
			} else {
				w.schema(value, depth)
			}
		}
	}
	if len(n.choices) == 1 {
		w.key("anyOf")
		w.list(n.choices[0], nullable, depth)
	} else if n.choices != nil {
		w.key("allOf")
		w.put("[")
		for i := 0; i < len(n.choices) && !w.over; i++ {
			w.nodes++
			w.next()
			w.put(`{"anyOf":`)
			w.list(n.choices[i], nullable, depth-1)
			w.put("}")
		}
		w.put("]")
	}
}

func (w *writer) properties(members []member, write func(i int)) {
	var required []any
	w.key("properties")
	w.put("{")
	for i := 0; i < len(members) && !w.over; i++ {
		w.key(members[i].name)
		if write(i); members[i].required {
			required = append(required, members[i].name)
		}
	}
	if w.put("}"); required != nil {
		w.key("required")
		w.out = jsondoc.Append(w.out, required)
	}
}

func (w *writer) patterns(patterns *jsondoc.Object, depth int) {
	w.put("{")
	for pattern, source := range patterns.All() {
		if w.key(pattern); w.over {
			return
		}
		w.schema(source, depth)
	}
	w.put("}")
}

func (w *writer) list(sources []any, orNull bool, depth int) {
	w.put("[")
	for i := 0; i < len(sources) && !w.over; i++ {
		w.next()
		w.schema(sources[i], depth)
	}
	if orNull {
		w.nodes++
		w.put(`,{"type":"null"}`)
	}
	w.put("]")
}
