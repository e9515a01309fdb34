package browser_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/aura-mcp/aura-mcp/internal/app/browser"
	"github.com/aura-mcp/aura-mcp/internal/har"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// watch visits a site's front page. It ends the visit once the site has been asked for /end, unless the window is closed first.
func watch(t *testing.T, site *Site, apiOrigins ...string) browser.Visit {
	t.Helper()
	Need(t, "chromium")
	done := make(chan struct{})
	end := sync.OnceFunc(func() { close(done) })
	site.Handle("/end", func(http.ResponseWriter, *http.Request) { end() })
	b, err := browser.Start(t.Context(), browser.Options{Headless: true})
	Must(t, err)
	defer b.Close()
	page, err := url.Parse(site.URL + "/front")
	Must(t, err)
	visit, err := b.Watch(t.Context(), page, apiOrigins, done)
	Must(t, err)
	return visit
}

func script(code string, headers ...string) http.HandlerFunc {
	return Respond(200, "<script>(async () => {"+code+"})()</script>", append(headers, "Content-Type", "text/html")...)
}

// The name is short, as Chromium puts a socket under TMPDIR.
func TestCookiesOfOneHost(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	site := NewSite(t, "")
	signOn := strings.Replace(site.URL, "127.0.0.1", "localhost", 1)
	site.Handle("/front", Respond(302, "", "Location", signOn+"/sso"))
	site.Handle("/sso", Respond(302, "", "Set-Cookie", "sso=theirs", "Location", site.URL+"/back"))
	site.Handle("/back", script(`fetch("/end")`, "Set-Cookie", `koa:sess={"id":7}; Path=/; HttpOnly; Max-Age=600`))
	cookies := watch(t, site).Cookies
	Equal(t, len(cookies), 1)
	Equal(t, cookies[0].Name+"="+cookies[0].Value, `koa:sess={"id":7}`)
	Equal(t, cookies[0].Expires.IsZero(), false)
	profiles, _ := filepath.Glob(filepath.Join(temporary, "aura-mcp-*"))
	Equal(t, profiles, nil)
}

func TestClosingTheWindowEndsAnIdleVisit(t *testing.T) {
	site := NewSite(t, "")
	site.Handle("/front", Respond(200, "<script>onload = () => setTimeout(close, 2000)</script>",
		"Set-Cookie", "sid=1", "Content-Type", "text/html"))
	visit := watch(t, site)
	Equal(t, len(visit.Cookies), 1)
	Equal(t, visit.Idle, true)
}

func TestATokenIsKeptOnlyIfItGoesToTheSitesOrigins(t *testing.T) {
	api, stranger := NewSite(t, ""), NewSite(t, "")
	site := NewSite(t, "")
	site.Handle("/front", script(`
		const send = (to, headers) => fetch(to + "/me", {headers}).catch(() => {});
		await send("", {Authorization: "Bearer undefined"});
		await fetch("/in", {method: "POST"});
		await send("`+api.URL+`", {"x-auth-token": "the-sites-token", "X-CSRF-Token": "not-a-credential"});
		await send("`+stranger.URL+`", {Authorization: "Bearer a-strangers-token"});
		fetch("/end")`))
	visit := watch(t, site, api.URL)
	Equal(t, visit, browser.Visit{Header: "X-Auth-Token", Value: "the-sites-token", Idle: true})
}

func TestWithNoDisplayNothingIsLeft(t *testing.T) {
	Need(t, "chromium")
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can be without a display")
	}
	temporary, err := os.MkdirTemp("", "") //nolint:usetesting // Chromium needs a shorter path than t.TempDir gives
	Must(t, err)
	t.Setenv("TMPDIR", temporary)
	t.Setenv("DISPLAY", "")
	t.Setenv("WAYLAND_DISPLAY", "")
	_, err = browser.Start(t.Context(), browser.Options{})
	Equal(t, err, browser.ErrNoDisplay)
	Must(t, os.Remove(temporary)) // which fails unless it is empty
}

func TestAFormThatGetsANewCookieIsASignOfASignIn(t *testing.T) {
	site := NewSite(t, "")
	site.Handle("/front", Respond(200, `<form method=post action=/in></form><script>document.forms[0].submit()</script>`,
		"Content-Type", "text/html"))
	site.Handle("/in", script(`fetch("/end")`, "Set-Cookie", "sid=1"))
	Equal(t, watch(t, site).Idle, false)
}

func TestTheCallsOfAFrameAndOfAnotherTabAreRecorded(t *testing.T) {
	Need(t, "chromium")
	site := NewSite(t, "")
	site.Handle("/front", Respond(200, `<iframe src="/frame"></iframe>`, "Content-Type", "text/html"))
	site.Handle("/frame", script(`fetch("/in-frame")`))
	site.Handle("/tab", script(`setInterval(() => fetch("/in-tab"), 100)`))
	b, err := browser.Start(t.Context(), browser.Options{Headless: true})
	Must(t, err)
	defer b.Close()
	Must(t, b.Call(t.Context(), "Target.createTarget", map[string]string{"url": site.URL + "/tab"}, nil))
	unseen := map[string]bool{site.URL + "/in-frame": true, site.URL + "/in-tab": true}
	done := make(chan struct{})
	end := sync.OnceFunc(func() { close(done) })
	defer time.AfterFunc(time.Minute, end).Stop() // which only keeps a broken test from hanging
	b.Record = func(e har.Entry) {
		delete(unseen, e.URL)
		if len(unseen) == 0 {
			end()
		}
	}
	front, _ := url.Parse(site.URL + "/front")
	_, err = b.Watch(t.Context(), front, nil, done)
	Must(t, err)
	Equal(t, unseen, map[string]bool{})
}
