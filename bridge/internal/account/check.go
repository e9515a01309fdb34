package account

import (
	"context"
	"net/http"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/media"
)

// Reading is what one of a proof's reads gave. bridge.Reading documents it.
type Reading struct {
	Tool                      string
	Status                    int
	Header                    http.Header
	Works, SignedOut, WebPage bool
}

// Check makes the reads of a proof, and says what each gave. It does not sign in, and leaves the session signed in or out.
func (a *Account) Check(ctx context.Context, c *site.Catalog) []Reading {
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	var readings []Reading
	for r := range c.ProofReads(nil) {
		x, err := a.exchange(ctx, r, exchangeOptions{trusted: true, proof: true})
		reading := Reading{Tool: r.Tool.Name}
		if err == nil && x.Reply != nil {
			reading.Status = x.Reply.Status
			reading.Header = x.Reply.Header
			reading.WebPage = x.Verdict == auth.WebPage
			reading.SignedOut = x.Verdict == auth.SignedOut
			mediaType, _ := media.Of(x.Reply.Header.Get("Content-Type"), x.Reply.Body)
			reading.Works = x.Verdict == auth.Succeeded && (x.Page != nil || !media.IsHTML(mediaType)) && !isNull(x)
			if x.Page != nil && x.Page.AsksToSignIn() {
				reading.Works = false
				reading.SignedOut = true
			}
		}
		x.Release()
		readings = append(readings, reading)
		_, byPassword := auth.BasicOf(a.Last())
		if byPassword && reading.SignedOut || ctx.Err() != nil { // each read counts as a wrong password
			break
		}
	}
	return readings
}
