package bridge

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/session"
)

// Options configures a [Bridge]. Only Sites is needed.
type Options struct {
	Sites []Site
	// Tools says which capabilities are listed. The default is [ToolsState].
	Tools ToolMode
	// Consent applies to sites that set none. The default is [ConsentAuto].
	Consent ConsentMode
	// MaxResultChars bounds a result. The default is 30,000, and the least 1,000.
	MaxResultChars int
	// OneCopy leaves structuredContent out of results, for a host that would show its model both copies.
	OneCopy bool

	// Home is a directory for sessions and the last good copy of each manifest.
	// With none, nothing is written to disk.
	Home string
	// Store, if set, keeps the sessions in place of Home.
	Store session.Store
	// SessionTTL is how long an unused session is kept. Zero is for ever.
	SessionTTL time.Duration

	// SignInHelp, if set, says how a person signs in to a site without the model,
	// as a clause such as "run `aura-mcp login blog`". It ends up in errors.
	// name is the one by which [Bridge.SignIn] knows the site.
	SignInHelp func(name string, site Site) string
	// PagesURL, if set, turns on the sign-in and approval pages. It returns the URL at which the context's user
	// reaches [Bridge.Pages], or "" if they cannot. It is called only when a page is needed, so it may start a server.
	PagesURL func(context.Context) string
	// OnCall, if set, is told of each call, refused ones too, before its result
	// is returned. It is called from many goroutines at once.
	OnCall func(Record)
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	// Version is reported to clients and, in User-Agent, to sites.
	Version string
}

// ToolMode says which capabilities are listed as tools. One that is not listed
// still runs when it is called.
type ToolMode string

// The values of [Options.Tools].
const (
	ToolsState  ToolMode = "state"  // those that the user's AURA-State allows
	ToolsAll    ToolMode = "all"    // all of them, whatever the state
	ToolsSearch ToolMode = "search" // none; the built-in tools find and run them
)

// ConsentMode says what happens before a destructive call.
type ConsentMode string

// The values of [Options.Consent].
const (
	ConsentAuto    ConsentMode = "auto"    // ask, or else rely on the host's own prompt for that tool
	ConsentRequire ConsentMode = "require" // ask, or else refuse
	ConsentOff     ConsentMode = "off"     // run without asking
)

// Site is one website. Only URL is needed.
type Site struct {
	// Name starts the names of the site's tools. A lone site with no name has tools
	// named by capability id; among several, it gets a name from its host.
	Name string
	// URL may be a bare host, or any page of the site.
	URL string
	// Session names the stored session, where one URL has several. The default is Name.
	Session string

	// Manifest is a file or URL to read in place of the well-known one.
	Manifest string
	// ManifestRoot is the folder under which the references of a Manifest that is a file may lead. The default is the file's own.
	ManifestRoot string
	// APIPath goes between URL and the paths of an OpenAPI document, in place of the path of its server. "/" is for none.
	APIPath string
	// GraphQL is the path, under URL, of the site's GraphQL endpoint. With no Manifest, the schema comes by introspection.
	GraphQL string
	// Browse gives the site the capabilities open, submit and request, for its pages and forms. It then needs no manifest.
	Browse bool
	// Pin is the digest, "sha256:…", of the only manifest to accept.
	Pin string
	// APIOrigins may be sent requests, beside the origin of URL.
	APIOrigins []string

	// Token is sent as the bearer token or API key.
	Token string
	// SendToken says how any token travels. The default is the manifest's way, or else a bearer.
	SendToken aura.SendToken
	Basic     Basic
	CSRF      CSRF
	// SignedOut lists the statuses, beside 401, that mean a lapsed sign-in.
	SignedOut []int
	// Headers go with every request.
	Headers map[string]string
	// Query does too, and replaces any parameter of the same name.
	Query map[string]string
	Login Login
	// Shared gives all users one session, and none a sign-in of their own.
	// Without it, a site with credentials in its settings serves only the owner.
	Shared bool

	// Allow, Deny and Confirm are globs over capability ids. A nil Allow allows
	// all, and Deny wins. Confirm adds to what needs consent.
	Allow, Deny, Confirm []string
	// ReadOnly keeps only reads, the sign-in and the sign-out.
	ReadOnly bool
	// Consent overrides [Options.Consent].
	Consent ConsentMode
	// RateLimit is for all users together.
	RateLimit aura.RateLimit
	// Timeout bounds each request. The default is 30 s.
	Timeout time.Duration
	TLS     TLS

	// Tools overrides [Options.Tools]. List holds globs of the ids to list even in search mode.
	Tools ToolMode
	List  []string
	// ShortNames names a tool after the short form of a generated id, and keeps the verb of a name that is cut.
	ShortNames bool
	// Capabilities fits the site's capabilities to a model.
	Capabilities []Fit
	// Files is the one folder that uploads are read from and downloads are saved to. It serves only the owner.
	Files string
}

// Fit changes how the capabilities that Match picks are shown and run.
type Fit struct {
	// Match is an id, or a glob over ids.
	Match string
	// Name and Description replace the site's own.
	Name, Description string
	// Fixed is a JSON object of arguments that are always sent, and not listed.
	Fixed json.RawMessage
	// Effect is "read", "write" or "destructive". The default follows from the method, the id and the manifest.
	Effect string
	// Fails is a JSON list of the rules by which a reply with status 2xx is a failure. It replaces the manifest's.
	Fails json.RawMessage
	// Fields keeps only these dotted paths of a reply, and Markdown turns an HTML reply into Markdown.
	Fields   []string
	Markdown bool
}

// Basic is a user and password for HTTP Basic authentication.
type Basic struct{ User, Password string }

// CSRF says where a site wants its CSRF value. Set Cookie and Header, or else ReplyHeader.
type CSRF struct {
	// Cookie is echoed in Header on each request.
	Cookie, Header string
	// ReplyHeader is handed out by a 409 or 403, and sent with each later request.
	ReplyHeader string
}

// OAuth says how to get tokens for a site. Set Issuer, or else AuthorizeURL and TokenURL.
type OAuth struct {
	Issuer, AuthorizeURL, TokenURL string
	ClientID, ClientSecret         string
	Scopes                         []string
	// Grant is "code", the default, or "client_credentials".
	Grant string
	// RedirectURI is an exact loopback URL, for a server that takes no other. It serves only the owner.
	RedirectURI string
	// Parameters are added to the request for a grant, such as audience, resource or access_type.
	Parameters map[string]string
}

// Login says how to sign in to a site and out of it.
type Login struct {
	// Capability and Logout are ids, for a site that does not use the usual ones.
	Capability, Logout string
	// Arguments is a JSON object. With it the bridge signs in by itself.
	Arguments json.RawMessage
	// TokenPointer is a JSON Pointer to the token in the sign-in reply.
	TokenPointer string
	// TokenHeader names a header of the sign-in reply that has the token.
	TokenHeader string
	// Form is the path of a page with a password form. Arguments are then by field name.
	Form  string
	OAuth *OAuth
}

// TLS holds the paths of PEM files.
type TLS struct {
	// CA replaces the system's roots.
	CA string
	// Cert and Key are a client certificate.
	Cert, Key string
}
