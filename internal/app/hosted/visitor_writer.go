package hosted

import (
	"net/http"
	"net/url"

	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

// provenWriter passes on what the bridge's pages answer a visitor, and moves the visitor's proof to where it is needed next.
type provenWriter struct {
	http.ResponseWriter
	visitors *visitors
	request  *http.Request
	proof    proof
	// replaced is set once a page of this package's has been sent instead.
	replaced bool
}

func (w *provenWriter) WriteHeader(status int) {
	v := w.visitors
	switch to, err := url.Parse(w.Header().Get("Location")); {
	case w.proof.User == "": // a server with no users asks for no proof
	case err == nil && to.Query().Has("state"): // they leave for a site's OAuth server
		setCookie(v, w, v.publicURL(w.request)+callbackPath, returnCookie(to.Query()), w.proof)
	case status == http.StatusNotFound && w.request.PathValue("id") != "":
		w.replaced = true
		w.offerAnotherAccount()
		return
	}
	w.ResponseWriter.WriteHeader(status)
}

// offerAnotherAccount forgets a proof that does not fit its link.
func (w *provenWriter) offerAnotherAccount() {
	link := w.visitors.linkURL(w.request, w.request.PathValue("id"))
	webpage.SetCookie(w, link, proofCookie, "", 0)
	if w.proof.Key == nil && w.visitors.client != nil {
		link += "/issuer?" + anotherAccount
	}
	webpage.Page{
		Status: http.StatusNotFound, Title: "This link does not work",
		Lead: "It may be meant for another account, be incomplete, or have been replaced by newer ones.",
		Link: webpage.Link{Label: "Use another account", URL: link},
		Next: "Or ask your assistant to try again, and it will give you a new link.",
	}.Write(w.ResponseWriter)
}

func (w *provenWriter) Write(p []byte) (int, error) {
	if w.replaced {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

func (w *provenWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
