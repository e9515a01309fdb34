package addsite

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/shell"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

// Request is what a person asks to have added.
type Request struct {
	source.Query
	// name is empty if it is to be made from the host.
	name string
}

// NewRequest checks what was typed. name and manifest may be empty.
func NewRequest(address, name, manifest string) (Request, error) {
	if isDocumentFile(address) {
		return Request{}, fmt.Errorf("that is a file; give the site's address too: aura-mcp add URL --manifest %s",
			shell.Line([]string{address}))
	}
	site, err := source.ParseSite(address)
	if err != nil {
		return Request{}, err
	}
	if weburl.IsURL(manifest) {
		_, err = weburl.Parse(manifest)
	} else if manifest != "" {
		manifest, err = filepath.Abs(manifest)
	}
	r := Request{source.Query{Place: source.Place{Site: site, Manifest: manifest}, Typed: address}, name}
	return r, cmp.Or(err, config.CheckName(r.siteName()))
}

func (r Request) siteName() string { return cmp.Or(r.name, source.SiteName(r.Site)) }

// isDocumentFile goes by the extension too, as other files may be named for a host.
func isDocumentFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir() && slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(name))
}
