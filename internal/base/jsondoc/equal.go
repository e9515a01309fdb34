package jsondoc

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Equals reports whether r has the value of a tree. Numbers are compared by value, and members in any order.
func (r Raw) Equals(tree any) bool {
	if len(r) > equalsRoom*len(Marshal(tree))+equalsRoom { // a reply may be megabytes, and is not parsed for that
		return false
	}
	own, err := Parse(r)
	return err == nil && bytes.Equal(Canonical(own), Canonical(tree))
}

// equalsRoom allows for other spellings of the same numbers.
const equalsRoom = 32

// Canonical writes a tree so that equal values give the same bytes: members in order of name, and numbers in one spelling.
func Canonical(tree any) []byte { return Marshal(canonical(tree)) }

func canonical(tree any) any {
	switch v := tree.(type) {
	case *Object:
		sorted := new(Object)
		for _, name := range slices.Sorted(slices.Values(v.Names())) {
			sorted.Set(name, canonical(v.Get(name)))
		}
		return sorted
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = canonical(item)
		}
		return items
	case json.Number:
		return canonicalNumber(v)
	}
	return tree
}

func canonicalNumber(n json.Number) json.Number {
	if CheckNumber(n) != nil {
		return n
	}
	digits := Decimal(n)
	if strings.Contains(digits, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	if digits == "-0" {
		return "0"
	}
	return json.Number(digits)
}
