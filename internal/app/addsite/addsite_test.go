package addsite_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/addsite"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/base/form"
	"github.com/aura-mcp/aura-mcp/internal/source"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const (
	password = "the-right-password"
	basic    = "Basic YW5uOnRoZS1yaWdodC1wYXNzd29yZA=="
	readRows = `"/rows":{"get":{"operationId":"rows","responses":{"200":{"content":{"application/json":{}}}}}}`
)

var (
	rows = Respond(200, "[1]")
	page = Respond(200, "<!doctype html><div id=app></div>", "Content-Type", "text/html")
)

// document describes the read rows. more are its other top-level members, each with a comma after it.
func document(more string, paths ...string) http.HandlerFunc {
	return Respond(200, `{"openapi":"3.0.3",`+more+`"paths":{`+strings.Join(append(paths, readRows), ",")+"}}")
}

type routes map[string]http.HandlerFunc

// serve answers any other path with the route "*", or else with 404.
func (r routes) serve(t *testing.T) *Site {
	site := NewSite(t, "")
	site.Otherwise(Respond(404, ""))
	for path, handler := range r {
		if path == "*" {
			site.Otherwise(handler)
		} else {
			site.Handle(path, handler)
		}
	}
	return site
}

// guard lets through a request that has this header, and answers any other with refusal.
func guard(header, value string, refusal, handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(header) == value {
			handler(w, r)
		} else {
			refusal(w, r)
		}
	}
}

// person gives their answers in order, and notes what they were asked.
type person struct {
	answers, asked []string
	agrees         bool
}

func (*person) Found(*source.Found)                   {}
func (*person) Visit(string)                          {}
func (p *person) Offer(context.Context) (bool, error) { return p.agrees, nil }

func (p *person) Ask(_ context.Context, _ *url.URL, _ addsite.Way, fields []form.Field) (json.RawMessage, error) {
	var answers form.Answers
	for _, field := range fields {
		if err := answers.Set(field, p.answers[len(p.asked)]); err != nil {
			return nil, err
		}
		p.asked = append(p.asked, field.Name())
	}
	return answers.JSON(), nil
}

type home struct {
	t   *testing.T
	dir string
}

func newHome(t *testing.T) home { return home{t, t.TempDir()} }

func (h home) configPath() string { return filepath.Join(h.dir, "config.yaml") }

func (h home) load(name string) (*config.Config, error) {
	if _, err := os.Stat(h.configPath()); err != nil {
		return new(config.Config), nil
	}
	return config.LoadSite(h.configPath(), name)
}

func (h home) withBridge(c *config.Config, work func(*bridge.Bridge) error) error {
	b, err := bridge.New(bridge.Options{Sites: c.Sites, Home: h.dir, Logger: slog.New(slog.DiscardHandler)})
	Must(h.t, err)
	defer b.Close()
	return work(b)
}

// add adds a site as s. With answers, it signs in.
func (h home) add(address string, p *person) (addsite.Report, error) {
	request, err := addsite.NewRequest(address, addsite.Flags{Name: "s", Login: p.answers != nil && !p.agrees})
	Must(h.t, err)
	return addsite.Adder{
		Home: h.dir, ConfigPath: h.configPath(), Log: slog.New(slog.DiscardHandler), Person: p, LoadConfig: h.load,
		WithBridge: h.withBridge,
	}.Add(h.t.Context(), request)
}

// works checks that a new bridge reads the rows, and returns the settings that were worked out.
func (h home) works() string {
	h.t.Helper()
	c, err := h.load("s")
	Must(h.t, err)
	Must(h.t, h.withBridge(c, func(b *bridge.Bridge) error {
		Equal(h.t, string(b.Call(h.t.Context(), bridge.Call{Capability: "rows"}).JSON()), `{"status":200,"data":[1]}`)
		return nil
	}))
	Lacks(h.t, ReadText(h.t, h.configPath()), password)
	return strings.Join(config.FindingsOf(c.Sites[0]).Lines(), "; ")
}

func (h home) isEmpty() {
	h.t.Helper()
	left, _ := os.ReadDir(h.dir)
	Equal(h.t, len(left), 0)
}

func TestTheAPIIsFoundWhereItAnswers(t *testing.T) {
	const underV1 = `"servers":[{"url":"/api/v1"}],`
	for _, c := range []struct {
		typed string
		site  routes
		want  string // the site's path, and its settings
	}{
		{"", routes{"/openapi.json": document(""), "/rows": rows}, " "},
		{"", routes{"/openapi.json": document(""), "/api/rows": rows, "*": page}, " api_path: /api"},
		{"", routes{"/openapi.json": document(underV1), "/v1/rows": rows}, " api_path: /v1"},
		{"", routes{"/openapi.json": document(underV1), "/rows": rows}, " api_path: /"},
		{"/x/y/spec.json", routes{"/x/y/spec.json": document(""), "/x/rows": rows}, " api_path: /x"},
		{"", routes{"/openapi.json": document(""), "/v1/rows": rows, "/rows": Respond(307, "", "Location", "/ui/")}, " api_path: /v1"},
		{"/two", routes{"/openapi.json": document(""), "/two/rows": rows, "/rows": Respond(200, "[2]")}, "/two "},
		{"/some/page", routes{"/openapi.json": document(""), "/rows": rows, "*": page}, " "},
		{"/docs", routes{"/docs": Respond(200, `<script>ui({url: '/q7/openapi.json'})</script>`),
			"/q7/openapi.json": document(""), "/rows": rows}, " "},
		{"", routes{"/openapi.json": document(""), "/rows": guard("X-Session-Id", "7", Respond(409, "", "X-Session-Id", "7"), rows)},
			" csrf: {reply_header: X-Session-Id}"},
	} {
		h := newHome(t)
		report, err := h.add(c.site.serve(t).URL+c.typed, new(person))
		Must(t, err)
		Equal(t, report.Seen.Works, "s_rows")
		Equal(t, report.Base.Path+" "+h.works(), c.want)
		Equal(t, report.LeftTypedPath, c.typed == "/some/page" || c.typed == "/docs")
	}
}

func TestAWebPageForDataAddsNothingAndOtherDoubtIsSaid(t *testing.T) {
	h := newHome(t)
	_, err := h.add(routes{"/openapi.json": document(""), "*": page}.serve(t).URL, new(person))
	Contains(t, err, "nothing was added", "s_rows gave a web page")
	h.isEmpty()

	site := routes{"/openapi.json": document(""), "/two/rows": Respond(500, ""), "/rows": rows}.serve(t)
	report, err := h.add(site.URL+"/two", new(person))
	Must(t, err)
	Equal(t, report.Base.Path+": "+report.Seen.Works+report.Seen.Doubt, "/two: s_rows answered 500")
}

func TestOnlyHarmlessRequestsAreSent(t *testing.T) {
	front := Respond(200, `<a href="/logout?next=/login">Out</a><a href="/login/delete">In</a>`, "Content-Type", "text/html")
	site := routes{"/": front, "/rows": Respond(401, ""),
		"/api.json": document("", `"/purge":{"get":{}}`, `"/auth/revoke":{"get":{}}`, `"/jobs":{"post":{}}`)}.serve(t)
	_, err := newHome(t).add(site.URL+"/api.json", new(person))
	Must(t, err)
	var sent []string
	for _, r := range site.Requests() {
		sent = append(sent, r.Method+" "+r.Path)
	}
	Equal(t, sent, []string{"GET /api.json", "GET /.well-known/aura.json", "GET /rows", "GET /"})
}

func signInForm(w http.ResponseWriter, r *http.Request) {
	if r.PostFormValue("name") == "ann" && r.PostFormValue("word") == password {
		Respond(303, "", "Location", "/", "Set-Cookie", "sid=1; Path=/")(w, r)
		return
	}
	Respond(200, `<form method=post><input name=name><input type=password name=word><input type=checkbox name=stay></form>`,
		"Content-Type", "text/html")(w, r)
}

func signInCall(id, path string) string {
	return fmt.Sprintf(`%q:{"post":{"operationId":%q,"requestBody":{"content":{"application/json":{"schema":`+
		`{"required":["email","password"],"properties":{"email":{},"days":{},"password":{}}}}}}}}`, path, id)
}

func givesToken(reply string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), password) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		Respond(200, reply)(w, r)
	}
}

// signIns are sites with each way to sign in, what a person is asked there, and the settings that are worked out.
var signIns = func() map[string]struct {
	site            routes
	asked, settings string
} {
	wantsBasic := Respond(401, "", "WWW-Authenticate", `Basic realm="x"`)
	toForm := Respond(302, "", "Location", "/users/login?next=/rows")
	bearer := guard("Authorization", "Bearer a-token-0123456789", Respond(401, ""), rows)
	return map[string]struct {
		site            routes
		asked, settings string
	}{
		"Basic before everything, and another prefix": {routes{
			"/api/v1/swagger.json": guard("Authorization", basic, wantsBasic, document("")),
			"/api/rows":            guard("Authorization", basic, wantsBasic, rows),
			"*":                    guard("Authorization", basic, wantsBasic, Respond(404, "")),
		}, "user password", "api_path: /api"},
		"Basic that is not named, and a 403": {routes{
			"/openapi.json": document(""), "/rows": guard("Authorization", basic, Respond(403, ""), rows),
		}, "user password", "signed_out: [403]"},
		"login before authenticate": {routes{
			"/openapi.json": document("", signInCall("authenticate", "/a"), signInCall("login", "/b")),
			"/b":            givesToken(`{"data":{"accessToken":"a-token-0123456789"}}`), "/rows": bearer,
		}, "email password", "login: {capability: login, token_pointer: /data/accessToken}"},
		"a sign-in with a generated id": {routes{
			"/openapi.json": document(`"components":{"securitySchemes":{"b":{"type":"http","scheme":"bearer"}}},`,
				signInCall("register_auth_register_post", "/auth/register"), signInCall("issue_auth_token_post", "/auth/token")),
			"/auth/token": givesToken(`{"access_token":"a-token-0123456789"}`), "/rows": bearer,
		}, "email password", "names: short; login: {capability: issue_auth_token_post}"},
		"a form that the front page links to": {routes{
			"/openapi.json": document(""), "/rows": guard("Cookie", "sid=1", Respond(401, ""), rows), "/in.php": signInForm,
			"/": Respond(200, `<a href="in.php?do=login&amp;back=/">Sign in</a>`, "Content-Type", "text/html"),
		}, "name word", "login: {form: '/in.php?do=login'}"},
		"a form before everything": {routes{
			"/openapi.json": guard("Cookie", "sid=1", toForm, document("")), "/rows": guard("Cookie", "sid=1", toForm, rows),
			"/users/login": signInForm, "*": guard("Cookie", "sid=1", toForm, page),
		}, "name word", "login: {form: /users/login}"},
		"a document that is empty for a visitor": {routes{
			"/openapi.json": guard("Authorization", basic, Respond(200, `{"openapi":"3.0.3","paths":{}}`), document("")),
			"/rows":         guard("Authorization", basic, wantsBasic, rows),
		}, "user password", ""},
		"a token in the scheme that is named": {routes{
			"/openapi.json": document(""),
			"/rows":         guard("Authorization", "Key "+password, Respond(401, "", "WWW-Authenticate", "Key"), rows),
		}, "token", "send_token: {header: Authorization, prefix: Key}"},
	}
}()

func TestEachWayToSignInIsWorkedOutAndProved(t *testing.T) {
	for name, c := range signIns {
		t.Run(name, func(t *testing.T) {
			site := c.site.serve(t)
			answers := func(secret string) []string { return []string{"ann", secret}[2-len(strings.Fields(c.asked)):] }
			h := newHome(t)
			_, err := h.add(site.URL, &person{answers: answers("a-wrong-password")})
			Contains(t, err, "nothing was added")
			h.isEmpty()

			p := &person{answers: answers(password), agrees: true}
			report, err := h.add(site.URL, p)
			Must(t, err)
			Equal(t, strings.Join(p.asked, " "), c.asked)
			Equal(t, report.Proof, &bridge.Proof{Checked: true})
			Equal(t, h.works(), c.settings)
		})
	}
}

func TestAWrongPasswordIsSentOnce(t *testing.T) {
	for _, name := range []string{"Basic before everything, and another prefix", "Basic that is not named, and a 403"} {
		site := signIns[name].site.serve(t)
		_, err := newHome(t).add(site.URL, &person{answers: []string{"ann", "a-wrong-password"}})
		Contains(t, err, "nothing was added")
		Equal(t, strings.Count(fmt.Sprint(site.Requests()), "Authorization"), 1)
	}
}

func TestNoPasswordGoesToAnotherOrigin(t *testing.T) {
	other := NewSite(t, "")
	wantsBasic := Respond(401, "", "WWW-Authenticate", "Basic")
	elsewhere := Respond(307, "", "Location", other.URL+"/login")
	for _, site := range []routes{
		{"*": guard("Authorization", basic, wantsBasic, elsewhere)},
		{"/openapi.json": document(""), "/rows": elsewhere, "/": elsewhere},
		{"/openapi.json": document("", signInCall("login", "/in")), "/rows": Respond(401, ""), "/in": elsewhere},
		{"/openapi.json": document(""), "/rows": Respond(401, ""),
			"/": Respond(200, `<form method=post action="`+other.URL+`/login"><input type=password name=p></form>`, "Content-Type",
				"text/html")},
	} {
		_, err := newHome(t).add(site.serve(t).URL, &person{answers: []string{"ann", password}})
		Contains(t, err, "nothing was added")
	}
	Equal(t, other.Requests(), nil)
}

func TestAFormWhoseCookieTheAPIDoesNotTakePointsToAToken(t *testing.T) {
	site := routes{
		"/openapi.json": document(`"components":{"securitySchemes":{"b":{"type":"http","scheme":"bearer"}}},`),
		"/rows":         Respond(401, ""), "/login": signInForm, "/": Respond(200, "<a href=/login>In</a>", "Content-Type", "text/html"),
	}.serve(t)
	_, err := newHome(t).add(site.URL, &person{answers: []string{"ann", password}})
	Contains(t, err, "does not take the cookie", "--token")
	report, err := newHome(t).add(site.URL, new(person))
	Must(t, err)
	Equal(t, report.Way, addsite.ByToken)
}

func (p *person) OfferPages(context.Context) bool { return false }
