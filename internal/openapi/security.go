package openapi

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

// way is one way to send a token.
type way struct {
	aura.SendToken
	uses, rank int // the most used wins, and then the lowest rank
}

// The ranks of the ways. What a person can copy from a settings page comes before what takes an OAuth flow.
const (
	inAuthorization = iota
	inOtherHeader
	fromOAuth
	inQuery
	inCookie
)

// readSecurity reads the security schemes, and notes which parameters are credentials.
func (c *converter) readSecurity(operations []*operation) (signIn conversion.SignIn, notes []string) {
	var declared []place
	var ways []way
	c.credentials = map[place]bool{}
	uses := c.countUses(operations)
	for name, value := range cmp.Or(c.root.Object("components").Object("securitySchemes"), c.root.Object("securityDefinitions")).All() {
		if !c.budget.Spend(schemeSteps) {
			break
		}
		scheme, _ := c.follow(value)
		switch kind, httpScheme := strings.ToLower(scheme.Text("type")), strings.ToLower(scheme.Text("scheme")); {
		case kind == "basic" || kind == "http" && httpScheme == "basic":
			signIn.Basic = true
		case kind == "http" && httpScheme == "bearer":
			ways = append(ways, way{uses: uses[name]})
		case kind == "http" && !slices.Contains([]string{"digest", "negotiate", "ntlm"}, httpScheme):
			ways = append(ways, way{SendToken: aura.SendToken{Header: "Authorization", Prefix: scheme.Text("scheme")}, uses: uses[name]})
		case kind == "oauth2" || kind == "openidconnect":
			ways = append(ways, way{uses: uses[name], rank: fromOAuth})
			signIn.OAuth = cmp.Or(signIn.OAuth, c.readOAuth(scheme))
		case kind == "apikey":
			c.credentials[placeOf(scheme)] = true
			declared = append(declared, placeOf(scheme))
			ways = append(ways, keyWay(scheme, name, uses[name]))
		}
	}
	undeclared := c.findKeyParameters(operations)
	if ways == nil {
		for _, key := range undeclared {
			ways = append(ways, key.way)
		}
	}
	ways = slices.DeleteFunc(ways, func(w way) bool { return w.SendToken != aura.SendToken{} && w.Check() != nil })
	signIn.Token = len(ways) > 0
	if signIn.Token {
		signIn.SendToken = slices.MinFunc(ways, func(a, b way) int { return cmp.Or(b.uses-a.uses, a.rank-b.rank) }).SendToken
	}
	return signIn, c.takeForCredentials(declared, undeclared, signIn, len(operations))
}

// countUses counts the operations that accept each scheme.
func (c *converter) countUses(operations []*operation) map[string]int {
	uses := map[string]int{}
	inheriting := 0
	count := func(requirements []any, n int) {
		for _, requirement := range requirements {
			for name := range jsondoc.AsObject(requirement).All() {
				uses[name] += n

			}
		}
	}
	for _, op := range operations {
		if !op.Has("security") {
			inheriting++
		} else {
			count(op.Array("security"), 1)
		}
	}
	count(c.root.Array("security"), inheriting)
	return uses
}

// keyWay reads a scheme of the type apiKey, or a parameter that serves as one.
func keyWay(scheme *jsondoc.Object, schemeName string, uses int) way {
	switch p := placeOf(scheme); {
	case p.in == "query":
		return way{aura.SendToken{Query: p.name}, uses, inQuery}
	case p.in == "cookie":
		return way{aura.SendToken{Cookie: p.name}, uses, inCookie}
	case p.name == "Authorization":
		return way{aura.SendToken{Header: p.name, Prefix: prefixIn(prose(schemeName) + " " + prose(scheme.Get("description")))},
			uses, inAuthorization}
	}
	return way{aura.SendToken{Header: scheme.Text("name")}, uses, inOtherHeader}
}

// prefixIn finds the word that goes before a key in Authorization. A scheme has no field for it, so documents say it in prose.
func prefixIn(description string) string {
	for _, pattern := range prefixPatterns() {
		if match := pattern.FindStringSubmatch(description); match != nil {
			return match[1]
		}
	}
	if strings.Contains(strings.ToLower(description), "bearer") {
		return "Bearer"
	}
	return ""
}

var prefixPatterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile("(?i)(?:prefix|prepend|preced)\\w*[^\"'`.]{0,30}[\"'`](\\w+) ?[\"'`]"), // with required prefix "Token"
		regexp.MustCompile("(?:[\"'`]|Authorization: )([A-Z]\\w+|token) [<{$\\[]"),                // `Key <your key>`
	}
})

// keyParameter is a parameter that is named like the API's token, with no scheme to say that it is.
type keyParameter struct {
	place
	way
	// aliases are the other places in which the document takes the same value.
	aliases []place
}

// findKeyParameters counts the operations that have each. A bare "token" counts only if some
// operation has it as a header, since in a query it is as often a link's or a page's.
func (c *converter) findKeyParameters(operations []*operation) (keys []keyParameter) {
	isKey := regexp.MustCompile(`(?i)^(x[-_])?((auth|access|api|private)[-_]?token|api[-_]?key|authorization)$`)
	uses := map[place]int{}
	for _, op := range operations {
		for _, parameter := range op.parameters {
			p := placeOf(parameter)
			uses[p]++
			switch {
			case uses[p] > 1 || c.credentials[p]:
			case p == place{"header", "Token"}:
				keys = append(keys, keyParameter{p, keyWay(parameter, "", 0), []place{{"query", "token"}, {"formdata", "token"}}})
			case p.in == "header" && isKey.MatchString(p.name),
				p.in == "query" && isKey.MatchString(p.name) && !strings.EqualFold(p.name, "authorization"):
				keys = append(keys, keyParameter{place: p, way: keyWay(parameter, "", 0)})
			}
		}
	}
	for i, key := range keys {
		for _, p := range append(key.aliases, key.place) {
			keys[i].uses += uses[p]
		}
	}
	return keys
}

// takeForCredentials decides which parameters are no arguments: the one that the token goes in, those of
// other schemes, and keys that most operations have. It returns how to supply each that the token does not fill.
func (c *converter) takeForCredentials(declared []place, undeclared []keyParameter, signIn conversion.SignIn, operations int) []string {
	filled := placeOfToken(signIn.SendToken)
	unfilled := declared
	for _, key := range undeclared {
		if key.place == filled || key.place == (place{"header", "Authorization"}) || 2*key.uses > operations {
			for _, p := range append(key.aliases, key.place) {
				c.credentials[p] = true
			}
			unfilled = append(unfilled, key.place)
		}
	}
	var notes []string
	for _, p := range unfilled {
		setting := map[string]string{"header": "headers", "query": "query"}[p.in]
		if p != filled && setting != "" {
			notes = append(notes, fmt.Sprintf("the %s parameter %q is taken for a credential, and the token does not go there; "+
				"if the site needs it, set it under %s in the config, or send the token there with send_token", p.in, p.name, setting))
		}
	}
	return notes
}

func placeOfToken(t aura.SendToken) place {
	switch {
	case t.Query != "":
		return place{"query", t.Query}
	case t.Cookie != "":
		return place{"cookie", t.Cookie}
	}
	return place{"header", http.CanonicalHeaderKey(cmp.Or(t.Header, "Authorization"))}
}

// readOAuth returns nil for a scheme with no flow that the bridge can follow.
func (c *converter) readOAuth(scheme *jsondoc.Object) *conversion.OAuth {
	absolute := func(address string) string {
		if u, err := url.Parse(address); err == nil && address != "" && c.opts.Site != nil {
			return c.opts.Site.JoinPath(c.servers.main.path[overlap(c.servers.site.path, c.servers.main.path):],
				"/").ResolveReference(u).String()
		}
		return address
	}
	if discovery := scheme.Text("openIdConnectUrl"); discovery != "" {
		issuer, _, _ := strings.Cut(absolute(discovery), "/.well-known/")
		return &conversion.OAuth{Issuer: issuer, Grant: "code"}
	}
	flows := cmp.Or(scheme.Object("flows"), object(scheme.Text("flow"), scheme))
	flow := cmp.Or(flows.Object("authorizationCode"), flows.Object("accessCode"))
	grant := "code"
	if flow == nil {
		flow = cmp.Or(flows.Object("clientCredentials"), flows.Object("application"))
		grant = "client_credentials"
	}
	if flow.Text("tokenUrl") == "" {
		return nil
	}
	return &conversion.OAuth{AuthorizeURL: absolute(flow.Text("authorizationUrl")), TokenURL: absolute(flow.Text("tokenUrl")),
		Grant: grant, Scopes: flow.Object("scopes").Names()}
}

func policyOf(s conversion.SignIn) *jsondoc.Object {
	if !s.Token {
		return nil
	}
	return object("authHint", "bearer")
}

func sendTokenOf(s conversion.SignIn) *jsondoc.Object {
	if s.SendToken == (aura.SendToken{}) {
		return nil
	}
	return object("header", s.SendToken.Header, "prefix", s.SendToken.Prefix, "query", s.SendToken.Query, "cookie", s.SendToken.Cookie)
}
