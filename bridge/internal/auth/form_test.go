package auth_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const signInPage = `<!doctype html><form action=/find><input name=q></form>
<form action=/join method=post><input type=password name=one><input type=password name=two></form>
<FORM method=post action="enter?next=/"><input type=hidden name=guard value="a&amp;b"><input name=user placeholder="Your name">
<input type=password name=pass><input type=checkbox name=stay><input name=off disabled>
<select name=realm><option value=x><option value=y selected></select>
<button name=do value=in>In</button><button name=do value=out></button></form>`

func page(status int, body string, headers ...string) http.HandlerFunc {
	return Respond(status, body, append(headers, "Content-Type", "text/html")...)
}

// formSite signs people in at /account/, and answers 403 to anyone else.
func formSite(t *testing.T) (site *Site, config bridge.Site, lapse func()) {
	site = NewSite(t, Manifest("", ReadAndWrite...))
	var sid atomic.Int32
	known := func(r *http.Request) bool {
		return strings.Contains(r.Header.Get("Cookie"), fmt.Sprint("sid=", sid.Load()))
	}
	site.Handle("/account/", func(w http.ResponseWriter, r *http.Request) {
		if known(r) {
			http.Redirect(w, r, "/", http.StatusFound)
			return
		}
		page(200, signInPage, "Set-Cookie", "guard=g; Path=/")(w, r)
	})
	site.Handle("/account/enter", func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("pass") != Password || r.Header.Get("Cookie") != "guard=g" {
			page(200, signInPage)(w, r)
			return
		}
		Respond(302, "", "Location", "/missing", "Set-Cookie", fmt.Sprint("sid=", sid.Add(1), "; Path=/"))(w, r)
	})
	site.Handle("/missing", page(404, "<form action=/change><input type=password name=new></form>"))
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) {
		if !known(r) {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	return site, bridge.Site{URL: site.URL, SignedOut: []int{403}, Login: bridge.Login{Form: "/account/"}}, func() { sid.Add(1) }
}

var formArguments = json.RawMessage(`{"user":"ann","pass":` + Quote(Password) + `,"stay":true}`)

func TestAFormIsPostedAsABrowserWould(t *testing.T) {
	site, config, lapse := formSite(t)
	config.Login.Arguments = formArguments
	agent := Serve(t, config).Connect()
	agent.OK("read", "{}")
	post := site.Hits("/account/enter")[0]
	Equal(t, post.Body, "guard=a%26b&user=ann&pass="+url.QueryEscape(Password)+"&stay=on&realm=y&do=in")
	Equal(t, []string{post.URI, post.Header.Get("Origin"), post.Header.Get("Referer")},
		[]string{"/account/enter?next=/", site.URL, site.URL + "/account/"})

	lapse()
	Together(10, func(int) { agent.OK("write", "{}") })
	Equal(t, len(site.Hits("/account/enter")), 2)
}

func TestAPersonFillsInTheVisibleFieldsAndAWrongPasswordLosesNothing(t *testing.T) {
	_, config, _ := formSite(t)
	r := Serve(t, config)
	signIn := func(answers string) error {
		return r.AskToSignIn(t.Context(), "", bridge.Person{Fill: func(schema json.RawMessage) (json.RawMessage, error) {
			Contains(t, schema, `{"user":{"type":"string","description":"Your name"},"pass":{"type":"string","format":"password"}}`)
			return json.RawMessage(answers), nil
		}})
	}
	Must(t, signIn(string(formArguments)))
	Contains(t, signIn(`{"user":"ann","pass":"wrong"}`), "refused the sign-in")
	Contains(t, signIn(`{"usr":"ann"}`), `no field "usr"; its fields are user, pass`)
	r.Connect().OK("read", "{}")
}

func TestFormsThatSignNoOneIn(t *testing.T) {
	elsewhere := NewSite(t, "")
	for _, c := range []struct {
		path string
		page http.HandlerFunc
		want string
	}{
		{"/account/", page(200, "<script>app()</script>"), "no password form"},
		{"/account/", page(503, ""), "Try again later"},
		{"/account/", page(200, "<form action="+elsewhere.URL+"><input name=user><input type=password name=pass>"), "nothing was sent"},
		{"/account/", Respond(302, "", "Location", elsewhere.URL), "--browser"},
		{"/account/enter", Respond(307, "", "Location", elsewhere.URL), "307"},
		{"/account/enter", Respond(302, "", "Location", "/account/"), "refused the sign-in"},
		{"/account/enter", page(422, "No."), "refused the sign-in"},
		{"/account/enter", page(429, signInPage), "429"},
		{"/account/enter", page(200, "<form><input name=c autocomplete=one-time-code></form>"), "second factor"},
	} {
		site, config, _ := formSite(t)
		site.Handle(c.path, c.page)
		config.APIOrigins = []string{elsewhere.URL}
		r := Serve(t, config)
		Contains(t, r.SignIn(t.Context(), "", bridge.Credentials{Arguments: formArguments}), c.want)
		info, err := r.Inspect(t.Context(), "")
		Must(t, err)
		Equal(t, info.SignedIn, false)
	}
	Equal(t, len(elsewhere.Hits("")), 0)
}

func TestACallThatIsSentToTheFormIsSignedOut(t *testing.T) {
	site, config, _ := formSite(t)
	site.Handle("/it", Respond(302, "", "Location", "/account/?next=/it"))
	agent := Serve(t, config).Connect()
	agent.Fails("signed_out", "read", "{}")
	agent.Fails("signed_out", "write", "{}")
}
