package hosted

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

// The paths of the bridge's pages.
const (
	pagesPath    = "/pages/"
	callbackPath = "/oauth/callback"
)

const proofCookie = "aura-mcp-visitor"

type pagesURLKey struct{}

// pagesURL is for [bridge.Options.PagesURL]. It is empty for a user who has no way to prove who they are in a browser.
func pagesURL(ctx context.Context) string {
	if find, ok := ctx.Value(pagesURLKey{}).(func() string); ok {
		return find()
	}
	return ""
}

// asUser returns the request with its user, and with the URL of that user's pages.
func (s *Server) asUser(r *http.Request, id *identity) *http.Request {
	return r.WithContext(context.WithValue(withIdentity(r.Context(), id), pagesURLKey{}, func() string {
		if !id.expires.IsZero() && s.OAuth.ClientID == "" {
			return ""
		}
		return s.publicURL(r)
	}))
}

// visitors guards the bridge's pages. A link has been through a chat, so whoever opens it first proves who they are.
//
// A proof is a sealed cookie, which any replica can open. So a visitor who has proved nothing can make the server store nothing.
type visitors struct {
	*Server
	pages  http.Handler
	secret string
	client *issuerClient // or nil
}

// proof is who a visitor has shown themselves to be.
type proof struct {
	User string `json:"user"`
	// Key is the hash of their API key, so that the proof ends with the key. It is nil if the issuer vouched for them.
	Key *[sha256.Size]byte `json:"key,omitempty"`
}

func isPage(path string) bool { return strings.HasPrefix(path, pagesPath) || path == callbackPath }

// pagesHandler serves the paths of isPage.
func (s *Server) pagesHandler() http.Handler {
	v := &visitors{Server: s, pages: s.bridge.Pages(), secret: cmp.Or(s.Secret, rand.Text())}
	if v.pages == nil {
		return http.NotFoundHandler()
	}
	mux := http.NewServeMux()
	mux.HandleFunc(pagesPath+"{id}", v.serve)
	mux.HandleFunc("GET "+pagesPath+"{id}/{$}", webpage.DropSlash)
	mux.HandleFunc(callbackPath, v.serve)
	mux.HandleFunc("POST "+pagesPath+"{id}/key", v.takeKey)
	mux.HandleFunc("GET "+pagesPath+"{id}/key", func(w http.ResponseWriter, r *http.Request) { // the address bar shows it after a wrong key
		webpage.Redirect(w, v.linkURL(r, r.PathValue("id")))
	})
	if s.OAuth.ClientID != "" {
		v.client = newIssuerClient(s)
		mux.HandleFunc("GET "+pagesPath+"{id}/issuer", v.sendToIssuer)
		mux.HandleFunc("GET "+issuerReturnPath, v.returnFromIssuer)
	}
	return mux
}

func (v *visitors) serve(w http.ResponseWriter, r *http.Request) {
	link := r.PathValue("id")
	p, id := v.proven(r)
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); id == nil && strings.EqualFold(scheme, "Bearer") {
		id = v.authenticate(w, r) // a platform may open the page for its user, whose browser then posts the form without the header
		if id == nil {
			return
		}
		p = proofOf(id, token)
		if link != "" {
			setCookie(v, w, v.linkURL(r, link), proofCookie, p)
		}
	}
	switch {
	case id != nil:
		lease, err := v.requests.Take(id.user, 1)
		if err != nil {
			v.refuse(w, http.StatusTooManyRequests, "%v", err)
			return
		}
		defer lease.Release()
		v.pages.ServeHTTP(&provenWriter{ResponseWriter: w, visitors: v, request: r, proof: p}, v.asUser(r, id))
	case r.URL.Path == callbackPath:
		webpage.StrayReturn.Write(w)
	case r.Method == http.MethodGet && v.client != nil && len(v.keys.Load().byHash) == 0:
		webpage.Redirect(w, v.linkURL(r, link)+"/issuer")
	case r.Method == http.MethodGet:
		v.ask(w, r, link, http.StatusOK, "")
	default:
		v.ask(w, r, link, http.StatusForbidden, "Nothing was changed, as this browser has not shown whose it is.")
	}
}

// proofOf is for a visitor who has given a key, or a token from the issuer.
func proofOf(id *identity, token string) proof {
	if !id.expires.IsZero() {
		return proof{User: id.user}
	}
	return proof{id.user, new(sha256.Sum256([]byte(strings.TrimSpace(token))))}
}

// returnCookie names the proof for the return from one OAuth sign-in, so that two users' can run in one browser.
func returnCookie(query url.Values) string {
	return fmt.Sprintf("%s-%.8x", proofCookie, sha256.Sum256([]byte(query.Get("state"))))
}

// proven returns what a visitor has shown, and who that makes them, or nil.
func (v *visitors) proven(r *http.Request) (proof, *identity) {
	keys := v.keys.Load()
	if keys.owner != nil {
		return proof{}, &keys.owner.identity
	}
	name := proofCookie
	if r.URL.Path == callbackPath {
		name = returnCookie(r.URL.Query())
	}
	switch p, ok := readCookie[proof](v, r, name); {
	case !ok:
	case p.Key == nil:
		return p, &identity{user: p.User, valid: context.Background()}
	case keys.byHash[*p.Key] != nil && keys.byHash[*p.Key].user == p.User:
		return p, &keys.byHash[*p.Key].identity
	}
	return proof{}, nil
}

func (v *visitors) linkURL(r *http.Request, link string) string {
	return v.publicURL(r) + pagesPath + url.PathEscape(link)
}

// ask shows the ways to prove who one is. It says nothing about the link, not even whether it exists.
func (v *visitors) ask(w http.ResponseWriter, r *http.Request, link string, status int, alert string) {
	page := webpage.Page{
		Status: status, Alert: alert, Title: "First, show that it is you",
		Lead: "This link works only for the person whose assistant asked for it.",
		Next: "Next you will see what your assistant is asking for.",
	}
	if len(v.keys.Load().byHash) > 0 {
		page.Form = &webpage.Form{Action: v.linkURL(r, link) + "/key", Buttons: []webpage.Button{{Label: "Continue"}}}
		page.Form.Fields = []webpage.Field{{
			Name: "key", Label: "Your API key", Secret: true, Required: true,
			Hint: "The key with which your assistant connects to this server. It is not a site's password.",
		}}
	}
	if v.client != nil {
		page.Link = webpage.Link{Label: "Use your organization's sign-in", URL: v.linkURL(r, link) + "/issuer"}
	}
	page.Write(w)
}

func (v *visitors) takeKey(w http.ResponseWriter, r *http.Request) {
	posted, ok := webpage.ReadForm(w, r, v.publicURL(r))
	if !ok {
		return
	}
	key := strings.TrimSpace(posted.Get("key"))
	id, err := v.keys.Load().find(key)
	if err != nil {
		v.Metrics.refused(http.StatusForbidden)
		v.ask(w, r, r.PathValue("id"), http.StatusForbidden, "This server does not know that key. Check it and try again.")
		return
	}
	v.admit(w, r, r.PathValue("id"), proofOf(id, key))
}

// admit sends a visitor on to their link. The proof is for that link alone.
func (v *visitors) admit(w http.ResponseWriter, r *http.Request, link string, p proof) {
	setCookie(v, w, v.linkURL(r, link), proofCookie, p)
	webpage.Redirect(w, v.linkURL(r, link))
}
