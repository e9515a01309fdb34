// Package aura implements the AURA protocol, by which a website declares the
// HTTP actions that an agent may take on it.
//
// [Parse] reads a manifest of any supported version into one model, so that no
// caller asks which version a site speaks. [Capability.NewRequest] turns
// arguments into an HTTP request, [Manifest.ReadState] reads the AURA-State
// header, and [Validate] is the strict check for a site's owner.
// The package does no I/O and knows nothing of MCP.
package aura

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// WellKnownPath is where a site publishes its manifest.
const WellKnownPath = "/.well-known/aura.json"

const (
	// MaxManifestBytes is the size past which a manifest is refused, unless it has x-capabilities.
	MaxManifestBytes = 8 << 20
	// MaxExtendedBytes is the limit for a manifest that has x-capabilities, as an imported one does.
	MaxExtendedBytes = 32 << 20
)

// ErrNotManifest marks a document that is something else altogether, such as a
// web page, as opposed to a manifest with a fault.
var ErrNotManifest = errors.New("not an AURA manifest")

// Manifest is what a site declares. Its text is the site's own, and untrusted.
// A Manifest does not change, and is safe for concurrent use.
type Manifest struct {
	// Version is the wire version, for display.
	Version     string
	Name        string
	Description string
	// Capabilities are those that can work, in the site's order.
	Capabilities []*Capability
	// LeftOut are those that cannot.
	LeftOut []LeftOut
	// RateLimit is what the site asks of each session. The zero value is no limit.
	RateLimit RateLimit
	// AuthHint is "none", "cookie", "bearer", or empty if the site does not say.
	AuthHint string
	// Direct is set when each request must be sent exactly as built, once:
	// with no cookies, no redirects and no retries.
	Direct bool
	// SendToken is how the site wants a token sent, from x-send-token.
	SendToken SendToken
	// CSRF is where the site wants its CSRF value, from x-csrf.
	CSRF CSRF
	// Resources are those that one of Capabilities reads, in the site's order.
	Resources []Resource

	ids      map[string]bool // of the capabilities, left out or not
	revision string          // to which a state must refer, if states name one
	graphQL  graphQLSchema   // or nil
}

// LeftOut names a capability that cannot work, and why.
type LeftOut struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// RateLimit allows Limit calls in any span of length Window.
type RateLimit struct {
	Limit  int
	Window time.Duration
}

// Capability is one HTTP action.
type Capability struct {
	ID          string
	Description string
	Method      string
	// Pointer is the JSON Pointer to the capability's entry in the manifest.
	Pointer string
	// Template is the RFC 6570 template of the URL, absolute or relative to the site.
	Template string
	// Parameters is the JSON Schema of the arguments, as draft 2020-12.
	// A credential is never among them: see [Capability.Authorize].
	Parameters json.RawMessage
	// HighRisk is set when the site itself says that the action needs consent.
	HighRisk bool
	// Effect is "read", "write" or "destructive", or empty if the site does not say.
	Effect string
	// Fails is a JSON list of the rules by which a reply with status 2xx is a failure, or nil.
	Fails json.RawMessage
	// Requires lists the ids of capabilities that should be run first.
	Requires []string
	// Failures is the site's advice, by the HTTP status that it explains.
	Failures map[int]Advice
	// Credentials are JSON Pointers to the secrets in a successful reply.
	// The first is the token for later calls.
	Credentials []string
	// Dictionary is set when arguments that Parameters does not name are sent too, as members of the body.
	Dictionary bool
	// GraphQL is "query" or "mutation" if the capability calls a root field of a GraphQL schema, or sends a document.
	// Otherwise it is empty.
	GraphQL string

	graphQL    func() (graphQLCall, error)
	template   *template
	bindings   []binding
	body       bodyFormat
	styles     map[string]style // by a value's name on the wire
	headers    http.Header      // sent with every request
	declared   map[string]bool  // the names in Parameters, if Dictionary is set
	required   []string         // pointers to the arguments that a GET requires
	fileSchema *jsondoc.Object  // Parameters, flattened, if any of them is a file
	credential *tokenPlace      // nil if the capability takes no token
}

// Advice is what a site says about an obstacle. Either field may be empty.
type Advice struct {
	Reason string `json:"reason,omitempty"`
	// Resolve is the id of a capability that removes the obstacle.
	Resolve string `json:"resolve,omitempty"`
}

// Loader returns a file that a manifest links to, by the link as it is written.
// It is called from several goroutines at once.
type Loader func(href string) ([]byte, error)
