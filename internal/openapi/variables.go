package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

// fillIn gives a server's variables their values: those that the site's URL has, or else their defaults.
func (s *servers) fillIn(entry *jsondoc.Object) string {
	template := text.Prefix(entry.Text("url"), maxURL)
	variables := entry.Object("variables")
	given := s.valuesInSite(template, variables)
	return pathVariable.ReplaceAllStringFunc(template, func(variable string) string {
		s.budget.Spend(1)
		name := strings.Trim(variable, "{}")
		return cmp.Or(given[name], text.Prefix(scalarText(variables.Object(name).Get("default")), maxID))
	})
}

// valuesInSite looks for the longest run of segments that ends the site's path and starts the template's, and returns
// the values that it gives to variables. A variable matches any segment, also a prefix that the site is served under.
// So the run must have more to show for it: some fixed text, a value that the variable lists, or the site's own host.
func (s *servers) valuesInSite(template string, variables *jsondoc.Object) map[string]string {
	if variables.Len() == 0 || s.site.path == "" {
		return nil
	}
	host := ""
	if _, rest, absolute := strings.Cut(template, "//"); absolute {
		host, template, _ = strings.Cut(rest, "/")
	}
	if strings.HasPrefix(template, "{") && strings.Contains(variables.Object(variableOf(template)).Text("default"), "//") {
		_, template, _ = strings.Cut(template, "}") // the variable is the origin
	}
	s.budget.Spend(weight(variables) / conversion.BytesPerStep * strings.Count(s.site.path, "/"))
	patterns := strings.Split(strings.Trim(template, "/"), "/")
	segments := strings.Split(s.site.path[1:], "/")
	for n := min(len(patterns), len(segments)); n > 0; n-- {
		values, proven := matchSegments(patterns[:n], segments[len(segments)-n:], variables)
		if values != nil && (proven || n == len(segments) && sameDomain(host, s.site.host)) {
			return values
		}
	}
	return nil
}

// variableOf returns the name of the first variable in a template.
func variableOf(template string) string { return strings.Trim(pathVariable.FindString(template), "{}") }

// matchSegments returns nil if the segments do not fit the patterns, each of which may have one variable.
func matchSegments(patterns, segments []string, variables *jsondoc.Object) (values map[string]string, proven bool) {
	values = map[string]string{}
	doubted := false
	for i, pattern := range patterns {
		if pattern == segments[i] {
			proven = true
			continue
		}
		name := variableOf(pattern)
		before, after, _ := strings.Cut(pattern, "{"+name+"}")
		value, starts := strings.CutPrefix(segments[i], before)
		value, ends := strings.CutSuffix(value, after)
		usual := scalarText(variables.Object(name).Get("default"))
		if name == "" || !starts || !ends || value == "" || strings.Contains(usual, "/") {
			return nil, false
		}
		values[name] = value
		choices := variables.Object(name).Array("enum")
		listed := slices.ContainsFunc(choices, func(one any) bool { return scalarText(one) == value })
		switch forVersion := usual != "" && isVersion(usual); {
		case listed || before+after != "" || forVersion && isVersion(value):
			proven = true
		case forVersion || choices != nil:
			doubted = true
		}
	}
	if doubted && !proven {
		return nil, false
	}
	return values, proven
}

// sameDomain reports whether a host fits a template of one that is not all variables.
func sameDomain(template, host string) bool {
	fixed := template[strings.LastIndexByte(template, '}')+1:]
	return fixed == host || strings.HasPrefix(fixed, ".") && strings.HasSuffix(host, fixed)
}
