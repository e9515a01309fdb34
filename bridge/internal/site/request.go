package site

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Role is what a request does to a session.
type Role int

// The roles.
const (
	NoRole  Role = iota
	SignIn       // it carries credentials, and its success begins a session
	SignOut      // its success ends the session
	Probe        // it only asks for the session's state
)

// Request is a request to a site, before a session's credentials are added.
type Request struct {
	*aura.Request
	Catalog *Catalog
	Tool    *Tool // nil if the bridge sends it for its own purposes
	Role    Role
	// ID is the same for each try, and in the audit line.
	ID string
	// Input is the arguments as they were checked.
	toolgen.Input
	// Masked is the arguments with their Passwords hidden.
	Masked    jsondoc.Raw
	Passwords []string

	// Account is the one that the user's consent was for, as a session names it. It is empty if no one was asked.
	Account string

	// Uploads has the content of each of Files. Digests has their SHA-256, in hex, if the request needs consent.
	Uploads []*io.SectionReader
	Digests []string
	// Save and After are as in [upstream.Call].
	Save  upstream.SaveFunc
	After *upstream.Reply

	// Submission is set for a call of submit.
	Submission *Submission
	// shown and gist stand in for the request of a page tool, which no capability can build again.
	shown, gist *aura.Request
}

// Call returns the request as upstream takes it, with no user and no credentials yet.
func (r *Request) Call() upstream.Call {
	call := upstream.Call{
		Request: r.Request, Base: r.Catalog.Base, ID: r.ID, Read: r.RetriedOnFault(),
		Files: r.Uploads, Digests: r.Digests, Save: r.Save, After: r.After,
	}
	if r.Tool != nil && r.Tool.IsPageTool() {
		call.Onward = r.Catalog.onward
	}
	return call
}

// Shown returns a new copy of a tool's request, with masks for the secrets in its arguments.
func (r *Request) Shown() (*aura.Request, error) {
	if r.shown == nil {
		return r.Tool.Capability.NewRequest(r.Catalog.Base, []byte(r.Masked))
	}
	shown := *r.shown
	shown.URL = new(*shown.URL)
	shown.Header = shown.Header.Clone()
	return &shown, nil
}

// Fingerprint is the same for two requests only if they would send the same, files included. It is what a user consents to.
func (r *Request) Fingerprint() []byte {
	return withoutBoundary(r.Header, fmt.Appendf(nil, "%q %q %q %q %#v %q", r.Method, r.URL, r.Header, r.Body, r.Files, r.Digests))
}

// Gist is the same for two requests that differ only in the order of their query or their JSON, or in their files' content.
func (r *Request) Gist() []byte { return gistOf(r.Request) }

// Gists are what a user refuses with a no to a tool's request: its Gist, in whatever way its arguments are written.
// A form has a second one, which is that of the same call through the tool request, hidden fields and all.
func (r *Request) Gists() [][]byte {
	if r.Submission != nil {
		return [][]byte{gistOf(r.gist), gistOf(plainRequest(r.Submission.Filled, r.Method, true))}
	}
	if r.gist != nil {
		return [][]byte{gistOf(r.gist)}
	}
	arguments, _ := jsondoc.Parse(r.Arguments)
	plain, err := r.Tool.Capability.NewRequest(r.Catalog.Base, jsondoc.Canonical(arguments))
	if err != nil {
		plain = r.Request
	}
	return [][]byte{gistOf(plain)}
}

func gistOf(r *aura.Request) []byte {
	body := r.Body
	if tree, err := jsondoc.Parse(body); err == nil {
		body = jsondoc.Canonical(tree)
	} else if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
		body = bytes.Join(slices.SortedFunc(bytes.SplitSeq(body, []byte("&")), bytes.Compare), []byte("&"))
	}
	query := strings.Split(r.URL.RawQuery, "&")
	slices.Sort(query)
	sum := sha256.Sum256(withoutBoundary(r.Header, fmt.Appendf(nil, "%q %q %q %q %q %q",
		r.Method, weburl.Origin(r.URL), r.URL.EscapedPath(), query, r.Header, body)))
	return sum[:]
}

// withoutBoundary takes that of a multipart body out of a description of the request, as it is new each time.
func withoutBoundary(header http.Header, described []byte) []byte {
	if _, params, _ := mime.ParseMediaType(header.Get("Content-Type")); params["boundary"] != "" {
		return bytes.ReplaceAll(described, []byte(params["boundary"]), []byte{0})
	}
	return described
}

// ReadOnly reports whether the request changes nothing, and needs no consent.
func (r *Request) ReadOnly() bool { return r.Tool != nil && r.Tool.ReadOnly() }

// IsGraphQL reports whether the request calls a root field of a schema.
func (r *Request) IsGraphQL() bool { return r.Tool != nil && r.Tool.Capability.GraphQL != "" }

// Retried reports whether the request may be sent again without asking anyone.
func (r *Request) Retried() bool { return r.ReadOnly() && r.Tool.Retried }

// RetriedOnFault reports whether a lost connection or a busy site makes the bridge try again. AURA 2.0 has no such retries.
func (r *Request) RetriedOnFault() bool { return r.Retried() && !r.Catalog.Manifest.Direct }

// Build checks a tool's arguments, and makes its request. An error is a *[toolgen.Failure].
func (c *Catalog) Build(t *Tool, arguments json.RawMessage) (*Request, error) {
	r, err := c.begin(t, arguments)
	if err != nil {
		return nil, err
	}
	if t.IsPageTool() {
		return c.buildPageCall(r)
	}
	if r.Request, err = t.Capability.NewRequest(c.Base, r.Arguments); err != nil {
		return nil, r.refuse(toolgen.InvalidArguments, "Wrong arguments for %s: %s.", t.Name, text.Line(err.Error(), 500))
	}
	if !c.Site.Client.Allows(c.Base, r.URL) {
		return nil, r.refuse(toolgen.NotAllowed, "The request would go to %s, which is neither the site's origin nor in its api_origins.",
			text.Line(weburl.Origin(r.URL), 200))
	}
	return r, nil
}

// begin returns a request that has only its checked arguments.
func (c *Catalog) begin(t *Tool, arguments json.RawMessage) (*Request, error) {
	input, err := t.Check(arguments)
	if err != nil {
		return nil, err
	}
	r := &Request{Catalog: c, Tool: t, Role: t.Role, ID: upstream.NewRequestID(), Input: input}
	r.Masked, r.Passwords = secret.HideArguments(input.Arguments)
	if !t.ReadOnly() {
		if err := secret.CheckWrite(input.Arguments); err != nil {
			return nil, r.refuse(toolgen.InvalidArguments, "Wrong arguments for %s: %v.", t.Name, err)
		}
	}
	return r, nil
}

func (r *Request) refuse(code toolgen.Code, format string, args ...any) error {
	var secrets secret.Set
	secrets.AddCredentials(r.Passwords...)
	return toolgen.Fail(code, "%s Nothing was sent.", secrets.Text(fmt.Sprintf(format, args...)))
}

// BuildOwn is Build for a sign-in or a sign-out that a person or the bridge makes, which fewer settings deny.
func (c *Catalog) BuildOwn(t *Tool, arguments json.RawMessage) (*Request, error) {
	if t.denial.total {
		return nil, unusable(t.Name, t.denial.reason)
	}
	return c.Build(t, arguments)
}

// NewRequest wraps a request that is no tool's.
func (c *Catalog) NewRequest(role Role, r *aura.Request) *Request {
	return &Request{Request: r, Catalog: c, Role: role, ID: upstream.NewRequestID()}
}
