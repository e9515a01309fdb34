package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/app/browser"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// beginLogin starts login for an OAuth site, and returns the address that it prints.
func beginLogin(t *testing.T, home string) (*process, string) {
	login, printed := start(t, home, nil, "login", "s"), regexp.MustCompile(`(http\S+/authorize\?\S+)\n`)
	Eventually(t, "the address", func() bool { return printed.MatchString(login.log.String()) })
	return login, printed.FindStringSubmatch(login.log.String())[1]
}

// oauthHome is a home that is signed in to an OAuth server.
func oauthHome(t *testing.T) (string, *OAuthServer) {
	home, issuer := t.TempDir(), NewOAuthServer(t, 3600)
	writeConfig(t, home, "sites: {s: {url: %q, login: {oauth: {issuer: %[1]q, client_id: aura, client_secret: %sclient}}}}",
		issuer.URL, OAuthSecret)
	login, address := beginLogin(t, home)
	Equal(t, Fetch(t, "GET", address, "").Status, 200)
	Must(t, login.Wait())
	t.Cleanup(func() { Lacks(t, ReadText(t, filepath.Join(home, "audit.jsonl"))+login.log.String(), OAuthSecret) })
	return home, issuer
}

func TestTwentyCallsInFourProcessesCauseOneRefresh(t *testing.T) {
	t.Parallel()
	home, issuer := oauthHome(t)
	agents := make([]*Agent, 4)
	for i := range agents {
		agents[i] = start(t, home, nil, "serve").connect(Legacy, nil)
	}
	issuer.Expire(false)
	Together(20, func(i int) { agents[i%4].OK("s_read", "{}") })
	Equal(t, len(issuer.Hits("/token")), 2)
}

func TestACrashDuringARefreshLeavesAWholeSession(t *testing.T) {
	t.Parallel()
	home, issuer := oauthHome(t)
	working, crashing := issuer.Handle("/token", Stall), start(t, home, nil, "serve")
	issuer.Expire(false)
	crashing.Send(Message(1, "tools/call", `{"name":"s_read"}`))
	Eventually(t, "the refresh", func() bool { return len(issuer.Hits("/token")) == 2 })
	crashing.kill()
	issuer.Handle("/token", working)
	start(t, home, nil, "serve").connect(Legacy, nil).OK("s_read", "{}")
}

func TestDjangosAdminForm(t *testing.T) {
	t.Parallel()
	home, django := t.TempDir(), NewDjango(t)
	manifest := WriteText(t, filepath.Join(home, "admin.json"),
		Manifest("", Cap{ID: "users", Route: "GET /admin/auth/user/"}, Cap{ID: "logout", Route: "POST /admin/logout/"}))
	writeConfig(t, home, "sites: {s: {url: %q, manifest: %q, login: {form: /admin/}}}", django.URL, manifest)
	agent := start(t, home, nil, "serve").connect(Legacy, nil)
	agent.Fails("signed_out", "s_users", "{}")

	wrong := start(t, home, nil, "login", "s")
	wrong.Send(AppUser + "\nnot-the-password")
	Contains(t, wrong.Wait(), "exit status 1")
	Contains(t, &wrong.log, "refused the sign-in")

	run(t, home, AppUser+"\n"+AppPassword+"\n", "login", "s")
	Contains(t, agent.OK("s_users", "{}").Data, "Select user to change")
	run(t, home, "", "logout", "s")
	Contains(t, ReadText(t, filepath.Join(home, "audit.jsonl")), `"capability":"logout","status":200`)
	agent.Fails("signed_out", "s_users", "{}")
}

func TestGiteaAsTheOAuthServerAndTheAPI(t *testing.T) {
	t.Parallel()
	Need(t, "chromium")
	home, gitea := t.TempDir(), NewGitea(t)
	client, _ := gitea.RegisterClient(false, "http://127.0.0.1/oauth/callback")
	writeConfig(t, home, `sites: {s: {url: %q, manifest: "%[1]s/swagger.v1.json", login: {oauth: {issuer: %[1]q, client_id: %q}}}}`,
		gitea.URL, client)
	login, address := beginLogin(t, home)
	window, err := browser.Start(t.Context(), browser.Options{Headless: true})
	Must(t, err)
	defer window.Close()
	Must(t, window.Call(t.Context(), "Page.navigate", map[string]string{"url": address}, nil))
	for _, script := range []string{
		fmt.Sprintf(`user_name.value = %q; password.value = %q; password.form.submit()`, AppUser, AppPassword),
		`document.querySelector("#authorize-app").click()`,
	} {
		Eventually(t, "the page for "+script, func() bool {
			var evaluated struct{ ExceptionDetails *struct{} }
			return window.Call(t.Context(), "Runtime.evaluate", map[string]string{"expression": script}, &evaluated) == nil &&
				evaluated.ExceptionDetails == nil
		})
	}
	if err := login.Wait(); err != nil {
		t.Fatalf("%v: %s", err, &login.log)
	}
	agent := start(t, home, nil, "serve", "--tools", "search").connect(Legacy, nil)
	whoAmI := func() { Contains(t, agent.OK("aura_read", `{"tool":"s_userGetCurrent"}`).Data, `"login":"ann"`) }
	whoAmI()

	// Spoiling the stored access token makes the bridge use the refresh token.
	files, _ := filepath.Glob(filepath.Join(home, "sessions", "*.json"))
	Equal(t, len(files), 1)
	WriteText(t, files[0], strings.Replace(ReadText(t, files[0]), `"token":"`, `"token":"spoilt`, 1))
	whoAmI()
	Lacks(t, ReadText(t, files[0]), "spoilt")
}

func TestLoginWithABrowser(t *testing.T) {
	t.Parallel()
	Need(t, "chromium")
	home, site := t.TempDir(), NewNotebook(t, "cookie")
	missing := start(t, home, []string{"PATH=" + home}, "login", site.URL, "--browser")
	Contains(t, missing.Wait(), "exit status 1")
	Contains(t, &missing.log, "no Chrome, Edge or Chromium is installed", "--token")

	// The single sign-on is on another host, and its script stands in for the person.
	signOn := strings.Replace(site.URL, "127.0.0.1", "localhost", 1)
	site.Handle("/", Respond(302, "", "Location", signOn+"/sso"))
	site.Handle("/sso",
		Respond(200, `<script>location = "`+site.URL+`/back"</script>`, "Content-Type", "text/html", "Set-Cookie", "sso=theirs"))
	site.Handle("/back", Respond(302, "", "Location", "/home", "Set-Cookie", "sid="+site.Issue("ann")+"; Path=/; HttpOnly"))
	headless := headlessIn(t, home)
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	login := start(t, home, env, "login", site.URL, "--browser-path", headless)
	Eventually(t, "the sign-in", func() bool { return len(site.Hits("/home")) > 0 })
	login.Send("")
	Must(t, login.Wait())

	// A visit in which no one signs in, and one that is interrupted, leave that session.
	site.Handle("/", Respond(302, "", "Location", "/welcome", "Set-Cookie", "seen=1"))
	for want, end := range map[string]func(*process){
		"refused the sign-in": func(p *process) { p.Send("") },
		"interrupted":         func(p *process) { _ = p.Process.Signal(os.Interrupt) },
	} {
		before := len(site.Hits("/welcome"))
		idle := start(t, home, env, "login", site.URL, "--browser-path", headless)
		Eventually(t, "the visit", func() bool { return len(site.Hits("/welcome")) > before })
		end(idle)
		Contains(t, idle.Wait(), "exit status")
		Contains(t, &idle.log, want)
	}

	Equal(t, string(start(t, home, nil, "serve", site.URL).connect(Legacy, nil).OK("whoami", "{}").Data), `"ann"`)
	files, _ := filepath.Glob(filepath.Join(home, "sessions", "*.json"))
	Lacks(t, ReadText(t, files[0]), "theirs")
}

func TestJupytersFormAndItsCSRFCookie(t *testing.T) {
	t.Parallel()
	home, jupyter := t.TempDir(), NewJupyter(t)
	writeConfig(t, home, `sites: {s: {url: %q, manifest: "%s", signed_out: [403], csrf: {cookie: _xsrf, header: X-XSRFToken}, `+
		`login: {form: /login}}}`, jupyter.URL, WriteText(t, filepath.Join(home, "jupyter.json"),
		Manifest("", Cap{ID: "create", Route: "POST /api/contents", Strings: "type", Action: `"encoding":"json"`})))
	agent := start(t, home, nil, "serve").connect(Legacy, nil)
	page := NewVisitor(t).Open(agent.Fails("signed_out", "s_create", `{"type":"directory"}`).Link())
	page.Submit("Sign in", "password", "not-the-token").Is(422, "refused").Submit("Sign in", "password", jupyter.Token).Is(200, "saved")
	Contains(t, agent.OK("s_create", `{"type":"directory"}`).Data, "Untitled Folder")
	run(t, home, "", "logout", "s")
	agent.Fails("signed_out", "s_create", `{"type":"directory"}`)
}
