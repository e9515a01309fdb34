// Package header reads the parameters of a header's value as browsers do.
// Package mime gives up on all of them for one flaw, and servers write many.
package header

import (
	"regexp"
	"strings"
)

var (
	parameter = regexp.MustCompile(`(?:^|;)\s*([^\s;="]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))`)
	escaped   = regexp.MustCompile(`\\(.)`)
)

// Parameters returns those of a value such as `attachment; filename="a.txt"`, by their names in lower case.
// Of two with one name, the first counts.
func Parameters(value string) map[string]string {
	found := map[string]string{}
	for _, match := range parameter.FindAllStringSubmatch(value, -1) {
		name := strings.ToLower(match[1])
		if _, repeated := found[name]; !repeated {
			found[name] = escaped.ReplaceAllString(match[2], "$1") + strings.TrimSpace(match[3])
		}
	}
	return found
}
