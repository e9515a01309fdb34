// Package weblink reads the Link header (RFC 8288).
package weblink

import (
	"regexp"
	"slices"
	"strings"
)

const maxLinks = 100

var (
	link     = regexp.MustCompile(`<([^>]*)>((?:[^"<]|"[^"]*")*)`)
	relation = regexp.MustCompile(`(?i);\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))`)
)

// Find returns the targets, as they are written, of the links that have a relation.
func Find(headers []string, wanted string) (targets []string) {
	for _, match := range link.FindAllStringSubmatch(strings.Join(headers, ","), maxLinks) {
		if rel := relation.FindStringSubmatch(match[2]); rel != nil && HasRelation(rel[1]+rel[2], wanted) {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// HasRelation reports whether a rel parameter or attribute lists a relation, which is given in lower case.
func HasRelation(rel, wanted string) bool {
	return slices.Contains(strings.Fields(strings.ToLower(rel)), wanted)
}
