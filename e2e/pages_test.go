package e2e

import (
	"encoding/json"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestThePagesWorkOnAPhoneAndByKeyboard(t *testing.T) {
	t.Parallel()
	b, home := newTab(t), t.TempDir()
	notes, api := NewNotebook(t, "cookie"), NewSite(t, Manifest("", Cap{ID: "me", Route: "GET /me"}))
	notes.Publish(strings.Replace(notes.Manifest(), `"name":"Test"`, `"name":"Ann's <b>Notebook</b>"`, 1))
	api.Handle("/me", Guard("Bearer", "Bearer a-pasted-token"))
	writeConfig(t, home, "consent: require\nsites: {notes: %q, api: %q}", notes.URL, api.URL)
	agent := start(t, home, nil, "serve").connect(Modern, nil)

	link := agent.Fails("signed_out", "notes_whoami", "{}").Link()
	b.open(link)
	b.sees("sign-in", "Ann's <b>Notebook</b>")
	b.keys("ann", "\t", "not the password", "\r")
	b.sees("wrong-password", "is wrong")
	b.keys("\t", "\t", Password, "\r")
	b.sees("signed-in", "You are signed in to notes")
	Equal(t, string(agent.OK("notes_whoami", "{}").Data), `"ann"`)
	b.open(link)
	b.sees("used", "already been used")

	note := `{"id":"<i>` + strings.Repeat("7", 90) + `","token":"a-token-for-the-note"}`
	b.open(agent.Fails("consent_needed", "notes_delete_note", note).Link())
	b.sees("approval", "Delete note")
	b.keys("\r", "\t", "\r")
	b.sees("approval-unfolded", "DELETE "+notes.URL+"/note?id=")
	b.keys("\t", "\t", "\r")
	b.sees("declined", "Nothing was sent to notes")
	b.open(agent.Fails("declined", "notes_delete_note", note).Link())
	b.await("Delete note")
	b.keys("\t", "\t", "\r")
	b.sees("approved", "Approved")
	agent.OK("notes_delete_note", note)
	Equal(t, len(notes.Hits("/note")), 1)

	b.open(agent.Fails("signed_out", "api_me", "{}").Link())
	b.sees("token", "never sees the token")
	b.keys("a-pasted-token", "\r")
	b.await("You are signed in to api")

	base, _, _ := strings.Cut(link, "/pages/")
	for _, page := range []struct{ name, address, words string }{
		{"expired", base + "/pages/1-old", "has expired"},
		{"unknown", base + "/", "does not work"},
		{"stray-return", base + "/oauth/callback?code=x&state=y", "cannot be finished here"},
		{"other-name", strings.Replace(link, "127.0.0.1", "localhost", 1), "not the link's address"},
	} {
		b.open(page.address)
		b.sees(page.name, page.words)
	}

	// A page of another origin has somehow learnt a link and its form.
	action, form := NewVisitor(t).Open(agent.Fails("consent_needed", "notes_delete_note", note).Link()).Form("Approve")
	copied := `<form method="post" action="` + action + `">`
	for name := range form {
		copied += `<input type="hidden" name="` + name + `" value="` + form.Get(name) + `">`
	}
	api.Handle("/copy", Respond(200, copied+"<button>Win a prize</button></form>", "Content-Type", "text/html"))
	b.open(api.URL + "/copy")
	b.await("Win a prize")
	b.keys("\t", "\r")
	b.sees("forged", "was not accepted")
	agent.Fails("consent_needed", "notes_delete_note", note)
}

func TestAHostedUserGivesTheirKeyAndSignsInToDjango(t *testing.T) {
	t.Parallel()
	b, home, django := newTab(t), t.TempDir(), NewDjango(t)
	manifest := WriteText(t, home+"/aura.json", Manifest("", Cap{ID: "users", Route: "GET /admin/auth/user/"}))
	writeConfig(t, home, "sites: {admin: {url: %q, manifest: %q, login: {form: /admin/login/}}}\nserver: {api_keys: {ann: her-key}}",
		django.URL, manifest)
	_, address := host(t, home)
	agent := Dial(t, address, Route(Modern), "her-key", nil)
	b.open(agent.Fails("signed_out", "admin_users", "{}").Link())
	b.sees("key", "show that it is you")
	b.keys("his-key", "\r")
	b.sees("wrong-key", "does not know that key")
	b.keys("\t", "her-key", "\r")
	b.sees("django", "Sign in to admin")
	b.keys(AppUser, "\t", "not the password", "\r")
	b.await("is wrong")
	b.keys("\t", "\t", AppPassword, "\r")
	b.await("You are signed in")
	Contains(t, agent.OK("admin_users", "{}").Data, "Select user to change")
}

// Gitea is both the server's issuer and a site's OAuth server. The server has
// another host name, so each return from Gitea is cross-site, as it is in real use.
func TestGiteaVouchesForAVisitorAndThenSignsThemIn(t *testing.T) {
	t.Parallel()
	b, home, gitea, client := newTab(t), t.TempDir(), NewGitea(t), NewSite(t, "")
	listen := FreeAddress(t)
	public := "http://" + strings.Replace(listen, "127.0.0.1", "localhost", 1)
	id, secret := gitea.RegisterClient(true, client.URL+"/back", public+"/pages/visitor")
	siteID, siteSecret := gitea.RegisterClient(true, public+"/oauth/callback")
	grant := func() {
		b.await("Authorize Application")
		b.read(`document.querySelector("#authorize-app").click()`)
	}

	// The MCP client gets its token.
	b.open(gitea.URL + "/login/oauth/authorize?response_type=code&scope=openid&client_id=" + id + "&redirect_uri=" + client.URL + "/back")
	b.await("Password")
	b.keys(AppUser, "\t", AppPassword, "\r")
	grant()
	Eventually(t, "the code", func() bool { return len(client.Hits("/back")) > 0 })
	back, _ := url.Parse(client.Hits("/back")[0].URI)
	var tokens struct {
		ID string `json:"id_token"`
	}
	Must(t, json.Unmarshal([]byte(NewVisitor(t).Post(gitea.URL+"/login/oauth/access_token", url.Values{
		"grant_type": {"authorization_code"}, "code": back.Query()["code"], "redirect_uri": {client.URL + "/back"},
		"client_id": {id}, "client_secret": {secret},
	}).Body), &tokens))

	manifest := WriteText(t, home+"/aura.json", Manifest("", Cap{ID: "me", Route: "GET /api/v1/user"}))
	writeConfig(t, home, `sites: {git: {url: %q, manifest: %q, login: {oauth: {issuer: %[1]q, client_id: %[3]q, client_secret: %q}}}}
server: {public_url: %q, oauth: {issuer: %[1]q, audience: %[6]q, client_id: %[6]q, client_secret: %q}}`,
		gitea.URL, manifest, siteID, siteSecret, public, id, secret)
	p := start(t, home, nil, "serve", "--listen", listen)
	Eventually(t, "the server", func() bool { return Listening(listen) })
	agent := Dial(t, "http://"+listen, Route(Modern), tokens.ID, nil)
	b.open(agent.Fails("signed_out", "git_me", "{}").Link())
	b.sees("oauth", "the site's own sign-in")
	b.keys("\t", "\r")
	grant()
	b.sees("oauth-done", "You are signed in to git")
	Contains(t, agent.OK("git_me", "{}").Data, `"login":"ann"`)
	Lacks(t, &p.log, secret, siteSecret, "eyJ")
}

func TestNoLinkIsGivenByACommandOrWithPagesOff(t *testing.T) {
	t.Parallel()
	home, site := t.TempDir(), NewNotebook(t, "cookie")
	writeConfig(t, home, "sites: {n: %q}", site.URL)
	output, _ := exec.Command(binary, "call", "n", "whoami", "--home", home).CombinedOutput()
	Contains(t, output, "needs a sign-in")
	Lacks(t, output, "/pages/", "link")

	writeConfig(t, home, "pages: false\nsites: {n: %q}", site.URL)
	_, address := host(t, home)
	for _, agent := range []*Agent{start(t, home, nil, "serve").connect(Legacy, nil), Dial(t, address, SSE, "", nil)} {
		Lacks(t, agent.Fails("signed_out", "n_whoami", "{}").Text, "/pages/", "link")
	}
	Equal(t, Fetch(t, "GET", address+"/pages/1-old", "").Status, 404)
}

func TestALinkOutlivesItsBridge(t *testing.T) {
	t.Parallel()
	home, site := t.TempDir(), NewNotebook(t, "cookie")
	first := start(t, home, nil, "serve", site.URL)
	page := NewVisitor(t).Open(first.connect(Legacy, nil).Fails("signed_out", "whoami", "{}").Link())
	next := start(t, home, nil, "serve", site.URL).connect(Legacy, nil) // a host may start it before it ends the first
	first.kill()
	Eventually(t, "the port", func() bool { return Listening(page.URL.Host) })
	page.Submit("Sign in", "user", "ann", "password", Password).Is(200, "You are signed in")
	next.OK("whoami", "{}")
}

func TestAPasswordManagerFillsNoSitesFieldWithTheAPIKey(t *testing.T) {
	t.Parallel()
	b, home, site := newTab(t), t.TempDir(), NewNotebook(t, "cookie")
	writeConfig(t, home, "sites: {n: %q}\nserver: {api_keys: {ann: her-key}}", site.URL)
	_, address := host(t, home)
	b.open("chrome://password-manager")
	Eventually(t, "a saved password", func() bool {
		return b.read(`chrome.passwordsPrivate.addPassword({url: "`+address+`", username: "ann", password: "her-key", note: "",
			useAccountStore: false}).then(() => window.saved = "yes"); window.saved`) == "yes"
	})
	b.open(Dial(t, address, Route(Modern), "her-key", nil).Fails("signed_out", "n_whoami", "{}").Link())
	b.await("show that it is you")
	b.keys("her-key", "\r")
	b.await("Sign in to n")

	// Once the manager has filled a plain form that came later, it has passed over the page's own.
	b.read(`document.body.insertAdjacentHTML("beforeend", "<form method=post><input name=u><input type=password name=plain></form>")`)
	const filled = `[...document.querySelectorAll("[type=password]:autofill")].map((field) => field.name).join()`
	Eventually(t, "the manager to fill a plain form", func() bool { return strings.Contains(b.read(filled), "plain") })
	Equal(t, b.read(filled), "plain")
}
