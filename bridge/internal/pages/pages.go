// Package pages serves the pages on which a person signs in to a site, or approves a request.
//
// It trusts each request's context to name its user. Whoever mounts it
// checks the Host, and on a server with users has the visitor prove who they are.
package pages

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/bridge/internal/signin"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

// guardField is the hidden field of each form. Its name is unlike any that a site's sign-in has.
const guardField = "aura-mcp:guard"

// Options connects the pages to the rest of the bridge.
type Options struct {
	Sites   *site.Registry
	Users   *account.Users
	Links   *link.Links
	SignIns *signin.Service
}

type handler struct{ Options }

// New returns the handler of the pages.
func New(opts Options) http.Handler {
	h := &handler{opts}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+link.Path+"{id}", h.withLink(h.show))
	mux.HandleFunc("POST "+link.Path+"{id}", h.withLink(h.submit))
	mux.HandleFunc("GET "+link.Path+"{id}/{$}", webpage.DropSlash)
	mux.HandleFunc("GET "+callbackPath, h.finishOAuth)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { unknownLink.Write(w) })
	return mux
}

// pageRequest is one request for an open link.
type pageRequest struct {
	w http.ResponseWriter
	r *http.Request
	*link.Link
	catalog *site.Catalog
}

func (h *handler) withLink(serve func(*pageRequest)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if v := h.open(w, r, r.PathValue("id")); v != nil {
			serve(v)
		}
	}
}

// open finds a link and its site, or else answers the request and returns nil.
func (h *handler) open(w http.ResponseWriter, r *http.Request, id string) *pageRequest {
	l, err := h.Links.Find(r.Context(), id)
	if err != nil {
		h.closed(r, l, err).Write(w)
		return nil
	}
	// The config may have given the name to another site since, which must not get this one's password.
	s, err := h.Sites.Current().Named(l.Site)
	if err != nil {
		siteGone.Write(w)
		return nil
	}
	switch catalog, err := s.Ready(r.Context()); {
	case err != nil:
		siteDown(l.Site).Write(w)
	case weburl.Origin(catalog.Base) != l.Origin:
		siteGone.Write(w)
	default:
		return &pageRequest{w: w, r: r, Link: l, catalog: catalog}
	}
	return nil
}

func (h *handler) show(v *pageRequest) {
	if v.Kind == link.Approval {
		v.approvalPage().Write(v.w)
	} else if s := h.prompt(v); s != nil {
		h.signInPage(s).Write(v.w)
	}
}

func (h *handler) submit(v *pageRequest) {
	posted, ok := webpage.ReadForm(v.w, v.r, h.Links.Base(v.r.Context()))
	switch {
	case !ok:
	case subtle.ConstantTimeCompare([]byte(posted.Get(guardField)), []byte(v.Guard)) != 1:
		webpage.Forged.Write(v.w)
	case v.Kind == link.Approval:
		h.answer(v, posted)
	default:
		if s := h.prompt(v); s != nil {
			h.submitSignIn(s, posted)
		}
	}
}

// facts says which site the link is for, and who is asking.
func (v *pageRequest) facts(more ...webpage.Fact) []webpage.Fact {
	address, asker := v.Origin, "Your AI assistant"
	if u, err := url.Parse(v.Origin); err == nil && u.Scheme == "http" && !weburl.IsLoopback(u.Hostname()) {
		address += " (not encrypted)"
	}
	if v.Client != "" {
		asker += " (" + v.Client + ")"
	}
	return append([]webpage.Fact{
		{Label: "Asked by", Value: asker},
		{Label: "Site", Value: text.Line(v.catalog.Manifest.Name, 80)},
		{Label: "Address", Value: address},
	}, more...)
}

func (v *pageRequest) form(buttons ...webpage.Button) *webpage.Form {
	return &webpage.Form{Hidden: map[string]string{guardField: v.Guard}, Buttons: buttons}
}

func (v *pageRequest) timeLeft() string {
	if minutes := time.Until(v.Expires()).Round(time.Minute) / time.Minute; minutes > 1 {
		return fmt.Sprintf("This link works once, for %d more minutes.", minutes)
	}
	return "This link works once, and expires in about a minute."
}
