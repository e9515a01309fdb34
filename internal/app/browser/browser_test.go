package browser_test

import (
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/aura-mcp/aura-mcp/internal/app/browser"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The name is short, as Chromium puts a socket under TMPDIR.
func TestCookiesOfOneHost(t *testing.T) {
	Need(t, "chromium")
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	site := NewSite(t, "")
	signOn := strings.Replace(site.URL, "127.0.0.1", "localhost", 1)
	site.Handle("/sso", Respond(302, "", "Set-Cookie", "sso=theirs", "Location", site.URL+"/back"))
	site.Handle("/back", Respond(302, "", "Set-Cookie", `koa:sess={"id":7}; Path=/; HttpOnly; Max-Age=600`, "Location", "/home"))
	b, err := browser.Start(t.Context(), browser.Options{URL: signOn + "/sso", Headless: true})
	Must(t, err)
	Eventually(t, "the sign-in", func() bool { return len(site.Hits("/home")) > 0 })
	done := make(chan struct{})
	close(done)
	cookies, err := b.Cookies(t.Context(), "127.0.0.1", done)
	b.Close()
	Must(t, err)
	Equal(t, len(cookies), 1)
	Equal(t, cookies[0].Name+"="+cookies[0].Value, `koa:sess={"id":7}`)
	Equal(t, cookies[0].Expires.IsZero(), false)
	profiles, _ := filepath.Glob(filepath.Join(temporary, "aura-mcp-*"))
	Equal(t, profiles, nil)
}

func TestClosingTheWindowEndsTheWait(t *testing.T) {
	Need(t, "chromium")
	site := NewSite(t, "")
	site.Handle("/", Respond(200, "<title>Home</title>", "Set-Cookie", "sid=1", "Content-Type", "text/html"))
	b, err := browser.Start(t.Context(), browser.Options{URL: site.URL, Headless: true})
	Must(t, err)
	defer b.Close()
	Eventually(t, "the page", func() bool {
		var evaluated struct{ Result struct{ Value string } }
		_ = b.Call(t.Context(), "Runtime.evaluate", map[string]string{"expression": "document.title"}, &evaluated)
		return evaluated.Result.Value == "Home"
	})
	Must(t, b.Call(t.Context(), "Runtime.evaluate", map[string]string{"expression": "setTimeout(close, 2000)"}, nil))
	cookies, err := b.Cookies(t.Context(), "127.0.0.1", nil)
	Must(t, err)
	Equal(t, len(cookies), 1)
}
