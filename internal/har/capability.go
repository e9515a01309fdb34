package har

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

var (
	userWords = intent.Words{"user", "username", "login", "email", "mail", "name", "account", "identifier", "identity", "phone"}
	codeWords = intent.Words{"otp", "totp", "code", "captcha", "mfa"}
	// pageNames are those of the texts that a sign-in's page supplies. Any other text may be the person's.
	pageNames = []string{"clientid", "scope", "granttype", "responsetype", "type", "realm", "audience", "provider", "strategy", "mode"}
)

// capability is all the calls of one kind.
type capability struct {
	id          string
	first       *call
	isSignIn    bool
	query, body *shape
	signs       *failureSigns
}

func (c *capability) add(sample *call, r *replies) {
	c.query.add(sample.query, "", r, 0)
	if sample.body != nil {
		c.body.add(sample.body, "", r, 0)
	}
}

// signature is a capability's arguments, and where each goes.
type signature struct {
	properties, mapping, locations jsondoc.Object
	required                       []string
	// lost are the names that stand in two places, of which an action can fill only one.
	lost []string
}

func (s *signature) add(wire, location string, schema *jsondoc.Object, required bool) {
	name := wire
	for s.properties.Has(name) {
		name += "_" + location
	}
	if s.mapping.Has(wire) {
		s.lost = append(s.lost, wire)
		return
	}
	s.properties.Set(name, schema)
	s.mapping.Set(wire, jsondoc.Join("", name))
	if location == "query" {
		s.locations.Set(wire, location)
	}
	if required || schema.Has("const") {
		s.required = append(s.required, name)
	}
}

// entry also returns the names that are not sent.
func (c *capability) entry(r *replies) (entry *jsondoc.Object, lost []string) {
	first := c.first
	var s signature
	for _, name := range first.variables {
		s.add(name, "path", jsondoc.NewObject("type", "string"), true)
	}
	parameters := jsondoc.NewObject("type", "object", "properties", &s.properties)
	action := jsondoc.NewObject("type", "HTTP", "method", first.method, "urlTemplate", first.template)
	if first.encoding != "" {
		action.Set("encoding", first.encoding)
	}
	if first.body != nil && first.members() == nil {
		s.properties.Set("body", c.body.schema(r))
		s.required = append(s.required, "body")
		action.Set("body", "/body")
	} else if c.body.rest != nil && first.document == nil {
		parameters.Set("additionalProperties", c.body.rest.schema(r))
	}
	c.addMembers(&s, "body", c.body, first.members(), r)
	if first.document != nil {
		for _, name := range first.document.Variables { // also those that the visit never gave, such as a cursor
			if !s.mapping.Has(name) {
				s.add(name, "body", new(jsondoc.Object), slices.Contains(first.document.Lifted, name))
			}
		}
	}
	c.addMembers(&s, "query", c.query, first.query, r)
	if s.required != nil {
		parameters.Set("required", jsondoc.List(s.required))
	}
	c.completeAction(action, &s)

	entry = jsondoc.NewObject("id", c.id, "v", json.Number("1"), "description", c.description())
	switch {
	case c.isSignIn:
	case first.reads():
		entry.Set("effect", "read")
	default:
		entry.Set("effect", "destructive")
	}
	if rules := c.signs.list(); rules != nil && first.document == nil {
		entry.Set("fails", rules)
	}
	entry.Set("parameters", parameters)
	entry.Set("action", action)
	return entry, s.lost
}

func (c *capability) addMembers(s *signature, location string, all *shape, sample *jsondoc.Object, r *replies) {
	first := c.first
	names := all.names
	if c.isSignIn { // a person gives their name before their password
		names = slices.Clone(names)
		slices.SortStableFunc(names, func(a, b string) int { return rankOf(a) - rankOf(b) })
	}
	for _, name := range names {
		schema := all.members[name].schema(r)
		required := location == "body" && first.document != nil && slices.Contains(first.document.Lifted, name)
		switch {
		case name == first.operationMember && sample.Text(name) == first.operation:
			schema = jsondoc.NewObject("const", first.operation)
		case location == "body" && first.isJSONRPC() && name == "jsonrpc":
			schema = jsondoc.NewObject("const", "2.0")
		case location == "body" && first.isJSONRPC() && name == "id":
			schema = jsondoc.NewObject("const", json.Number("1"))
		case c.isSignIn && location == "body":
			required = forSignIn(name, sample.Get(name), schema)
		}
		s.add(name, location, schema, required)
	}
}

func rankOf(name string) int {
	if intent.Password.In(name) {
		return 1
	}
	return 0
}

// forSignIn reports whether a person gives a member of the sign-in. It makes one that the page supplies a constant.
func forSignIn(name string, value any, schema *jsondoc.Object) (required bool) {
	var own []string
	for inner, member := range jsondoc.AsObject(value).All() {
		if property := schema.Object("properties").Object(inner); property != nil && forSignIn(inner, member, property) {
			own = append(own, inner)
		}
	}
	if own != nil {
		schema.Set("required", jsondoc.List(own))
		return true
	}
	words, isText := value.(string)
	_, isFlag := value.(bool)
	isPages := slices.Contains(pageNames, strings.Join(text.Words(name), ""))
	switch {
	case intent.Password.In(name), !isPages && words != "" && (userWords.In(name) || codeWords.In(name)):
		return true
	case isFlag || isText && (words == "" || isPages):
		schema.DeleteFunc(func(string, any) bool { return true })
		schema.Set("const", value)
	}
	return false
}

func (c *capability) completeAction(action *jsondoc.Object, s *signature) {
	first := c.first
	if first.document != nil {
		action.Set("graphql", jsondoc.NewObject("document", first.document.Text))
	}
	if first.contentType != "" {
		action.Set("contentType", first.contentType)
	}
	action.Set("parameterMapping", &s.mapping)
	if s.locations.Len() > 0 {
		action.Set("parameterLocation", &s.locations)
	}
	constant := constantHeaders(first.header)
	headers := new(jsondoc.Object)
	for _, name := range slices.Sorted(maps.Keys(constant)) {
		headers.Set(name, constant.Get(name))
	}
	if headers.Len() > 0 {
		action.Set("headers", headers)
	}
}

func (c *capability) description() string {
	if c.isSignIn {
		return "Sign in"
	}
	label := text.Label(strings.TrimPrefix(c.id, "post_"))
	return label + ". As the site's pages do by " + c.first.method + " " + c.first.template + "."
}
