package site

import (
	"bytes"
	"cmp"
	"encoding/json"
	"hash/maphash"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// resourceScheme is not https, which would tell a client to fetch the address by itself.
const resourceScheme = "aura://"

// expression is a variable in a resource's path, with a + if it may hold slashes.
var expression = regexp.MustCompile(`\{(\+?)(\w+)\}`)

// Resource is an AURA resource at an address such as aura://blog/posts/{id}.
type Resource struct {
	Name, Description string
	// URI is empty if the resource needs a variable, and Template is empty if it has none.
	URI, Template string
	Tool          *Tool
	Hash          uint64 // of what is listed for it

	path      string
	arguments map[string]string // by variable, the pointer to its argument
	matcher   func() *regexp.Regexp
}

// Readable reports whether the config lets a model read the resource.
func (r *Resource) Readable() bool { return r.Tool.Allowed() && r.Tool.ReadOnly() }

func (s *Site) resourceRoot() string {
	return resourceScheme + strings.TrimSuffix(toolgen.Prefix(s.Name), "_")
}

// ResourceOwner returns the site that a resource's address belongs to, or nil.
func (set *Set) ResourceOwner(uri string) *Site {
	for _, s := range set.All {
		if strings.HasPrefix(uri, s.resourceRoot()+"/") {
			return s
		}
	}
	return nil
}

func (c *Catalog) addResources() {
	root := c.Site.resourceRoot()
	taken := map[string]bool{}
	for _, declared := range c.Manifest.Resources {
		t, isTool := c.ByID[declared.Capability.ID].(*Tool)
		if !isTool { // it was left out
			continue
		}
		if r := newResource(root, declared, t); !taken[r.path] {
			c.Resources = append(c.Resources, r)
			taken[r.path] = true
		}
	}
}

func newResource(root string, declared aura.Resource, t *Tool) *Resource {
	r := &Resource{
		Name: text.Line(declared.Name, 200), Description: text.Clean(cmp.Or(t.override.Description, declared.Description), 2000),
		Tool: t, path: declared.Path, arguments: maps.Clone(declared.Arguments),
	}
	fixed := t.override.fixed()
	needsVariable := false
	var query []string
	for _, name := range slices.Sorted(maps.Keys(r.arguments)) {
		value, isFixed := jsondoc.Find(fixed, r.arguments[name])
		switch {
		case isFixed:
			literal := strings.ReplaceAll(url.QueryEscape(jsondoc.Raw(jsondoc.Marshal(value)).Text()), "+", "%20")
			r.path = strings.NewReplacer("{"+name+"}", literal, "{+"+name+"}", strings.ReplaceAll(literal, "%2F", "/")).Replace(r.path)
			delete(r.arguments, name)
		case slices.Contains(variablesOf(r.path), name):
			needsVariable = true
		default:
			query = append(query, queryVariable(name, t.Capability, r.arguments[name]))
			needsVariable = needsVariable || slices.Contains(declared.Required, name)
		}
	}
	if !needsVariable {
		r.URI = root + r.path
	}
	if query != nil {
		r.Template = root + r.path + "{?" + strings.Join(query, ",") + "}"
	} else if needsVariable {
		r.Template = root + r.path
	}
	r.Hash = maphash.Comparable(hashSeed, [...]string{r.Name, r.Description, r.URI, r.Template})
	r.matcher = sync.OnceValue(func() *regexp.Regexp { return compileMatcher(r.path) })
	return r
}

// queryVariable gives a list a star, as a client would otherwise join its items with commas.
func queryVariable(name string, c *aura.Capability, pointer string) string {
	at := strings.ReplaceAll(pointer, "/", "/properties/")
	for _, keyword := range []string{"/type", "/anyOf/0/type", "/oneOf/0/type"} {
		if types, _ := jsondoc.Raw(c.Parameters).Find(at + keyword); bytes.Contains(types, []byte(`"array"`)) {
			return name + "*"
		}
	}
	return name
}

func variablesOf(path string) (names []string) {
	for _, match := range expression.FindAllStringSubmatch(path, -1) {
		names = append(names, match[2])
	}
	return names
}

// compileMatcher returns nil for a path that package regexp refuses.
func compileMatcher(path string) *regexp.Regexp {
	literals := expression.Split(path, -1)
	var pattern strings.Builder
	for i, match := range expression.FindAllStringSubmatch(path, -1) {
		pattern.WriteString(regexp.QuoteMeta(literals[i]))
		if match[1] == "+" {
			pattern.WriteString("(.+)")
		} else {
			pattern.WriteString("([^/]+)")
		}
	}
	matcher, _ := regexp.Compile("^" + pattern.String() + regexp.QuoteMeta(literals[len(literals)-1]) + "$")
	return matcher
}

// FindResource returns the resource at an address, readable or not, and the arguments of its tool.
// Where several fit, the one with the most literal text wins: /posts/latest over /posts/{id}.
func (c *Catalog) FindResource(uri string) (*Resource, json.RawMessage) {
	path, rawQuery, _ := strings.Cut(strings.TrimPrefix(uri, c.Site.resourceRoot()), "?")
	var best *Resource
	var values []string
	literalBytes := func(r *Resource) int { return len(expression.ReplaceAllString(r.path, "")) }
	for _, r := range c.Resources {
		if start, _, _ := strings.Cut(r.path, "{"); !strings.HasPrefix(path, start) || r.matcher() == nil {
			continue
		}
		if match := r.matcher().FindStringSubmatch(path); match != nil && (best == nil || literalBytes(r) > literalBytes(best)) {
			best, values = r, match[1:]
		}
	}
	query, err := url.ParseQuery(rawQuery)
	if best == nil || err != nil {
		return nil, nil
	}
	for i, name := range variablesOf(best.path) {
		value, err := url.PathUnescape(values[i])
		if err != nil {
			return nil, nil
		}
		if strings.Contains(best.Tool.Capability.Template, "{+"+name+"}") { // which would send an escape as it is
			value = strings.ReplaceAll(value, "%", "%25")
		}
		query.Set(name, value)
	}
	return best, best.argumentsFor(query)
}

// argumentsFor puts each variable's value at its pointer. Any other name is taken for an argument's.
func (r *Resource) argumentsFor(values url.Values) json.RawMessage {
	arguments := new(jsondoc.Object)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		var value any = values.Get(name)
		if len(values[name]) > 1 {
			value = jsondoc.List(values[name])
		}
		overlay(arguments, nested(cmp.Or(r.arguments[name], jsondoc.Join("", name)), value))
	}
	return jsondoc.Marshal(arguments)
}

// ParentOf returns the resource that lists the values of a template's variable, and the arguments that read it:
// for {id} in /users/{user}/posts/{id}, that is /users/{user}/posts. known has the earlier variables' values.
func (c *Catalog) ParentOf(template, variable string, known map[string]string) (*Resource, json.RawMessage) {
	i := slices.IndexFunc(c.Resources, func(r *Resource) bool { return r.Template == template && r.Readable() })
	if i < 0 {
		return nil, nil
	}
	path := c.Resources[i].path
	at := max(strings.Index(path, "{"+variable+"}"), strings.Index(path, "{+"+variable+"}"))
	if at < 0 {
		return nil, nil
	}
	shape := func(path string) string { return strings.TrimRight(expression.ReplaceAllString(path, "{}"), "/") }
	above := path[:strings.LastIndexByte(path[:at], '/')]
	wanted := shape(above)
	i = slices.IndexFunc(c.Resources, func(r *Resource) bool { return shape(r.path) == wanted && r.Readable() })
	if i < 0 {
		return nil, nil
	}
	parent := c.Resources[i]
	values := url.Values{}
	for j, name := range variablesOf(above) {
		if known[name] == "" {
			return nil, nil
		}
		values.Set(variablesOf(parent.path)[j], known[name])
	}
	return parent, parent.argumentsFor(values)
}
