package shape

import (
	"bytes"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// maxMembers is the most that an object around a page's list may have.
const maxMembers = 200

// Join makes one reply of several pages. Their lists are joined, and what is around them,
// such as a count or the next link, is the last page's. It fails if the pages have no list in the same place.
func Join(pages []jsondoc.Raw) (_ jsondoc.Raw, ok bool) {
	pages = slices.DeleteFunc(slices.Clone(pages), func(page jsondoc.Raw) bool { return len(page) == 0 })
	if len(pages) == 0 {
		return nil, false
	}
	at, list := mainList(pages[0], maxWrappers)
	j := joiner{main: at}
	size := 0
	for _, page := range pages {
		// A last page may leave its empty list out.
		if part, ok := page.Find(at); page[0] != pages[0][0] || ok && part[0] != '[' && part[0] != 'n' {
			return nil, false
		}
		size += len(page)
	}
	if list == nil {
		return nil, false
	}
	j.out = make(jsondoc.Raw, 0, size)
	j.join(pages, "", maxWrappers)
	return j.out, j.joined
}

type joiner struct {
	main   string // the pointer to the list that is paged
	joined bool
	out    jsondoc.Raw
}

// join writes one value for those that the pages have at pointer. A second list, such as JSON:API's
// "included", is joined too, unless each page repeats it, as it would the names of columns.
func (j *joiner) join(values []jsondoc.Raw, pointer string, wrappers int) {
	only := func(first byte) []jsondoc.Raw {
		return slices.DeleteFunc(slices.Clone(values), func(value jsondoc.Raw) bool { return value[0] != first })
	}
	last := values[len(values)-1]
	differ := slices.ContainsFunc(values, func(value jsondoc.Raw) bool { return !bytes.Equal(value, last) })
	switch lists := only('['); {
	case len(lists) > 0 && (pointer == j.main || differ):
		j.joined = j.joined || pointer == j.main
		j.concat(lists)
	case wrappers == 0 || !strings.HasPrefix(j.main, pointer+"/") || !j.merge(only('{'), pointer, wrappers):
		j.out = append(j.out, last...)
	}
}

func (j *joiner) concat(lists []jsondoc.Raw) {
	separator := byte('[')
	for _, list := range lists {
		if len(list) > len("[]") {
			j.out = append(append(j.out, separator), list[1:len(list)-1]...)
			separator = ','
		}
	}
	if separator == '[' {
		j.out = append(j.out, '[')
	}
	j.out = append(j.out, ']')
}

// merge writes the objects around the list as one. It leaves out what the last lacks, such as a next link, but for lists.
func (j *joiner) merge(objects []jsondoc.Raw, pointer string, wrappers int) (ok bool) {
	var names []string
	members := map[string][]jsondoc.Raw{}
	inLast := map[string]bool{}
	for i, object := range objects {
		read := 0
		for name, value := range object.Elements() {
			read++
			if read > maxMembers {
				return false
			}
			key := name.Text()
			if members[key] == nil {
				names = append(names, key)
			}
			members[key] = append(members[key], value)
			inLast[key] = i == len(objects)-1
		}
	}
	j.out = append(j.out, '{')
	for _, name := range names {
		below := jsondoc.Join(pointer, name)
		if inLast[name] || members[name][0][0] == '[' || strings.HasPrefix(j.main, below+"/") {
			j.out = append(jsondoc.AppendString(j.out, name), ':')
			j.join(members[name], below, wrappers-1)
			j.out = append(j.out, ',')
		}
	}
	j.out = append(bytes.TrimSuffix(j.out, []byte(",")), '}')
	return true
}
