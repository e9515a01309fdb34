package har

import (
	"net/url"
	"strconv"

	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

const (
	maxCapabilities = 2000
	// maxBodyBytes bounds a body that is looked into.
	maxBodyBytes = 4 << 20
)

// Visit is what has been learnt so far. It is not safe for concurrent use.
type Visit struct {
	origin       string
	capabilities []*capability
	byKey        map[string]*capability
	ids          map[string]bool
	dropped      map[string]int           // by reason
	rules        map[string]*failureSigns // by endpoint, as its operations share them
	replies      replies
	credentials  credentials
}

// NewVisit starts a visit to a site. With nil, the site is that of the first page.
func NewVisit(site *url.URL) *Visit {
	v := &Visit{
		byKey: map[string]*capability{}, ids: map[string]bool{}, dropped: map[string]int{}, rules: map[string]*failureSigns{},
		replies: newReplies(), credentials: credentials{cookies: map[uint64]string{}, handedOut: set{}},
	}
	if site != nil {
		v.origin = weburl.Origin(site)
	}
	return v
}

// Add learns from one entry. It returns the id of a capability that is new, or "".
func (v *Visit) Add(e Entry) (learnt string) {
	u, err := url.Parse(e.URL)
	if err != nil || !weburl.IsURL(e.URL) {
		return ""
	}
	if kind := kindOf(e); v.origin == "" && e.Status/100 == 2 && (isPage(e) || kind == "xhr" || kind == "fetch" || kind == "empty") {
		v.origin = weburl.Origin(u)
	}
	if weburl.Origin(u) == v.origin {
		v.credentials.observe(e, &v.replies)
	}
	reason := v.whyDropped(e, u)
	if reason == "" {
		learnt, reason = v.learn(e, u)
	}
	if reason != "" {
		v.dropped[reason]++
	}
	return learnt
}

func (v *Visit) learn(e Entry, u *url.URL) (learnt, reason string) {
	var reply any
	if len(e.Reply) <= maxBodyBytes {
		reply, _ = jsondoc.Parse([]byte(e.Reply)) // it need not be JSON
	}
	calls, reason := v.readCalls(e, u)
	for _, c := range calls {
		if c.document != nil && gql.Errors(jsondoc.Marshal(jsondoc.NewObject("errors", jsondoc.AsObject(reply).Get("errors")))) != nil {
			return "", failure
		}
		own := v.byKey[c.key()]
		if own == nil && len(v.capabilities) == maxCapabilities {
			return "", tooManyCalls
		}
		if own == nil {
			own = v.newCapability(c)
			learnt = own.id
		}
		own.add(c, &v.replies)
		own.signs.observe(reply, c.isJSONRPC())
	}
	if reason == "" {
		v.replies.observe(reply, "")
	}
	return learnt, reason
}

func (v *Visit) newCapability(c *call) *capability {
	endpoint := c.method + " " + c.template
	if v.rules[endpoint] == nil {
		v.rules[endpoint] = new(failureSigns)
	}
	own := &capability{first: c, signs: v.rules[endpoint], query: new(shape), body: new(shape)}
	own.isSignIn = c.signsIn() && !v.ids[signInID]
	own.id = c.name(own.isSignIn)
	for base, n := own.id, 2; v.ids[own.id]; n++ {
		own.id = base + "_" + strconv.Itoa(n)
	}
	v.ids[own.id] = true
	v.byKey[c.key()] = own
	v.capabilities = append(v.capabilities, own)
	return own
}
