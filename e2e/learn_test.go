package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// headlessIn writes a program that starts Chromium with no window.
func headlessIn(t *testing.T, dir string) string {
	Need(t, "chromium")
	path := WriteText(t, filepath.Join(dir, "google-chrome"),
		"#!/bin/sh\nexec chromium --headless --disable-gpu --disable-quic --disable-background-networking "+
			"--disable-component-update \"$@\"\n")
	Must(t, os.Chmod(path, 0o700))
	return path
}

// withPerson serves an application whose pages also run a script that stands in for a person.
func withPerson(t *testing.T, app *App, script *string) string {
	target, _ := url.Parse(app.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode == http.StatusOK && strings.HasSuffix(r.Request.URL.Path, "/") {
			r.Body = io.NopCloser(io.MultiReader(r.Body, strings.NewReader("<script>"+*script+"</script>")))
			r.Header.Del("Content-Length")
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Accept-Encoding")
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestLearningTransmission(t *testing.T) {
	t.Parallel()
	app, home := NewTransmission(t), t.TempDir()
	// The person's clicks end in these calls of the application's own script.
	magnet := "magnet:?xt=urn:btih:" + strings.Repeat("a1", 20)
	script := `setTimeout(() => transmission.remote.addTorrentByUrl("` + magnet + `", {paused: true}), 500)`
	address := withPerson(t, app, &script)
	learn := func(awaited string, end func(*process), args ...string) error {
		env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		p := start(t, home, env, append([]string{"learn", "--browser-path", headlessIn(t, home)}, args...)...)
		Eventually(t, awaited, func() bool { return strings.Contains(p.log.String(), "learnt "+awaited) })
		end(p)
		return p.Wait()
	}
	enter := func(p *process) { p.Send("") }

	err := learn("session-get", func(p *process) { _ = p.Process.Signal(os.Interrupt) }, address, "--name", "s")
	Contains(t, err, "exit status")
	_, err = os.Stat(filepath.Join(home, "config.yaml"))
	Equal(t, os.IsNotExist(err), true)

	Must(t, learn("torrent-add", enter, address, "--name", "s"))
	manifest := filepath.Join(home, "s.aura.json")
	Lacks(t, ReadText(t, manifest), "a1a1", "torrent-remove")
	WriteText(t, manifest, strings.Replace(ReadText(t, manifest), "Torrent add.", "In my own words.", 1))
	script = `setTimeout(() => transmission.remote.removeTorrents([1]), 500)`
	Must(t, learn("torrent-remove", enter, "s"))
	Contains(t, ReadText(t, manifest), "In my own words.")

	agent, hash := start(t, home, nil, "serve").connect(Modern, Yes), strings.Repeat("b2", 20)
	agent.OK("s_torrent-add", fmt.Sprintf(`{"arguments":{"filename":"magnet:?xt=urn:btih:%s","paused":true}}`, hash))
	agent.Fails("site_error", "s_torrent-add", `{"arguments":{"filename":"/no/such/file"}}`)
	const list = `{"arguments":{"fields":["id","hashString"]}}`
	Contains(t, agent.OK("s_torrent-get", list).Data, `[{"hashString":"`+hash+`","id":2}]`)
	agent.OK("s_torrent-remove", `{"arguments":{"ids":[2]}}`)
	Contains(t, agent.OK("s_torrent-get", list).Data, `"torrents":[]`)
	Equal(t, len(agent.Questions()), 3)
}
