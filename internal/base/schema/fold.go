package schema

import (
	"fmt"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const (
	// maxIncludes bounds a chain of schemas that each include the next.
	maxIncludes = 100
	// levelWork is what a level costs to make, in properties.
	levelWork = 5
)

const (
	// FileKeyword is true in a respelled schema that is for a file.
	FileKeyword = "x-file"
	// ConstKeyword has the value of a const that is respelled as an enum, which merges and takes null as any other.
	// A required argument gets its const back.
	ConstKeyword = "x-const"
	// XMLKeyword has what a respelled schema says of its form in XML.
	XMLKeyword = "x-xml"
)

// Document is a file that has schemas all through it, in a dialect of its own, such as an OpenAPI document.
type Document interface {
	// Resolve returns what the $ref of source leads to. It fails if the references from there never reach a definition.
	Resolve(source *jsondoc.Object) (any, error)
	// Respell returns a new object with the keywords of source in draft 2020-12, and with its subschemas as they are.
	// It has nullable, readOnly and [FileKeyword] only if they are true, and a type only as a list without null.
	Respell(source *jsondoc.Object) *jsondoc.Object
	// SubtypeMembers returns the properties that the subtypes of a schema have, where it does not list them as choices.
	SubtypeMembers(source *jsondoc.Object) []Member
	// Spend counts work, in properties or their like, and reports whether more is allowed.
	Spend(work int) bool
}

// IncludeError means that a schema is too far down a chain of $ref and allOf.
type IncludeError struct{ At *jsondoc.Object }

func (*IncludeError) Error() string {
	return fmt.Sprintf("the schema includes others more than %d levels deep", maxIncludes)
}

// Folder reads a document's schemas a level at a time, and each only once. Where [Flatten] copies a whole
// schema, this suits a document whose references would expand without end. It is not safe for concurrent use.
type Folder struct {
	document Document
	levels   map[*jsondoc.Object]*Level // by their source; nil while one is being read
	nesting  int
}

// NewFolder returns a folder for a document.
func NewFolder(document Document) *Folder {
	return &Folder{document: document, levels: map[*jsondoc.Object]*Level{}}
}

// Fold returns the top level of a schema.
func (f *Folder) Fold(schema any) (*Level, error) {
	source := jsondoc.AsObject(schema)
	l, known := f.levels[source]
	switch {
	case source == nil || known && l == nil: // a schema that includes itself adds nothing by that
		return anything, nil
	case known:
		return l, l.err
	case f.nesting == maxIncludes || !f.document.Spend(0):
		return nil, &IncludeError{source}
	}
	f.levels[source] = nil
	f.nesting++
	l, err := f.read(source)
	f.nesting--
	if err != nil {
		l = &Level{err: err}
	}
	f.levels[source] = l
	return l, err
}

func (f *Folder) read(source *jsondoc.Object) (*Level, error) {
	var parts []any
	if source.Text("$ref") != "" {
		target, err := f.document.Resolve(source)
		if err != nil {
			return nil, err
		}
		if source.Len() == 1 {
			return f.Fold(target)
		}
		parts = []any{target}
	}
	own := &Level{keywords: f.document.Respell(source), identity: source}
	parts = append(parts, own.keywords.Array("allOf")...)
	f.document.Spend(levelWork + len(parts) + own.Properties().Len())
	parts = append(parts, f.takeChoices(own)...)
	own.keywords.Delete("allOf", "oneOf", "anyOf")
	if len(parts) == 0 {
		return own, nil
	}
	l := &Level{keywords: new(jsondoc.Object)}
	for _, part := range parts {
		included, err := f.Fold(part)
		if err != nil {
			return nil, err
		}
		f.include(l, included, source)
		if !f.document.Spend(0) {
			return nil, &IncludeError{source}
		}
	}
	f.include(l, own, source)
	return l, nil
}

// takeChoices reads a level's oneOf and anyOf. A null branch makes it nullable, and a lone
// other branch is no choice, and is returned to be folded in.
// oneOf counts as anyOf: branches overlap once they are cut, and in many documents they do already.
func (f *Folder) takeChoices(l *Level) (lone []any) {
	for _, keyword := range []string{"oneOf", "anyOf"} {
		written := l.keywords.Array(keyword)
		branches := slices.DeleteFunc(slices.Clone(written), f.isNull)
		if len(branches) < len(written) {
			l.keywords.Set("nullable", true)
		}
		if len(branches) > 1 {
			l.Choices = append(l.Choices, branches)
		} else {
			lone = append(lone, branches...)
		}
	}
	return lone
}

func (f *Folder) isNull(schema any) bool {
	source := f.definition(schema)
	values := source.Array("enum")
	return source.Text("type") == "null" || len(values) == 1 && values[0] == nil
}

// definition returns the object that a schema is or refers to, or nil.
func (f *Folder) definition(schema any) *jsondoc.Object {
	for jsondoc.AsObject(schema).Text("$ref") != "" {
		schema, _ = f.document.Resolve(jsondoc.AsObject(schema)) // a broken reference is reported when it is folded
	}
	return jsondoc.AsObject(schema)
}

// include adds a part to the level of source.
func (f *Folder) include(l, part *Level, source *jsondoc.Object) {
	f.document.Spend(1 + l.size() + 2*part.size())
	switch {
	case part.isLeaf():
	case l.isLeaf():
		l.identity = part.identity
	default:
		l.identity = source
	}
	merge(l.keywords, part.keywords, mergeLater)
	for _, branches := range part.Choices {
		f.document.Spend(len(branches) + len(l.Choices))
		// A subtype includes its parent, which lists the subtypes. That choice is already made.
		made := slices.ContainsFunc(branches, func(branch any) bool { return f.definition(branch) == source })
		known := slices.ContainsFunc(l.Choices, func(other []any) bool { return &other[0] == &branches[0] })
		if !made && !known {
			l.Choices = append(l.Choices, branches)
		}
	}
}

// Members returns the properties that a request may have: those that are
// not read-only, and those that are required without being declared.
func (f *Folder) Members(l *Level) []Member {
	if l.members != nil {
		return l.members
	}
	f.document.Spend(l.size())
	properties := l.Properties()
	required := new(jsondoc.Object)
	for _, name := range l.Required() {
		required.Set(name, nil)
	}
	members := make([]Member, 0, properties.Len())
	for name, source := range properties.All() {
		property, err := f.Fold(source)
		if source != false && (err != nil || !property.keywords.Has("readOnly")) {
			flag := jsondoc.AsObject(source).Get("required") // as in draft 3
			members = append(members, Member{name, source, required.Has(name) || flag == true || flag == "true"})
		}
	}
	for name := range required.All() {
		if !properties.Has(name) {
			members = append(members, Member{name, l.keywords.Object("additionalProperties"), true})
		}
	}
	l.members = members
	return members
}

// AllMembers returns [Folder.Members], and then those that only a subtype has.
func (f *Folder) AllMembers(l *Level) []Member {
	if l.allMembers != nil {
		return l.allMembers
	}
	l.allMembers = slices.Clip(f.Members(l))
	for _, member := range f.document.SubtypeMembers(l.identity) {
		if !l.Properties().Has(member.Name) && !slices.Contains(l.Required(), member.Name) {
			l.allMembers = append(l.allMembers, member)
		}
		f.document.Spend(1 + len(l.keywords.Array("required"))/10)
	}
	return l.allMembers
}

// MayBe reports whether a schema, or a branch of it, describes an "array" or an "object".
func (f *Folder) MayBe(l *Level, kind string) bool {
	seen := map[*Level]bool{l: true}
	for queue := []*Level{l}; len(queue) > 0; queue = queue[1:] {
		if slices.Contains(queue[0].statedOrImpliedTypes(), kind) {
			return true
		}
		for _, choice := range slices.Concat(queue[0].Choices...) {
			f.document.Spend(1)
			if branch, err := f.Fold(choice); err == nil && !seen[branch] {
				seen[branch] = true
				queue = append(queue, branch)
			}
		}
	}
	return false
}
