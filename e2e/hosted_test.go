//go:build unix

package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"syscall"
	"testing"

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
