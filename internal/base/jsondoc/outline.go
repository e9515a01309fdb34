package jsondoc

import "iter"

// outlinedFrom is the size from which an object or array is in an [Outline].
const outlinedFrom = 24 << 10

// Outline remembers the large objects and arrays of a document, so that they need not be read again to be passed over
// or counted. It knows each by the address of its first byte. Any other value, such as one in an edited copy, is read.
type Outline map[*byte]extent

type extent struct{ size, count int }

func (o *Outline) add(container []byte, count int) {
	if len(container) < outlinedFrom {
		return
	}
	if *o == nil {
		*o = Outline{}
	}
	(*o)[&container[0]] = extent{len(container), count}
}

// Elements is [Raw.Elements].
func (o Outline) Elements(r Raw) iter.Seq2[Raw, Raw] {
	return func(yield func(name, value Raw) bool) {
		if len(r) == 0 || r[0] != '{' && r[0] != '[' {
			return
		}
		for at := 1; at < len(r)-1; {
			var name Raw
			if r[0] == '{' {
				end := r.stringEnd(at)
				name, at = r[at:end], end+1
			}
			end := at + o[&r[at]].size
			if end == at {
				end = r.End(at)
			}
			if !yield(name, r[at:end]) {
				return
			}
			at = end + 1
		}
	}
}

// Count is the number of an object's members, or of an array's items.
func (o Outline) Count(r Raw) (n int) {
	if known, ok := o[&r[0]]; ok {
		return known.count
	}
	for range o.Elements(r) {
		n++
	}
	return n
}
