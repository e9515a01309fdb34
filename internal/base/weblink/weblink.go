// Package weblink reads the Link header (RFC 8288).
package weblink

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/header"
)

const maxLinks = 100

var link = regexp.MustCompile(`<([^>]*)>((?:[^"<]|"(?:[^"\\]|\\.)*")*)`)

// Find returns the targets, as they are written, of the links that have a relation.
// A link whose anchor is another resource than from says nothing of that, and is passed over.
func Find(from *url.URL, headers []string, wanted string) (targets []string) {
	for _, match := range link.FindAllStringSubmatch(strings.Join(headers, ","), maxLinks) {
		parameters := header.Parameters(strings.TrimRight(match[2], ", \t"))
		anchor, anchored := parameters["anchor"]
		if HasRelation(parameters["rel"], wanted) && (!anchored || names(anchor, from)) {
			targets = append(targets, match[1])
		}
	}
	return targets
}

func names(anchor string, resource *url.URL) bool {
	u, err := resource.Parse(anchor)
	return err == nil && u.Host == resource.Host && u.Path == resource.Path && u.Fragment == ""
}

// HasRelation reports whether a rel parameter or attribute lists a relation, which is given in lower case.
func HasRelation(rel, wanted string) bool {
	return slices.Contains(strings.Fields(strings.ToLower(rel)), wanted)
}
