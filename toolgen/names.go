package toolgen

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Hosts put a prefix of their own before a name, and allow 60 to 64 characters in all.
const (
	maxName   = 48
	maxPrefix = 30
)

// builtins are the bridge's own tools, whose names no capability may take.
var builtins = []string{"aura_describe", "aura_read", "aura_call"}

// Prefix returns what the names of a site's tools start with: nothing for an
// unnamed site, or else its name, made acceptable to hosts, and an underscore.
// Different names give different prefixes.
func Prefix(site string) string {
	if site == "" {
		return ""
	}
	prefix := lettered(simplify(site, "_-"))
	if prefix != site || len(prefix) > maxPrefix {
		prefix = withHash(prefix, site, maxPrefix)
	}
	return prefix + "_"
}

// Names gives each of a site's capability ids a tool name that every host accepts.
// A name that is cut, or would collide, ends in a hash of its id.
//
// others are the prefixes of the other sites. No name falls under a longer one
// of those, so that whatever a site publishes, it cannot take another's name.
func Names(prefix string, ids, others []string) []string {
	others = slices.DeleteFunc(slices.Clone(others), func(other string) bool {
		return len(other) <= len(prefix) || !strings.HasPrefix(other, prefix)
	})
	foreign := func(name string) bool {
		return slices.Contains(builtins, name) ||
			slices.ContainsFunc(others, func(other string) bool { return strings.HasPrefix(name, other) })
	}
	names := make([]string, len(ids))
	wanted := make(map[string]int, len(ids))
	for i, id := range ids {
		names[i] = lettered(prefix + simplify(id, "_-"))
		wanted[names[i]]++
	}
	for i, id := range ids {
		name := names[i]
		clashes := wanted[name] > 1 && name != prefix+id || simplify(id, "") == ""
		if !clashes && len(name) <= maxName && !foreign(name) {
			continue
		}
		if foreign(name) {
			name = prefix + strings.ReplaceAll(name[len(prefix):], "_", "-")
		}
		for seed := id; wanted[names[i]] > 0; seed += "+" {
			names[i] = withHash(name, seed, maxName)
		}
		wanted[names[i]]++
	}
	return names
}

// simplify keeps ASCII letters, digits and the marks given. Each run of
// anything else becomes one underscore, or nothing at either end.
func simplify(s, marks string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !isPlain(r, marks) }), "_")
}

func isPlain(r rune, marks string) bool {
	return isLetter(r) || '0' <= r && r <= '9' || strings.ContainsRune(marks, r)
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func lettered(name string) string {
	if name == "" || !isLetter(rune(name[0])) {
		return strings.TrimSuffix("x_"+name, "_")
	}
	return name
}

func withHash(name, seed string, limit int) string {
	sum := sha256.Sum256([]byte(seed))
	suffix := fmt.Sprintf("-%x", sum[:3])
	return cmp.Or(name[:min(len(name), limit-len(suffix))], "x") + suffix
}
