package jsondoc

import (
	"errors"
	"iter"
	"slices"
)

// indexFrom is the size at which an object stops searching its members one by one.
const indexFrom = 16

var errNoMember = errors.New("no such member")

// Object is a JSON object that keeps its members in order.
// A nil *Object reads as an empty one, so lookups can be chained.
type Object struct {
	members []member
	index   map[string]int
}

type member struct {
	name  string
	value any
}

// NewObject makes an object of names and values in turn.
func NewObject(pairs ...any) *Object {
	o := new(Object)
	for pair := range slices.Chunk(pairs, 2) {
		o.Set(pair[0].(string), pair[1])
	}
	return o
}

func (o *Object) list() []member {
	if o == nil {
		return nil
	}
	return o.members
}

func (o *Object) find(name string) int {
	if o == nil || o.index == nil {
		members := o.list()
		for i := range members { // slices.IndexFunc would copy each, and this is the busiest loop of a start
			if members[i].name == name {
				return i
			}
		}
		return -1
	}
	if i, ok := o.index[name]; ok {
		return i
	}
	return -1
}

func (o *Object) reindex() {
	o.index = nil
	if len(o.members) >= indexFrom {
		o.index = make(map[string]int, len(o.members))
		for i, m := range o.members {
			o.index[m.name] = i
		}
	}
}

// Clone returns a copy that shares its members' values. That of nil is empty.
func (o *Object) Clone() *Object {
	clone := &Object{members: slices.Clone(o.list())}
	clone.reindex()
	return clone
}

// Len is the number of members.
func (o *Object) Len() int { return len(o.list()) }

// All yields the members in order. Set may replace a value meanwhile.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, m := range o.list() {
			if !yield(m.name, m.value) {
				return
			}
		}
	}
}

// Names lists the members' names in order.
func (o *Object) Names() []string {
	names := make([]string, o.Len())
	for i, m := range o.list() {
		names[i] = m.name
	}
	return names
}

// Has reports whether there is such a member, even a null one.
func (o *Object) Has(name string) bool { return o.find(name) >= 0 }

// Get returns a member's value, or nil.
func (o *Object) Get(name string) any {
	if i := o.find(name); i >= 0 {
		return o.members[i].value
	}
	return nil
}

// Text returns a member that is a string, or "".
func (o *Object) Text(name string) string {
	s, _ := o.Get(name).(string)
	return s
}

// Object returns a member that is an object, or nil.
func (o *Object) Object(name string) *Object { return AsObject(o.Get(name)) }

// Array returns a member that is an array, or nil.
func (o *Object) Array(name string) []any {
	items, _ := o.Get(name).([]any)
	return items
}

// Texts returns the strings in a member that is an array.
func (o *Object) Texts(name string) []string {
	var texts []string
	for _, item := range o.Array(name) {
		if s, ok := item.(string); ok {
			texts = append(texts, s)
		}
	}
	return texts
}

// Set replaces a member's value, or adds the member at the end.
func (o *Object) Set(name string, value any) {
	if i := o.find(name); i >= 0 {
		o.members[i].value = value
		return
	}
	if o.members == nil {
		o.members = make([]member, 0, 4)
	}
	o.members = append(o.members, member{name, value})
	if o.index != nil {
		o.index[name] = len(o.members) - 1
	} else {
		o.reindex()
	}
}

// Delete removes the named members.
func (o *Object) Delete(names ...string) {
	if slices.ContainsFunc(names, o.Has) {
		o.DeleteFunc(func(name string, _ any) bool { return slices.Contains(names, name) })
	}
}

// DeleteFunc removes the members that drop picks.
func (o *Object) DeleteFunc(drop func(name string, value any) bool) {
	if o != nil {
		o.members = slices.DeleteFunc(o.members, func(m member) bool { return drop(m.name, m.value) })
		o.reindex()
	}
}

// JSONLookup lets package jsonpointer descend into the object.
func (o *Object) JSONLookup(name string) (any, error) {
	if i := o.find(name); i >= 0 {
		return o.members[i].value, nil
	}
	return nil, errNoMember
}

// AsObject returns v if it is an object, or nil.
func AsObject(v any) *Object {
	o, _ := v.(*Object)
	return o
}

// List turns strings into a JSON array.
func List(texts []string) []any {
	items := make([]any, len(texts))
	for i, s := range texts {
		items[i] = s
	}
	return items
}
