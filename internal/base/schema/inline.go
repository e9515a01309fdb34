package schema

import (
	"slices"
	"sort"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const (
	// maxInlineDepth keeps what is written within maxDepth.
	maxInlineDepth = 60
	// bytesPerWork is how many bytes take as long to write as a property takes to read.
	bytesPerWork = 1000
)

// Argument is a member of a tool's arguments, and what its place in the request can carry.
type Argument struct {
	Member
	Nulls, Files bool
}

// Arguments is the object that a tool takes.
type Arguments struct {
	Named []Argument
	// Rest is for members that are not named. It has no Schema if there are none.
	Rest Argument
	// Broken is told of each subschema that cannot be folded. That one then allows any value.
	Broken func(error)
}

// Inlined is a schema with no references.
type Inlined struct {
	JSON jsondoc.Raw
	// CutBelow is the last level that was written, or 0 if none had to be left out.
	CutBelow int
}

// Inline writes a schema with its references expanded, to as many levels as fit in room bytes.
// The arguments' own types are written whatever the room, and ok is false if even those pass limit.
func (f *Folder) Inline(arguments Arguments, room, limit int) (inlined Inlined, ok bool) {
	w := inliner{folder: f, Arguments: arguments}
	ok = w.write(maxInlineDepth, room)
	if !ok {
		depth := sort.Search(maxInlineDepth, func(depth int) bool { return !w.write(depth, room) }) - 1
		ok = w.write(depth, limit)
	}
	return Inlined{JSON: w.out, CutBelow: w.cutBelow}, ok
}

// inliner writes one schema, perhaps several times.
type inliner struct {
	Arguments
	folder *Folder

	out      []byte
	room     int
	nodes    int
	over     bool // the room has run out
	levels   int  // how many are written
	cutBelow int
	current  Argument
	path     []*jsondoc.Object // the identities of the levels being written
}

// write starts again, with depth levels under each argument, and reports whether that fits. At -1 only each argument's type is left.
func (w *inliner) write(depth, room int) bool {
	*w = inliner{Arguments: w.Arguments, folder: w.folder, out: w.out[:0], room: room, nodes: 1, levels: max(depth, 0) + 1}
	w.put(`{"type":"object"`)
	members := make([]Member, len(w.Named))
	for i, argument := range w.Named {
		members[i] = argument.Member
	}
	w.properties(members, func(i int) { w.argument(w.Named[i], depth) })
	if w.Rest.Schema != nil {
		w.key("additionalProperties")
		w.argument(w.Rest, depth)
	}
	w.put("}")
	return w.folder.document.Spend(w.nodes/2+len(w.out)/bytesPerWork) && !w.over
}

func (w *inliner) argument(argument Argument, depth int) {
	w.current = argument
	w.schema(argument.Schema, depth)
}

func (w *inliner) put(s string) { w.out = append(w.out, s...) }

// hasRoom reports whether n more bytes fit.
func (w *inliner) hasRoom(n int) bool {
	w.over = w.over || len(w.out)+n > w.room || w.nodes > maxNodes
	return !w.over
}

// next starts a member or an item.
func (w *inliner) next() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.put(",")
	}
}

func (w *inliner) key(name string) {
	w.next()
	if w.hasRoom(len(name)) {
		w.out = append(jsondoc.AppendString(w.out, name), ':')
	}
}

func (w *inliner) schema(source any, depth int) {
	w.nodes++
	l, err := w.folder.Fold(source)
	if !w.hasRoom(0) {
		return
	}
	if err != nil {
		w.Broken(err)
		l = anything
	}
	nullable := l.nullable() && w.current.Nulls
	// A schema that is met inside itself, or past the depth, is left open for the site to check.
	whole := depth > 0 && !slices.Contains(w.path, l.identity)
	if depth <= 0 && !l.isLeaf() {
		w.cutBelow = w.levels
	}
	w.put("{")
	w.types(l, nullable, whole)
	if depth >= 0 {
		w.plain(l, nullable)
	}
	if whole {
		w.path = append(w.path, l.identity)
		w.structure(l, nullable, depth-1)
		w.path = w.path[:len(w.path)-1]
	}
	w.put("}")
}

func (w *inliner) types(l *Level, nullable, whole bool) {
	types := l.statedOrImpliedTypes()
	if types == nil && !whole && l.Choices != nil && w.allObjects(l.Choices[0]) {
		types = []string{"object"}
	}
	if nullable && types != nil {
		types = append(types, "null")
	}
	if len(types) == 1 {
		w.put(`"type":"` + types[0] + `"`)
	} else if types != nil {
		w.put(`"type":`)
		w.out = jsondoc.Append(w.out, jsondoc.List(types))
	}
	if l.IsFile() && w.current.Files {
		w.put(`,"format":"binary"`)
	}
}

func (w *inliner) allObjects(branches []any) bool {
	w.over = w.over || !w.folder.document.Spend(len(branches))
	return !w.over && !slices.ContainsFunc(branches, func(source any) bool {
		l, err := w.folder.Fold(source)
		return err != nil || l.nullable() || !slices.Equal(l.statedOrImpliedTypes(), []string{"object"})
	})
}

// plain writes the keywords that hold no subschema, which a [Document] may have encoded already.
func (w *inliner) plain(l *Level, nullable bool) {
	constant := len(w.path) == 0 && w.current.Required && !nullable && l.keywords.Has(ConstKeyword)
	for keyword, value := range l.keywords.All() {
		if constant && keyword == "enum" {
			keyword = "const"
			value = l.keywords.Get(ConstKeyword)
		}
		if !isPlain(keyword) || l.IsFile() && w.current.Files && keyword != "description" {
			continue
		}
		encoded, ok := value.(jsondoc.Raw)
		if !ok {
			encoded = jsondoc.Marshal(value)
		}
		if !w.hasRoom(len(encoded)) {
			return
		}
		w.key(keyword)
		w.out = append(w.out, encoded...)
		if keyword == "enum" && nullable {
			w.out = append(w.out[:len(w.out)-1], ",null]"...)
		}
	}
}

func isPlain(keyword string) bool {
	switch keyword {
	case "type", "nullable", "readOnly", FileKeyword, ConstKeyword, XMLKeyword, "properties", "required":
		return false
	}
	return !slices.Contains(childKeywords, keyword)
}

func (w *inliner) structure(l *Level, nullable bool, depth int) {
	if members := w.folder.AllMembers(l); len(members) > 0 {
		w.properties(members, func(i int) { w.schema(members[i].Schema, depth) })
	}
	for keyword, value := range l.keywords.All() {
		if slices.Contains(childKeywords, keyword) {
			w.child(keyword, value, depth)
		}
	}
	if len(l.Choices) == 1 {
		w.key("anyOf")
		w.list(l.Choices[0], nullable, depth)
	} else if l.Choices != nil {
		w.key("allOf")
		w.put("[")
		for i := 0; i < len(l.Choices) && !w.over; i++ {
			w.nodes++
			w.next()
			w.put(`{"anyOf":`)
			w.list(l.Choices[i], nullable, depth-1)
			w.put("}")
		}
		w.put("]")
	}
}

func (w *inliner) child(keyword string, value any, depth int) {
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

// properties writes those and required. write writes the schema of one member.
func (w *inliner) properties(members []Member, write func(i int)) {
	var required []any
	w.key("properties")
	w.put("{")
	for i := 0; i < len(members) && !w.over; i++ {
		w.key(members[i].Name)
		write(i)
		if members[i].Required {
			required = append(required, members[i].Name)
		}
	}
	w.put("}")
	if required != nil {
		w.key("required")
		w.out = jsondoc.Append(w.out, required)
	}
}

func (w *inliner) patterns(patterns *jsondoc.Object, depth int) {
	w.put("{")
	for pattern, source := range patterns.All() {
		w.key(pattern)
		if w.over {
			return
		}
		w.schema(source, depth)
	}
	w.put("}")
}

func (w *inliner) list(sources []any, orNull bool, depth int) {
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
