package aura

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/yosida95/uritemplate/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const accept = "application/json, */*;q=0.8"

// Request is an HTTP request as plain data, so that it can be shown, compared
// and sent more than once.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	// Body is JSON, or nil for none.
	Body []byte
}

// NewRequest builds the request for a JSON object of arguments, which the
// caller has checked against Parameters. A relative template is appended to
// base. An error names the argument at fault.
//
// A manifest or an argument can give an absolute URL, so the caller must check
// the request's origin before sending it.
func (c *Capability) NewRequest(base *url.URL, arguments json.RawMessage) (*Request, error) {
	input, err := jsondoc.Parse(arguments)
	if err != nil {
		return nil, fmt.Errorf("the arguments are not JSON: %w", err)
	}
	if pointer, err := jsondoc.CheckNumbers(input); err != nil {
		return nil, fmt.Errorf("%s %w", strings.TrimPrefix(pointer, "/"), err)
	}
	p := placer{
		request: &Request{Method: c.Method, Header: http.Header{"Accept": {accept}}},
		values:  make(map[string]templateValue, len(c.bindings)),
	}
	for i := range c.bindings {
		b := &c.bindings[i]
		value, _, err := b.from.Get(input)
		if b.fallback != nil && value == nil {
			value = b.fallback
		} else if err != nil {
			continue // a pointer that finds nothing is left out
		}
		if err := p.place(b, value); err != nil {
			return nil, fmt.Errorf("%s %w", b.argument(), err)
		}
	}
	if err := c.checkPath(p.values); err != nil {
		return nil, err
	}
	if p.request.URL, err = c.url(base, p.values, p.query); err != nil {
		return nil, err
	}
	if p.request.Body == nil && (p.members.Len() > 0 || c.alwaysBody) {
		p.request.Body = jsondoc.Marshal(&p.members)
	}
	if p.request.Body != nil && p.request.Header["Content-Type"] == nil {
		p.request.Header["Content-Type"] = []string{"application/json"}
	}
	return p.request, nil
}

// Authorize adds a token to a request, where the capability takes one.
func (c *Capability) Authorize(r *Request, token string) {
	switch b := c.credential; {
	case b == nil || token == "":
	case b.place == inHeader:
		r.Header.Set(b.name, b.prefix+token)
	default:
		u := *r.URL
		u.RawQuery = joinQuery(u.RawQuery, escape(b.name)+"="+escape(b.prefix+token))
		r.URL = &u
	}
}

// Origin returns the scheme and host that the template names, or "" if it is
// relative to the site or leaves the host to an argument.
func (c *Capability) Origin() string {
	origin, _ := splitOrigin(c.Template)
	if strings.Contains(origin, "{") {
		return ""
	}
	return origin
}

// placer gathers the parts of a request.
type placer struct {
	request *Request
	values  map[string]templateValue
	query   []string
	members jsondoc.Object
}

func (p *placer) place(b *binding, value any) error {
	switch {
	case b.place == inBody:
		p.members.Set(b.name, value)
		return nil
	case b.place == asBody:
		p.request.Body = jsondoc.Marshal(value)
		return nil
	case value == nil:
		return nil
	}
	flat, err := flatten(value)
	switch {
	case err != nil:
		return err
	case b.place == inTemplate:
		p.values[b.name] = flat
	case flat.T == uritemplate.ValueTypeKV:
		return errors.New("is an object, which a URL or a header cannot carry here")
	case len(flat.V) == 0:
	case b.place == inHeader:
		return p.setHeader(b.name, b.prefix+strings.Join(flat.V, ","))
	default:
		separator := "&" + escape(b.name) + "="
		if b.joined {
			separator = ","
		}
		for i, item := range flat.V {
			flat.V[i] = escape(item)
		}
		p.query = append(p.query, escape(b.name)+"="+strings.Join(flat.V, separator))
	}
	return nil
}

func (p *placer) setHeader(name, value string) error {
	if !settableHeader(name) {
		return fmt.Errorf("would set the header %s, which no argument may; leave it out", name)
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return fmt.Errorf("goes in the header %s, which cannot hold a line break or control character", name)
	}
	p.request.Header.Set(name, value)
	return nil
}

// flatten turns a value into text, or a list or map of texts. Nulls are left out.
func flatten(value any) (templateValue, error) {
	var flat templateValue
	items := []any{value}
	switch value := value.(type) {
	case []any:
		flat.T, items = uritemplate.ValueTypeList, value
	case *jsondoc.Object:
		flat.T, items = uritemplate.ValueTypeKV, nil
		for name, member := range value.All() {
			if member != nil {
				items = append(items, name, member)
			}
		}
	}
	for _, item := range items {
		switch item := item.(type) {
		case nil:
		case string:
			flat.V = append(flat.V, item)
		case json.Number:
			flat.V = append(flat.V, jsondoc.Decimal(item))
		case bool:
			flat.V = append(flat.V, strconv.FormatBool(item))
		default:
			return flat, errors.New("is nested, and a URL or a header can carry only flat values")
		}
	}
	return flat, nil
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
		}
	}
	return nil
}

func (c *Capability) argumentFor(variable string) string {
	for _, b := range c.bindings {
		if b.place == inTemplate && b.name == variable {
			return b.argument()
		}
	}
	return variable
}

func (c *Capability) url(base *url.URL, values map[string]templateValue, query []string) (*url.URL, error) {
	target, err := c.template.expand(values)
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
	u.RawQuery = joinQuery(u.RawQuery, strings.Join(query, "&"))
	return u, nil
}

func (c *Capability) pathArguments() string {
	var names []string
	for v := range c.template.variables() {
		if v.inPath {
			names = append(names, c.argumentFor(v.name))
		}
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
