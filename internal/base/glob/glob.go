// Package glob matches names against the patterns of [path.Match], except that * matches a slash too.
package glob

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

func unslash(s string) string { return strings.ReplaceAll(s, "/", "\x00") }

// Check returns an error for the first glob that is not valid.
func Check(globs []string) error {
	for _, glob := range globs {
		if _, err := path.Match(unslash(glob), ""); err != nil {
			return fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	return nil
}

// MatchAny reports whether any of the globs matches name.
func MatchAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(unslash(glob), unslash(name))
		return ok
	})
}
