//go:build unix

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/app/demo"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestSIGTERMFinishesTheCallAndTheSignInOutlastsTheServer(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"home", "redis"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			home, site, metrics, more := t.TempDir(), NewNotebook(t, "cookie"), FreeAddress(t), ""
			if store == "redis" {
				more = "  secret: a secret for the test\n  redis: " + NewRedis(t).URL
			}
			writeConfig(t, home, "sites: {n: %q}\nserver:\n  api_keys: {ann: her-key}\n  metrics_listen: %s\n%s", site.URL, metrics, more)
			p, url := host(t, home)
			agent := Dial(t, url, Route(Modern), "her-key", nil)
			Contains(t, agent.Fails("signed_out", "n_whoami", "{}").Error, "PUT /sessions/n")
			agent.OK("n_login", Credentials("ann"))
			agent.Fails("consent_needed", "n_delete_note", "{}") // the default on HTTP
			Equal(t, Metric(Fetch(t, "GET", "http://"+metrics+"/metrics", "").Body, `aura_mcp_calls_total{outcome="ok",site="n"}`), 1)

			site.Handle("/browse", func(http.ResponseWriter, *http.Request) {
				_ = p.Process.Signal(syscall.SIGTERM)
				Eventually(t, "the shutdown", func() bool { return strings.Contains(p.log.String(), "shutting down") })
			})
			agent.OK("n_browse", "{}")
			Must(t, p.Wait())
			for line := range strings.Lines(p.log.String()) {
				Equal(t, json.Valid([]byte(line)), true)
			}

			_, url = host(t, home)
			Equal(t, string(Dial(t, url, SSE, "her-key", nil).OK("n_whoami", "{}").Data), `"ann"`)
		})
	}
}

func TestAKeyIsRevokedWithNoRestartEvenIfASiteIsWrong(t *testing.T) {
	t.Parallel()
	home, site := t.TempDir(), NewNotebook(t, "cookie")
	const settings = "sites: {n: {url: %q, headers: {X-Key: mine}%s}}\nserver: {api_keys: {%s}}"
	writeConfig(t, home, settings, site.URL, "", "ann: her-key")
	p, url := host(t, home)
	_, stream := Open(t, "GET", url+"/sse", "", "Authorization", "Bearer her-key")

	writeConfig(t, home, settings, site.URL, ", token: the-owners", "bob: his-key")
	_, err := io.ReadAll(stream)
	Must(t, err)
	Equal(t, Fetch(t, "GET", url+"/sse", "", "Authorization", "Bearer her-key").Status, 401)
	Dial(t, url, Route(Modern), "his-key", nil).OK("n_browse", "{}")
	Equal(t, site.Hits("/browse")[0].Header.Get("Authorization"), "")
	Contains(t, &p.log, "say `shared: true`")
	Equal(t, strings.Count(p.log.String(), `"settings":["headers.X-Key"]`), 1)
	Lacks(t, &p.log, "takes a restart")
}

func TestWhatCannotServeSeveralUsersStopsTheStart(t *testing.T) {
	t.Parallel()
	redis := NewRedis(t)
	redis.Do("acl", "setuser", "bridge", "on", ">its-password", "~*", "+@all", "resetchannels")
	for _, c := range []struct{ site, server, want string }{
		{"basic: {user: me, password: mine}", "", "say `shared: true`"},
		{"shared: true, files: .", "", "sites.n has files"},
		{"", `secret: a secret for the test, redis: "redis://bridge:its-password@` + redis.Address + `"`, "the channel &aura-mcp:changed"},
	} {
		home := t.TempDir()
		writeConfig(t, home, "sites: {n: {url: %q, %s}}\nserver: {api_keys: {ann: her-key}, %s}", NewSite(t, "").URL, c.site, c.server)
		p := start(t, home, nil, "serve", "--listen", FreeAddress(t))
		Contains(t, p.Wait(), "exit status 2")
		Contains(t, &p.log, c.want)
		Lacks(t, &p.log, "its-password")
	}
}

// TestTheHostingGuide runs the page's commands, with free ports in place of its own.
func TestTheHostingGuide(t *testing.T) {
	t.Parallel()
	Need(t, "curl")
	Need(t, "openssl")
	home, address, blog, redis := t.TempDir(), FreeAddress(t), httptest.NewServer(demo.NewSite()), NewRedis(t)
	t.Cleanup(blog.Close)
	guide := strings.NewReplacer("127.0.0.1:8080", address, "http://127.0.0.1:3000", blog.URL).Replace(ReadText(t, "../docs/hosting.md"))
	block := func(start string) string {
		return regexp.MustCompile("(?s)```\\w*\n(" + start + ".*?)```").FindStringSubmatch(guide)[1]
	}
	Equal(t, redis.Do(strings.Fields(block("ACL"))...), "OK\n")
	WriteText(t, filepath.Join(home, "hosted.yaml"),
		block("# hosted.yaml")+"  secret: a secret for the test\n  redis: redis://aura:PASSWORD@"+redis.Address)
	script := "set -e; cd; " + strings.TrimSpace(block("export ALICE_KEY")) + " &\ntrap 'kill $!; wait' EXIT\n" +
		"curl -s --fail --retry 30 --retry-delay 1 --retry-connrefused http://" + address + "/readyz\n" +
		block("aura-mcp install") + block("curl -X PUT")
	env := []string{"HOME=" + home, "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}
	if p := launch(t, env, "sh", "-c", script); p.Wait() != nil {
		t.Fatal(&p.log)
	}
	Contains(t, ReadText(t, filepath.Join(home, ".codex", "config.toml")), address, "ALICE_KEY")
	Contains(t, ReadText(t, filepath.Join(home, ".aura-mcp", "audit.jsonl")),
		`"user":"alice","site":"blog","capability":"login","status":200`)
}
