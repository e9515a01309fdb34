package e2e

import (
	"io"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// login runs the command for the site s, and returns all that it said, with how it exited.
func login(t *testing.T, home, input string, flags ...string) string {
	t.Helper()
	p := start(t, home, nil, append([]string{"login", "s"}, flags...)...)
	_, _ = io.WriteString(p.in, input+"\n")
	_ = p.in.Close()
	said, _ := io.ReadAll(p.out)
	if err := p.Wait(); err != nil {
		return p.log.String() + err.Error()
	}
	return string(said)
}

func TestEachOutcomeOfASignInAtGitea(t *testing.T) {
	t.Parallel()
	home, gitea := t.TempDir(), NewGitea(t)
	run(t, home, "", "add", gitea.URL, "--name", "s")
	agent := start(t, home, nil, "serve").connect(Legacy, nil)
	const whoAmI = `{"tool":"s_userGetCurrent"}`
	Contains(t, agent.Fails("site_error", "aura_read", `{"tool":"s_repoGet","arguments":{"owner":"ann","repo":"x"}}`).Link(), "/pages/")

	Contains(t, login(t, home, gitea.Token), "Signed in to")
	Contains(t, login(t, home, "0123456789012345678901234567890123456789", "--token"), "refused the sign-in", "exit status 1")
	Contains(t, login(t, home, AppUser+"\nnot-the-password", "--basic"), "refused the sign-in", "exit status 1")
	Contains(t, agent.OK("aura_read", whoAmI).Data, `"login":"ann"`)

	Contains(t, login(t, home, AppUser+"\n"+AppPassword, "--basic"), "Signed in to")
	request := NewRequest(t, "POST", gitea.URL+"/api/v1/users/ann/tokens", "")
	request.SetBasicAuth(AppUser, AppPassword)
	made := Fetch(t, "POST", request.URL.String(), `{"name":"narrow","scopes":["read:package"]}`,
		"Authorization", request.Header.Get("Authorization"))
	narrow := regexp.MustCompile(`[0-9a-f]{40}`).FindString(made.Body)
	Contains(t, login(t, home, narrow, "--token"), "saved, but not checked", "403")
	Equal(t, agent.Fails("site_error", "aura_read", whoAmI).Status, 403)
}

func TestEachOutcomeOfASignInAtDjango(t *testing.T) {
	t.Parallel()
	home, django := t.TempDir(), NewDjango(t)
	manifest := WriteText(t, filepath.Join(home, "aura.json"),
		Manifest("", Cap{ID: "groups", Route: "GET /api/groups/"}, Cap{ID: "users", Route: "GET /admin/auth/user/"}))
	configure := func(settings string) {
		writeConfig(t, home, "sites: {s: {url: %q, manifest: %q, %s}}", django.URL, manifest, settings)
	}

	configure("allow: [groups]")
	Contains(t, login(t, home, django.Token, "--token"), "Signed in to") // in the scheme Token, which only its 401 names
	Contains(t, login(t, home, "not-a-token", "--token"), "refused the sign-in", "exit status 1")
	run(t, home, "", "call", "s", "groups")
	files, _ := filepath.Glob(filepath.Join(home, "sessions", "*.json"))
	Contains(t, ReadText(t, files[0]), `"version":3`, `"prefix":"Token"`)

	configure("login: {form: /admin/}")
	Contains(t, login(t, home, AppUser+"\nnot-the-password"), "refused the sign-in", "exit status 1")
	run(t, home, "", "call", "s", "groups")
	Contains(t, login(t, home, AppUser+"\n"+AppPassword), "Signed in to")
	configure("login: {form: /admin/}, deny: ['*']")
	Contains(t, login(t, home, AppUser+"\n"+AppPassword), "saved, but not checked")
}
