package addsite

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
	"github.com/aura-mcp/aura-mcp/internal/base/shell"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

// Flags are what a person may give beside the address. All may be empty.
type Flags struct {
	// Name is made from the host if it is empty.
	Name, Manifest, Root string
	Allow                []string
	// Login asks for the site's sign-in to be worked out and used.
	Login bool
	// Browse gives the site the tools for its pages. With no Manifest, no description is then looked for.
	Browse bool
}

// Request is what a person asks to have added.
type Request struct {
	Flags
	// Site is the address, and Typed is that as it was given.
	Site  *url.URL
	Typed string
	Token string
}

// NewRequest checks what was typed.
func NewRequest(address string, flags Flags) (r Request, err error) {
	if isDocumentFile(address) {
		return r, fmt.Errorf("that is a file; give the site's address too: aura-mcp add URL --manifest %s", shell.Line([]string{address}))
	}
	r = Request{Flags: flags, Typed: address}
	r.Site, err = source.ParseSite(address)
	if err != nil {
		return r, err
	}
	var badManifest, badRoot error
	if weburl.IsURL(r.Manifest) {
		_, badManifest = weburl.Parse(r.Manifest)
	} else if r.Manifest != "" {
		r.Manifest, badManifest = filepath.Abs(r.Manifest)
	}
	if r.Root != "" {
		r.Root, badRoot = filepath.Abs(r.Root)
	}
	return r, errors.Join(badManifest, badRoot, glob.Check(r.Allow), config.CheckName(r.site().Name))
}

// site returns the settings that the request gives by itself.
func (r Request) site() bridge.Site {
	return bridge.Site{Name: cmp.Or(r.Name, source.SiteName(r.Site)), URL: r.Site.String(), ManifestRoot: r.Root, Allow: r.Allow,
		Browse: r.Browse}
}

func (r Request) query() source.Query {
	place := source.Place{Site: r.Site, Manifest: r.Manifest, Root: r.Root}
	if r.Allow != nil {
		place.Narrow = func(id string, _ []string) bool { return glob.MatchAny(r.Allow, id) }
	}
	return source.Query{Place: place, Typed: r.Typed, Token: strings.TrimPrefix(r.Token, "Bearer ")}
}

// isDocumentFile goes by the extension too, as other files may be named for a host.
func isDocumentFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir() && source.IsDocumentName(name)
}
