package har

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

// The reasons for dropping an entry, each as it follows a count.
const (
	otherOrigin  = "to another origin"
	asset        = "for assets and settings files"
	translation  = "for translations"
	page         = "for pages"
	failure      = "that failed"
	otherMethod  = "of a method or a stream that a tool cannot use"
	guardedForm  = "of forms with a token from their page, which --browse can send"
	unreadable   = "whose body cannot be read, or was not recorded"
	tooManyCalls = "past the limit of capabilities"
)

var (
	callKinds       = []string{"", "xhr", "fetch", "document", "iframe", "frame", "empty", "other"}
	assetTypes      = []string{"image/", "font/", "audio/", "video/", "text/css", "javascript", "wasm", "manifest+json"}
	assetExtensions = []string{".js", ".mjs", ".css", ".map", ".ico", ".svg", ".png", ".woff", ".woff2", ".wasm", ".webmanifest"}
	// staticWords are in the path of a JSON file that is part of the application, and no answer of its API.
	staticWords      = intent.Words{"asset", "static", "config", "manifest", "dist", "build", "env"}
	translationWords = intent.Words{"i18n", "l10n", "locale", "translation", "lang"}
	usableMethods    = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
)

// kindOf goes by what Firefox and Safari keep too.
func kindOf(e Entry) string { return cmp.Or(e.Kind, e.Header.Get("Sec-Fetch-Dest")) }

func isPage(e Entry) bool { return strings.Contains(e.ReplyHeader.Get("Content-Type"), "html") }

// whyDropped returns "" for an entry that is a call of the site's.
func (v *Visit) whyDropped(e Entry, u *url.URL) string {
	replyType := e.ReplyHeader.Get("Content-Type")
	isGet := e.Method == http.MethodGet
	hasType := func(part string) bool { return strings.Contains(replyType, part) }
	switch extension := strings.ToLower(path.Ext(u.Path)); {
	case weburl.Origin(u) != v.origin:
		return otherOrigin
	case !slices.Contains(usableMethods, e.Method) || e.Status == http.StatusSwitchingProtocols || hasType("event-stream"):
		return otherMethod
	case !slices.Contains(callKinds, kindOf(e)),
		isGet && (slices.ContainsFunc(assetTypes, hasType) || slices.Contains(assetExtensions, extension)):
		return asset
	case e.Status < 200 || e.Status >= 400:
		return failure
	case isGet && (isPage(e) || kindOf(e) == "document" || e.Status/100 == 3 && e.Status != http.StatusNotModified):
		return page
	case isGet && (translationWords.In(u.Path) || strings.Contains(u.Path, "i18n")):
		return translation
	case isGet && extension == ".json" && staticWords.In(u.Path) && !strings.Contains(u.Path, "/api/"):
		return asset
	}
	return ""
}
