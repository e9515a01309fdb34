package account

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Report is a site as one user finds it. Its text is safe to show.
type Report struct {
	Catalog            *site.Catalog // nil until the site has a manifest
	URL                string
	Title, Description string
	// Trouble says what is wrong, or is empty. Stale is set if the catalog is from the last good manifest.
	Trouble         string
	Stale, SignedIn bool
	State           aura.State
	Context         json.RawMessage
}

// Report describes the account. It sends nothing.
func (a *Account) Report(ctx context.Context) Report {
	c := a.Site.Catalog()
	r := Report{Catalog: c, URL: a.Site.URL.String(), Trouble: a.Site.Trouble()}
	if c == nil {
		return r
	}
	r.URL = c.Base.String()
	r.Title = text.Line(c.Manifest.Name, 200)
	r.Description = text.Line(c.Manifest.Description, 500)
	var troubles []string
	r.Stale = r.Trouble != ""
	if r.Stale {
		troubles = append(troubles, "serving the last good manifest, as "+r.Trouble)
	}
	if c.Foreign != nil {
		troubles = append(troubles,
			fmt.Sprintf("it calls %s; if you trust that, add it to this site's api_origins", text.List(c.Foreign, 5)))
	}
	if snapshot, err := a.Load(ctx, c); err != nil {
		troubles = append(troubles, err.Error())
	} else {
		if paused := snapshot.Paused(); paused != nil {
			troubles = append(troubles, paused.Error())
		}
		r.State = c.StateOf(snapshot)
		r.SignedIn = snapshot.SignedIn() && !snapshot.Anonymous() || snapshot.Token() != ""
		if own, _ := snapshot.State(c.Digest); own != nil && own.Authenticated != nil {
			r.SignedIn = *own.Authenticated
		}
		if compact, ok := jsondoc.Compact(a.context(r.State, snapshot)); ok {
			secrets := a.Secrets(snapshot)
			r.Context = json.RawMessage(text.Clean(string(secrets.JSON(compact)), math.MaxInt))
		}
	}
	r.Trouble = strings.Join(troubles, "; ")
	return r
}
