package site

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/htmlform"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// acceptAny is what a capability sends, so that a no to one stands for the same call through request.
const acceptAny = "application/json, */*;q=0.8"

// askedWords make a write need consent, even where the config says that it is only a write.
var askedWords = intent.Consent.And(intent.SignOut...)

// member is a name and a value, in a query or at the top of a body.
type member struct{ name, value string }

// buildPageCall completes a request of open or request.
func (c *Catalog) buildPageCall(r *Request) (*Request, error) {
	arguments := jsondoc.ParseObject(r.Arguments)
	plain, members, err := c.pageRequest(arguments)
	if err != nil {
		return nil, r.refuse(toolgen.InvalidArguments, "Wrong arguments for %s: %v.", r.Tool.Name, err)
	}
	r.Request = plain
	r.shown, _, _ = c.pageRequest(jsondoc.ParseObject(r.Masked))
	r.gist = plain
	if r.Tool.ID() == openID {
		r.Header.Set("Accept", htmlform.Accept)
		err = r.notAllowed(c.checkOpen(r.URL))
	} else {
		err = c.guardWrite(r, members, "")
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (c *Catalog) pageRequest(arguments *jsondoc.Object) (r *aura.Request, members []member, err error) {
	r = &aura.Request{Method: cmp.Or(arguments.Text("method"), http.MethodGet), Header: http.Header{"Accept": {acceptAny}}}
	r.URL, err = c.pageURL(arguments.Text("path"))
	body, fields := arguments.Get("json"), arguments.Object("form")
	switch {
	case err != nil:
		return nil, nil, err
	case body != nil && fields != nil:
		return nil, nil, errors.New("give json or form, not both")
	case (body != nil || fields != nil) && r.Method == http.MethodGet:
		return nil, nil, errors.New("a GET has no body, so put the values in the path's query")
	case body != nil:
		body = unquoted(body)
		r.Header.Set("Content-Type", "application/json")
		r.Body = jsondoc.Marshal(body)
		members = membersOf(body)
	case fields != nil:
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		members = membersOf(fields)
		r.Body = encodeMembers(members)
	}
	return r, members, nil
}

// unquoted reads an object or a list that a model has written as text. A schema that takes any value does not mend that.
func unquoted(body any) any {
	written, _ := body.(string)
	if inner, err := jsondoc.Parse([]byte(written)); err == nil && strings.ContainsAny(strings.TrimSpace(written)[:1], "{[") {
		return inner
	}
	return body
}

func (c *Catalog) pageURL(given string) (*url.URL, error) {
	front := c.root()
	if path.Ext(front.Path) == "" {
		front = front.JoinPath("/")
	}
	if secret.HoldsMask([]byte(given)) {
		return nil, fmt.Errorf("path holds %s, the mask of a token; such a link works only as a form", secret.InReply)
	}
	u, err := weburl.ResolveLink(front, strings.TrimSpace(given))
	if err != nil {
		return nil, fmt.Errorf("path is no address: %s", text.Line(given, 200))
	}
	u.Fragment = ""
	u.RawFragment = ""
	return u, nil
}

// membersOf returns those of an object, or of each object in a list. A list in a member gives one for each item.
func membersOf(body any) (members []member) {
	items, isList := body.([]any)
	if !isList {
		items = []any{body}
	}
	for _, item := range items {
		for name, value := range jsondoc.AsObject(item).All() {
			values, isList := value.([]any)
			if !isList {
				values = []any{cmp.Or(value, any(""))}
			}
			for _, one := range values {
				members = append(members, member{name, jsondoc.Raw(jsondoc.Marshal(one)).Text()})
			}
		}
	}
	return members
}

func encodeMembers(members []member) []byte {
	pairs := make([]string, len(members))
	for i, m := range members {
		pairs[i] = url.QueryEscape(m.name) + "=" + url.QueryEscape(m.value)
	}
	return []byte(strings.Join(pairs, "&"))
}

// guardWrite refuses a write that is out of bounds, and has one that may destroy ask first. button is the one that was pressed.
func (c *Catalog) guardWrite(r *Request, members []member, button string) error {
	for name, values := range r.URL.Query() {
		for _, value := range values {
			members = append(members, member{name, value})
		}
	}
	destroys := r.Method == http.MethodDelete || askedWords.In(r.URL.Path+" "+button) || askedWords.Name(r.URL)
	methods := []string{r.Method}
	for _, m := range members {
		destroys = destroys || askedWords.In(intent.OperationIn(m.name, m.value))
		if strings.EqualFold(m.name, methodOverride) {
			methods = append(methods, strings.ToUpper(m.value))
		}
	}
	target := *r.URL // an operation may be named in the body as well as in the query
	target.RawQuery = string(encodeMembers(members))
	for _, method := range methods {
		if err := cmp.Or(c.checkAddress(method, r.URL), c.checkAddress(method, &target)); err != nil {
			return r.notAllowed(err)
		}
	}
	if c.Site.Config.ReadOnly {
		return r.notAllowed(errors.New("it is no read, and the site is set to read-only"))
	}
	if destroys {
		r.Tool = r.Tool.withEffect(effect{needsConsent: true})
	}
	return nil
}

// notAllowed returns nil for no cause.
func (r *Request) notAllowed(cause error) error {
	if cause == nil {
		return nil
	}
	return r.refuse(toolgen.NotAllowed, "%s refuses this: %v.", r.Tool.Name, cause)
}
