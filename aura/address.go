package aura

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Origin returns the scheme and host that the template names, or "" if it is
// relative to the site or leaves the host to an argument.
func (c *Capability) Origin() string {
	origin, _ := splitOrigin(c.Template)
	if strings.Contains(origin, "{") {
		return ""
	}
	return origin
}

// checkPath refuses values that would make the path name some other resource.
func (c *Capability) checkPath(values map[string]templateValue) error {
	for v, operator := range c.template.variables() {
		value := values[v.name]
		// {.ext} and {;matrix} are optional by their form, and so is {/id} for a read.
		optional := operator == "." || operator == ";" || operator == "/" && c.Method == http.MethodGet
		switch {
		case !v.inPath || optional && !value.Valid():
		case !value.Valid():
			return fmt.Errorf("%s is required, as it is part of the URL's path", c.argumentFor(v.name))
		case slices.Contains(value.V, "") && operator != ";":
			return fmt.Errorf("%s must not be empty, as it is part of the URL's path", c.argumentFor(v.name))
		case operator == "+":
			for _, path := range value.V {
				if err := c.checkSegments(path); err != nil {
					return fmt.Errorf("%s %w", c.argumentFor(v.name), err)
				}
				if escaped := ambiguousEscape.FindString(path); escaped != "" && c.writes() && !v.isLink {
					return fmt.Errorf("%s has %s, which could name two different paths; write the character that it stands for, "+
						"or %%25 for a %% that is part of the name", c.argumentFor(v.name), escaped)
				}
			}
		}
	}
	return nil
}

// checkSegments reads the value of a {+path} as the most lenient server would:
// one that decodes it again, takes \ for /, and drops what follows a semicolon.
func (c *Capability) checkSegments(path string) error {
	segments := strings.FieldsFunc(pathSyntax.Replace(strings.ToLower(path)), func(r rune) bool { return r == '/' })
	if len(segments) == 0 && c.writes() {
		return errors.New("must not be only slashes, as it is part of the URL's path")
	}
	for _, segment := range segments {
		segment, _, _ = strings.Cut(segment, ";")
		if segment == "." || segment == ".." {
			return fmt.Errorf("must not put a %q segment in the URL's path", segment)
		}
	}
	return nil
}

// ambiguousEscape matches each escape but %25, which is the one way to say which is meant.
var ambiguousEscape = regexp.MustCompile(`(?i)%(?:[013-9a-f][0-9a-f]|2[0-46-9a-f])`)

var pathSyntax = strings.NewReplacer("%2e", ".", "%2f", "/", "%5c", "/", `\`, "/", "%3b", ";")

func (c *Capability) argumentFor(variable string) string {
	for _, b := range c.bindings {
		if b.place == inTemplate && b.name == variable {
			return b.argument()
		}
	}
	return variable
}

func (c *Capability) url(base *url.URL, values map[string]templateValue, query string) (*url.URL, error) {
	target, err := c.template.expand(values, c.writes())
	if err != nil {
		return nil, err
	}
	target, _, _ = strings.Cut(target, "#")
	if !isAbsolute(target) {
		// Appending, unlike resolving, keeps "//host" and "@host" inside the path.
		target = strings.TrimSuffix(base.String(), "/") + "/" + strings.TrimPrefix(target, "/")
	}
	u, err := url.Parse(target)
	if err != nil || u.User != nil || u.Host == "" {
		return nil, errors.New("the arguments do not make a valid URL")
	}
	for segment := range strings.SplitSeq(u.EscapedPath(), "/") {
		if plain, _ := url.PathUnescape(segment); plain == "." || plain == ".." {
			return nil, fmt.Errorf("%s must not put a %q segment in the URL's path", c.pathArguments(), plain)
		}
	}
	u.RawQuery = joinQuery(u.RawQuery, query)
	return u, nil
}

func (c *Capability) pathArguments() string {
	var names []string
	for _, variable := range c.template.pathVariables() {
		names = append(names, c.argumentFor(variable))
	}
	if names == nil {
		return "the template"
	}
	return strings.Join(names, " and ")
}

func joinQuery(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "&" + b
}

// escape encodes all but unreserved characters. A space is %20, which every server reads.
func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func isAbsolute(s string) bool {
	scheme, _, ok := strings.Cut(s, "://")
	return ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// splitOrigin parts a URL or a template into its scheme and host, if any, and the rest.
func splitOrigin(s string) (origin, rest string) {
	if !isAbsolute(s) {
		return "", s
	}
	host := strings.Index(s, "://") + len("://")
	end := strings.IndexAny(s[host:], "/?#")
	if end < 0 {
		return s, ""
	}
	return s[:host+end], s[host+end:]
}
