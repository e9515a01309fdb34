package testkit

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// AppUser and AppPassword are the administrator of each Gitea and Django that a test starts.
const (
	AppUser     = "ann"
	AppPassword = "a-long-pass-phrase-42"
)

//go:embed django/*.py
var djangoProject embed.FS

// App is a real web application on loopback, which runs until the test ends.
type App struct {
	URL string
	// Token is an API token with every right.
	Token string
	// Dir is its working folder.
	Dir string

	t          testing.TB
	host, port string
}

// Gitea is an App that can also act as an OAuth issuer.
type Gitea struct{ *App }

// NewGitea starts a Gitea with one user and no repositories. Its sign-in form is at /user/login.
func NewGitea(t testing.TB) Gitea {
	t.Helper()
	app := newApp(t, "gitea")
	app.write("app.ini", fmt.Appendf(nil, `WORK_PATH = %s
[server]
HTTP_ADDR = %s
HTTP_PORT = %s
ROOT_URL = %s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[oauth2]
JWT_SIGNING_ALGORITHM = ES256
[cron.update_checker]
ENABLED = false
`, app.Dir, app.host, app.port, app.URL))
	gitea := "gitea --config ./app.ini --work-path " + app.Dir + " "
	app.run(gitea + "migrate")
	created := app.run(gitea + "admin user create --admin --email ann@example.com --must-change-password=false --access-token " +
		"--access-token-scopes all --username " + AppUser + " --password " + AppPassword)
	_, token, _ := strings.Cut(created, "Access token was successfully created... ")
	app.Token, _, _ = strings.Cut(token, "\n")
	app.start(gitea + "web")
	return Gitea{app}
}

// RegisterClient registers an OAuth application. The issuer is g.URL.
// A client that is not confidential uses PKCE, and may return to any port of a loopback address.
func (g Gitea) RegisterClient(confidential bool, redirectURIs ...string) (id, secret string) {
	g.t.Helper()
	body, _ := json.Marshal(map[string]any{"name": "aura-mcp", "confidential_client": confidential, "redirect_uris": redirectURIs})
	reply := Fetch(g.t, http.MethodPost, g.URL+"/api/v1/user/applications/oauth2", string(body), "Authorization", "Bearer "+g.Token)
	var client struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	if json.Unmarshal([]byte(reply.Body), &client) != nil || client.ID == "" {
		g.t.Fatalf("Gitea answered %d: %s", reply.Status, reply.Body)
	}
	return client.ID, client.Secret
}

// NewJupyter starts a Jupyter Server on the files in Dir. Its form at /login takes Token as the password.
func NewJupyter(t testing.TB) *App {
	t.Helper()
	app := newApp(t, "jupyter-server")
	app.Token = "jupyter-token-0123456789"
	app.start(fmt.Sprintf("jupyter-server --ip=%s --port=%s --IdentityProvider.token=%s", app.host, app.port, app.Token))
	return app
}

// NewMailpit starts a Mailpit whose pages, API and document are all behind Basic.
func NewMailpit(t testing.TB) *App {
	t.Helper()
	app := newApp(t, "mailpit")
	app.write("users", []byte(AppUser+":"+AppPassword+"\n"))
	app.start("mailpit --listen " + net.JoinHostPort(app.host, app.port) + " --smtp " + FreeAddress(t) +
		" --database db --ui-auth-file users --disable-version-check --smtp-disable-rdns")
	return app
}

// NewDokuWiki starts a copy of Debian's DokuWiki, which only AppUser may read. Its one page, start, is an hour old.
func NewDokuWiki(t testing.TB) *App {
	t.Helper()
	app := newApp(t, "php")
	if _, err := os.Stat("/usr/share/dokuwiki"); err != nil {
		Need(t, "dokuwiki")
	}
	app.write("setup.sh", fmt.Appendf(nil, `set -e
for part in doku.php index.php VERSION inc lib vendor; do cp -rL /usr/share/dokuwiki/$part . 2>/dev/null || true; done
rm -f inc/preload.php # it points to Debian's own folders
mkdir conf
cp /etc/dokuwiki/*.conf /etc/dokuwiki/dokuwiki.php /etc/dokuwiki/license.php /etc/dokuwiki/plugins*.php conf || true
for folder in attic cache index locks log media media_attic media_meta meta pages tmp; do mkdir -p data/$folder; done
echo '<?php $conf["savedir"] = "./data"; $conf["useacl"] = 1; $conf["updatecheck"] = $conf["dnslookups"] = 0;' > conf/local.php
printf '* @ALL 0\n* @user 16\n' > conf/acl.auth.php
echo "%s:$(php -r 'echo md5("%s");'):Ann:ann@example.com:user" > conf/users.auth.php
echo Welcome > data/pages/start.txt
touch -d '1 hour ago' data/pages/start.txt`, AppUser, AppPassword))
	app.run("sh setup.sh")
	app.start("php -S " + net.JoinHostPort(app.host, app.port))
	return app
}

// NewTransmission starts a Transmission that needs no sign-in, and reaches no other machine.
func NewTransmission(t testing.TB) *App {
	t.Helper()
	app := newApp(t, "transmission-daemon")
	_, peers, _ := net.SplitHostPort(FreeAddress(t))
	app.start("transmission-daemon --foreground --no-auth --no-dht --no-lpd --no-utp --no-portmap --bind-address-ipv4 127.0.0.1" +
		" --bind-address-ipv6 ::1 --rpc-bind-address " + app.host + " --port " + app.port + " --peerport " + peers + " --config-dir " +
		app.Dir)
	return app
}

// NewDjango starts the project in the folder django: the admin site at /admin/, and Django REST
// framework at /api/groups/, two to a page, with its document at /openapi. The token's scheme is "Token".
func NewDjango(t testing.TB) *App {
	t.Helper()
	return newDjango(t, "urls", "rest_framework")
}

// NewGraphene starts the same project with only /graphql, by Graphene. Its mutation login sets a cookie.
func NewGraphene(t testing.TB) *App {
	t.Helper()
	return newDjango(t, "graph_urls", "graphene_django")
}

func newDjango(t testing.TB, urls, library string) *App {
	t.Helper()
	app := newApp(t, "django-admin")
	files, _ := fs.Glob(djangoProject, "django/*")
	for _, name := range files {
		data, _ := djangoProject.ReadFile(name)
		app.write(filepath.Base(name), bytes.Replace(data, []byte(`URLCONF = "urls"`), []byte(`URLCONF = "`+urls+`"`), 1))
	}
	const project = " --settings=settings --pythonpath=."
	if app.command("django-admin shell -c __import__('"+library+"')"+project).Run() != nil {
		Need(t, library)
	}
	app.Token = app.run("django-admin shell -c __import__('setup').run('" + AppUser + "','" + AppPassword + "')" + project)
	app.start("django-admin runserver --noreload " + net.JoinHostPort(app.host, app.port) + project)
	return app
}

func newApp(t testing.TB, program string) *App {
	t.Helper()
	Need(t, program)
	dir, err := os.MkdirTemp("", "aura-mcp-app") //nolint:usetesting // only its owner can enter t.TempDir
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	Must(t, os.Chmod(dir, 0o777))
	address := FreeAddress(t)
	app := &App{URL: "http://" + address, Dir: dir, t: t}
	app.host, app.port, _ = net.SplitHostPort(address)
	return app
}

func (a *App) write(name string, data []byte) {
	path := WriteText(a.t, filepath.Join(a.Dir, name), string(data))
	Must(a.t, os.Chmod(path, 0o666))
}

// command splits line at its spaces.
func (a *App) command(line string) *exec.Cmd {
	words := strings.Fields(line)
	command := exec.CommandContext(a.t.Context(), words[0], words[1:]...)
	command.Dir = a.Dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + a.Dir, "LANG=C.UTF-8"}
	command.SysProcAttr = unprivileged()
	return command
}

func (a *App) run(line string) string {
	a.t.Helper()
	output, err := a.command(line).CombinedOutput()
	if err != nil {
		a.t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (a *App) start(line string) {
	a.t.Helper()
	log, err := os.Create(filepath.Join(a.Dir, ".log"))
	Must(a.t, err)
	server := a.command(line)
	server.Stdout = log
	server.Stderr = log
	Must(a.t, server.Start())
	a.t.Cleanup(func() {
		_ = server.Wait() // the test's context has killed it
		_ = log.Close()
		if a.t.Failed() {
			output := ReadText(a.t, log.Name())
			a.t.Logf("%s:\n%s", line, output[max(0, len(output)-4000):])
		}
	})
	Eventually(a.t, line, func() bool { return Listening(net.JoinHostPort(a.host, a.port)) })
}
