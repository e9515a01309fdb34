package auth

import (
	"net/http"
	"sync/atomic"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/htmlpage"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Verdict is what came of an exchange.
type Verdict int

// The verdicts.
const (
	Unanswered Verdict = iota // no reply came
	Incomplete                // the status was a success, and the body did not arrive whole
	Succeeded
	Failed    // the site answered with a failure, by its status or by a rule of the tool's
	WebPage   // a page came where the tool's rules promise none
	SignedOut // the site wants a sign-in, or has refused one
	StaleCSRF // the site refused only for want of a value that it hands out
)

// Outgoing is a request with a session's credentials.
type Outgoing struct {
	*site.Request
	// Before is the session that it is sent in.
	Before *session.Snapshot
	// Out holds the credentials: its URL replaces the request's, and its headers are added. Jar has the cookies.
	Out *aura.Request
	Jar upstream.Jar
	// CSRF is the value that the site last handed this account in a header. It outlasts the exchange.
	CSRF *atomic.Pointer[string]
	// Secrets is all that the result must not show.
	Secrets secret.Set
}

// Attach has each carrier add its credential.
func (o *Outgoing) Attach() {
	o.Out = &aura.Request{URL: o.URL, Header: http.Header{}}
	for _, carrier := range carriers {
		carrier.Attach(o)
	}
}

func (o *Outgoing) config() *site.Config { return &o.Catalog.Site.Config }

// Exchange is one request to a site, and what came of it.
type Exchange struct {
	Outgoing
	// Verdict is set once, by package account.
	Verdict Verdict
	Reply   *upstream.Reply // nil if none came
	Fault   *upstream.Error // why none came, or only a part
	State   aura.State      // the reply's, if it has one
	Result  *toolgen.Result
	// Page is the one that a page tool got, or nil.
	Page *htmlpage.Page
	// Denial is the status, 401 or 403, for which a GraphQL error stands, or 0.
	Denial int
	// After is the session that the reply left. StoreErr is why that is held only in memory.
	After    *session.Snapshot
	StoreErr error
}

// Findings are the credentials in a reply.
type Findings struct {
	// Token is one that the session should keep, or is empty.
	Token string
	// Account is as in [session.Outcome].
	Account string
	Secrets []string
}

// Judge lets each reader improve on the verdict that the reply's status gives.
func (x *Exchange) Judge(byStatus Verdict) Verdict {
	verdict := byStatus
	for _, reader := range readers {
		verdict = reader.Judge(x, verdict)
	}
	return verdict
}

// Extract takes the reply's credentials out of the result.
func (x *Exchange) Extract(verdict Verdict) Findings {
	var found Findings
	for _, reader := range readers {
		reader.Extract(x, verdict, &found)
	}
	x.Secrets.AddCredentials(found.Secrets...)
	return found
}

// Err returns the result's failure, or nil.
func (x *Exchange) Err() error {
	if x.Result.Failure == nil {
		return nil
	}
	return x.Result.Failure
}

// Release frees the reply's share of the memory limit. x may be nil.
func (x *Exchange) Release() {
	if x != nil && x.Reply != nil {
		x.Reply.Release()
	}
}
