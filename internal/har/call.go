package har

import (
	"cmp"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/htmlpage"
)

const signInID = "login"

var (
	operationMembers = []string{"operationName", "method", "action", "do"}
	operationName    = regexp.MustCompile(`^[A-Za-z][\w.:/-]{0,63}$`)
	busterNames      = []string{"_", "_t", "_ts", "_dc", "cb", "cachebuster", "cache_buster", "nocache", "rand", "rnd"}
	clockTime        = regexp.MustCompile(`^1\d{12}$`)

	signInWords = intent.Words{"login", "signin", "auth", "authenticate", "session", "token"}
	writeWords  = gql.DestructiveWords.And("add", "create", "update", "edit", "set", "save", "move", "send")
	// modeWords name a member that may pick an operation, though a call is not split by it.
	modeWords = intent.Operation.And("mode", "task", "function")
	readWords = []string{"get", "list", "search", "stats"}
)

// call is one recorded call, taken apart.
type call struct {
	method string
	route
	address *url.URL
	header  http.Header
	query   *jsondoc.Object
	// body is a JSON value, a form's fields, a GraphQL call's variables or text. It is nil for none.
	body                  any
	encoding, contentType string
	// operation is the value of the member that names it, or "".
	operation, operationMember string
	document                   *gql.Document
}

// upload stands for a file in a form.
type upload struct{}

// readCalls returns an entry's call, or each of a batch, or else why there is none.
func (v *Visit) readCalls(e Entry, u *url.URL) (calls []*call, reason string) {
	whole := call{method: e.Method, route: v.replies.routeOf(u), address: u, header: e.Header, query: fieldsOf(u.RawQuery, true)}
	if !whole.readBody(e) {
		return nil, unreadable
	}
	bodies := []any{whole.body}
	if batch, _ := whole.body.([]any); len(batch) > 0 && isOperation(jsondoc.AsObject(batch[0])) {
		bodies = batch
	}
	for _, body := range bodies {
		c := whole
		c.body = body
		c.findOperation()
		if c.encoding == "json" && !c.readGraphQL() {
			return nil, unreadable
		}
		if c.carriesToken() {
			return nil, guardedForm
		}
		calls = append(calls, &c)
	}
	return calls, ""
}

func isOperation(body *jsondoc.Object) bool { return body.Has("jsonrpc") || body.Has("operationName") }

func (c *call) readBody(e Entry) (ok bool) {
	mediaType, parameters, _ := mime.ParseMediaType(e.Header.Get("Content-Type"))
	tree, notJSON := jsondoc.Parse([]byte(e.Body[:min(len(e.Body), maxBodyBytes)]))
	switch {
	case e.Method == http.MethodGet:
	case mediaType == "multipart/form-data":
		c.encoding = "multipart"
		c.body, ok = partsOf(e.Body, parameters["boundary"])
		return ok
	case e.Body == "":
	case notJSON == nil && (strings.Contains(mediaType, "json") || jsondoc.AsObject(tree) != nil): // some pages mislabel it
		c.encoding = "json"
		c.body = tree
		if strings.HasSuffix(mediaType, "+json") {
			c.contentType = mediaType
		}
	case mediaType == "application/x-www-form-urlencoded":
		c.encoding = "form"
		c.body = fieldsOf(e.Body, false)
	case strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "xml"):
		c.encoding = "raw"
		c.contentType = mediaType
		c.body = ""
	default:
		return false
	}
	return true
}

func fieldsOf(encoded string, inQuery bool) *jsondoc.Object {
	fields := new(jsondoc.Object)
	for pair := range strings.SplitSeq(encoded, "&") {
		escaped, value, hasValue := strings.Cut(pair, "=")
		name, _ := url.QueryUnescape(escaped)
		value, _ = url.QueryUnescape(value)
		isBuster := slices.Contains(busterNames, strings.ToLower(name)) || len(name) <= 2 && name != "id" && clockTime.MatchString(value)
		if name != "" && hasValue && (!inQuery || !isBuster) {
			addField(fields, name, value)
		}
	}
	return fields
}

// partsOf also takes the fields of a form that was saved without its text. Firefox may save headers before the first part.
func partsOf(body, boundary string) (fields *jsondoc.Object, ok bool) {
	if !strings.Contains(body, "--"+boundary) {
		return fieldsOf(body, false), body != ""
	}
	fields = new(jsondoc.Object)
	parts := multipart.NewReader(strings.NewReader(body), boundary)
	for {
		part, err := parts.NextRawPart()
		if err != nil {
			return fields, fields.Len() > 0
		}
		value, _ := io.ReadAll(io.LimitReader(part, 1000))
		if strings.Contains(part.Header.Get("Content-Disposition"), "filename") {
			addField(fields, part.FormName(), upload{})
		} else {
			addField(fields, part.FormName(), string(value))
		}
	}
}

// addField makes a list of a name that comes again.
func addField(fields *jsondoc.Object, name string, value any) {
	if fields.Has(name) {
		value = []any{value}
	}
	fields.Set(name, value)
}

func (c *call) members() *jsondoc.Object { return jsondoc.AsObject(c.body) }

func (c *call) isJSONRPC() bool { return c.members().Has("jsonrpc") }

func (c *call) findOperation() {
	for _, name := range operationMembers {
		if value := cmp.Or(c.members().Text(name), c.query.Text(name)); operationName.MatchString(value) &&
			!slices.Contains(usableMethods, value) {
			c.operation = value
			c.operationMember = name
			return
		}
	}
}

// readGraphQL leaves a GraphQL call's variables as its body. It is false for one whose document is not in the recording.
func (c *call) readGraphQL() bool {
	body := c.members()
	document, values, err := gql.Generalize(body.Text("query"), body.Text("operationName"))
	isOther := func(name string) bool {
		return !slices.Contains([]string{"query", "variables", "operationName", "extensions"}, name)
	}
	if err != nil || slices.ContainsFunc(body.Names(), isOther) {
		return c.operationMember != "operationName" || !body.Has("variables")
	}
	for name, value := range body.Object("variables").All() {
		if slices.Contains(document.Variables, name) {
			values.Set(name, value)
		}
	}
	c.document = document
	c.operation = document.Name
	c.operationMember = ""
	c.encoding = "graphql"
	c.body = values
	c.query.Delete(operationMembers...)
	return true
}

func (c *call) carriesToken() bool {
	isToken := func(name string) bool {
		return htmlpage.NamesGuard(name) || strings.HasPrefix(name, "_") && htmlpage.NamesToken(name)
	}
	return (c.encoding == "form" || c.encoding == "multipart") && slices.ContainsFunc(c.members().Names(), isToken)
}

func (c *call) key() string {
	if c.document != nil {
		return c.template + " " + c.document.Text
	}
	return c.method + " " + c.template + " " + c.operation
}

// signsIn reports whether the call gives one password to an address that is named for signing in.
func (c *call) signsIn() bool {
	passwords := 0
	for name, value := range c.members().All() {
		for _, own := range append(jsondoc.AsObject(value).Names(), name) {
			if intent.Password.In(own) {
				passwords++
			}
		}
	}
	words := c.address.Path + " " + c.operation
	named := signInWords.In(words) || strings.Contains(strings.ToLower(strings.Join(text.Words(words), "")), "signin")
	return c.method == http.MethodPost && passwords == 1 && named && !(intent.Words{"register", "signup", "reset", "change"}).In(words)
}

func (c *call) signsOut() bool { return intent.SignsOut(c.address) || intent.SignOut.In(c.operation) }

func (c *call) name(isSignIn bool) string {
	switch {
	case isSignIn:
		return signInID
	case c.signsOut():
		return "logout"
	case c.operation != "":
		return c.operation
	}
	return strings.ToLower(c.method) + "_" + cmp.Or(strings.Join(c.words, "_"), "root")
}

func (c *call) reads() bool {
	words := text.Words(c.operation)
	picksMode := func(name string) bool {
		return name != c.operationMember && len(text.Words(name)) == 1 && modeWords.Starts(name)
	}
	switch {
	case c.document != nil:
		return c.document.Operation == gql.Query
	case c.method != http.MethodGet && c.method != http.MethodPost || intent.Ending.Name(c.address) || c.signsOut():
		return false
	case slices.ContainsFunc(c.query.Names(), picksMode):
		return false
	case words != nil: // but not clear_list
		return slices.Contains(readWords, words[len(words)-1]) && !writeWords.Starts(c.operation) &&
			!writeWords.Starts(path.Base(c.address.Path))
	}
	return c.method == http.MethodGet
}
