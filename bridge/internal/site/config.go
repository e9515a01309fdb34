package site

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// Config is one site's settings. bridge.Site documents them.
type Config struct {
	Name, URL, Session    string
	Manifest, Pin         string
	ManifestRoot, APIPath string
	GraphQL               string
	ShortNames, Browse    bool
	HTTP                  upstream.Options
	Token                 string
	SendToken             aura.SendToken
	Basic                 Basic
	CSRF                  aura.CSRF
	SignedOut             []int
	Login                 Login
	Shared, ReadOnly      bool
	Allow, Deny, Confirm  []string
	Consent               ConsentMode
	RateLimit             aura.RateLimit
	Tools                 ToolMode // empty for the bridge's own
	List                  []string
	Capabilities          []Override
	Files                 string
	// SignInHelp, if set, says how a person signs in to the site that has this name.
	SignInHelp func(name string) string
}

// Login says how to sign in to a site and out of it.
type Login struct {
	Capability, Logout        string
	Arguments                 json.RawMessage
	TokenPointer, TokenHeader string
	Form                      string
	OAuth                     *OAuth
}

// OAuth says how to get tokens for a site.
type OAuth struct {
	Issuer, AuthorizeURL, TokenURL string
	ClientID, ClientSecret         string
	Scopes                         []string
	Grant                          string
	RedirectURI                    string
	Parameters                     map[string]string
}

// ClientCredentials is the OAuth grant that needs no person.
const ClientCredentials = "client_credentials"

// Basic is a user and password for HTTP Basic authentication.
type Basic struct{ User, Password string }

// Override changes how some capabilities are shown and run.
type Override struct {
	Match, Name, Description string
	Fixed                    json.RawMessage
	Effect                   string
	Fails                    json.RawMessage
	Fields                   []string
	Markdown                 bool
}

// ToolMode says which capabilities are listed as tools.
type ToolMode string

// The tool modes.
const (
	ToolsState  ToolMode = "state"
	ToolsAll    ToolMode = "all"
	ToolsSearch ToolMode = "search"
)

// ConsentMode says what happens before a destructive call.
type ConsentMode string

// The consent modes.
const (
	ConsentAuto    ConsentMode = "auto"
	ConsentRequire ConsentMode = "require"
	ConsentOff     ConsentMode = "off"
)

// ConfiguredAuth is what the ways to sign in make of a site's config.
type ConfiguredAuth struct {
	// Secrets are those in the config, and Passwords are those of them in login.arguments.
	Secrets   secret.Set
	Passwords []string
	// Token is sent until a sign-in gives another.
	Token string
	// Identity is set if the bridge may be able to sign in again by itself. It changes when the config names another account.
	Identity json.RawMessage
	// Complete is set if the config alone signs someone in, and Automatic if it does so by running a sign-in.
	Complete, Automatic bool
	// Granted is set if tokens come from a server of their own. They are bearers, and that server can be down while the site is up.
	Granted bool
	// ByPage is set if the sign-in is a page of the site. The config's arguments are then named for its fields.
	ByPage bool
}

func (c *Config) check() error {
	if c.Consent != ConsentAuto && c.Consent != ConsentRequire && c.Consent != ConsentOff {
		return fmt.Errorf("consent is %q, and must be auto, require or off", c.Consent)
	}
	if _, err := weburl.Parse(c.Manifest); err != nil && weburl.IsURL(c.Manifest) {
		return fmt.Errorf("manifest: %w", err)
	}
	if err := source.CheckEndpoint(c.GraphQL); err != nil && c.GraphQL != "" {
		return fmt.Errorf("graphql %w", err)
	}
	return cmp.Or(glob.Check(slices.Concat(c.Allow, c.Deny, c.Confirm)), c.checkOverrides(), c.checkBrowse())
}
