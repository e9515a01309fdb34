// Package conversion is the contract of a converter: a package that makes an AURA manifest
// of another kind of document, and does no I/O. Package source lists the converters.
package conversion

import (
	"fmt"
	"net/url"

	"github.com/aura-mcp/aura-mcp/aura"
)

// Options adjusts a conversion. The zero value converts all of a document that stands alone.
type Options struct {
	// Source is the document's path or URL.
	Source string
	// Site is where requests will go, if that is known.
	Site *url.URL
	// APIPath, if set, goes between Site and each operation's path, whatever the document says. "/" is for none.
	APIPath string
	// Load reads a file that the document refers to, by its address relative to the document.
	Load aura.Loader
	// Keep picks the operations to convert. It does not change their ids.
	Keep Filter
	// Narrow is Keep for a document that has too many operations to convert them all.
	Narrow Filter
}

// Filter reports whether an operation is wanted.
type Filter func(id string, tags []string) bool

// Result is a converted document. Its text is the site's own, and untrusted.
type Result struct {
	// Manifest is compact JSON, the same for the same document and options.
	Manifest []byte
	// Format is the kind of document, such as "OpenAPI 3.1.0".
	Format string
	// Capabilities counts the operations in the manifest.
	Capabilities int
	// LeftOut are the operations that cannot be read.
	LeftOut []aura.LeftOut
	// Notes say what else the manifest lacks.
	Notes []string
	// Server is the origin that the document names for its requests, if it names one.
	Server string
	// APIPath is what went between the site's URL and each operation's path.
	APIPath string
	SignIn  SignIn
}

// SignIn is what a document says about credentials.
type SignIn struct {
	// Token is set if the API takes a token or a key, and SendToken says how. The zero SendToken is a bearer.
	Token     bool
	SendToken aura.SendToken
	Basic     bool
	OAuth     *OAuth
}

// OAuth is a scheme that the config's login.oauth can follow. It has an Issuer or a TokenURL.
type OAuth struct {
	Issuer, AuthorizeURL, TokenURL string
	// Grant is "code" or "client_credentials".
	Grant  string
	Scopes []string
}

// NoOperations is the Cause of an [Error] for a document that describes none.
const NoOperations = "it describes no operations"

// Error says where a document is at fault.
type Error struct {
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause) }
