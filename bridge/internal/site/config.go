package site

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/source"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// Config is one site's settings. bridge.Site documents them.
type Config struct {
	Name, URL, Session   string
	Manifest, Pin        string
	HTTP                 upstream.Options
	Token                string
	SendToken            aura.SendToken
	Basic                Basic
	CSRF                 CSRF
	SignedOut            []int
	Login                Login
	Shared, ReadOnly     bool
	Allow, Deny, Confirm []string
	Consent              ConsentMode
	RateLimit            aura.RateLimit
	Tools                ToolMode // empty for the bridge's own
	List                 []string
	Capabilities         []Fit
	Files                string
	// SignInHelp, if set, says how a person signs in to the site that has this name.
	SignInHelp func(name string) string
}

// Login says how to sign in to a site and out of it.
type Login struct {
	Capability, Logout string
	Arguments          json.RawMessage
	TokenPointer, Form string
	OAuth              *OAuth
}

// OAuth says how to get tokens for a site.
type OAuth struct {
	Issuer, AuthorizeURL, TokenURL string
	ClientID, ClientSecret         string
	Scopes                         []string
	Grant                          string
}

// ClientCredentials is the OAuth grant that needs no person.
const ClientCredentials = "client_credentials"

// Basic is a user and password for HTTP Basic authentication.
type Basic struct{ User, Password string }

// CSRF says where a site wants its CSRF value.
type CSRF struct{ Cookie, Header, ReplyHeader string }

// Fit changes how some capabilities are shown and run.
type Fit struct {
	Match, Name, Description string
	Fixed                    json.RawMessage
	Effect                   string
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

const maxTokenBytes = 16 << 10

// CheckToken refuses a token that a header cannot carry.
func CheckToken(token string) error {
	if len(token) > maxTokenBytes || !httpguts.ValidHeaderFieldValue(token) {
		return fmt.Errorf("a token must be one line of at most %d KiB", maxTokenBytes>>10)
	}
	return nil
}

func (c *Config) check() error {
	if c.Consent != ConsentAuto && c.Consent != ConsentRequire && c.Consent != ConsentOff {
		return fmt.Errorf("consent is %q, and must be auto, require or off", c.Consent)
	}
	if c.Login.Arguments != nil && jsondoc.ParseObject(c.Login.Arguments) == nil {
		return errors.New("login.arguments must be a JSON object")
	}
	if _, err := source.ParseSite(c.Manifest); err != nil && weburl.IsURL(c.Manifest) {
		return fmt.Errorf("manifest: %w", err)
	}
	if _, err := url.Parse(c.Login.Form); err != nil {
		return errors.New("login.form must be the path of a page, such as /accounts/login/")
	}
	if err := c.SendToken.Check(); err != nil {
		return fmt.Errorf("send_token: %w", err)
	}
	if o := c.Login.OAuth; o != nil && (o.ClientID == "" || o.Grant != "" && o.Grant != "code" && o.Grant != ClientCredentials) {
		return errors.New("login.oauth needs a client_id, and a grant of code or client_credentials")
	}
	return cmp.Or(glob.Check(slices.Concat(c.Allow, c.Deny, c.Confirm)), c.checkFitting(), CheckToken(c.Token))
}

// HasCredentials reports whether the config alone signs someone in.
func (c *Config) HasCredentials() bool {
	return c.Token != "" || c.Basic != Basic{} || c.Login.Arguments != nil ||
		c.Login.OAuth != nil && c.Login.OAuth.Grant == ClientCredentials
}
