package auth_test

import (
	"encoding/json"
	"errors"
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
		{"/account/enter", Respond(302, "", "Location", "/sorry?login_error=1"), "refused the sign-in"},
		{"/account/", page(200, "<form action=/sorry><input name=user><input type=password name=pass><input name=stay>"), "set no cookie"},
		{"/account/", page(200, "<form action=javascript:go()><input name=user><input type=password name=pass>"), "needs scripts"},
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

func TestUnusualFormsArePostedAsABrowserWould(t *testing.T) {
	const fields = `<input name=user><input type=password name=pass>`
	for name, c := range map[string]struct{ contentType, html, want string }{
		"a sign-up form comes first": {html: `<form action=/join><input name=user>` +
			`<input type=password name=pass autocomplete=new-password></form><form action=/in>` + fields,
			want: "/in user=ann&pass=p%C3%A4ss"},
		"autofill is turned off": {html: `<form action=/in><input name=user><input type=password name=pass autocomplete=new-password>`,
			want: "/in user=ann&pass=p%C3%A4ss"},
		"a second password field": {html: `<form action=/in><input type=password name=decoy hidden><input name=user>` +
			`<input type=password name=pass >`, want: "/in decoy=&user=ann&pass=p%C3%A4ss"},
		"fields for a browser with no scripts": {html: `<form action=/in><noscript><input type=hidden name=js value=no></noscript>` +
			fields,
			want: "/in js=no&user=ann&pass=p%C3%A4ss"},
		"fields outside the form": {html: `<input name=user form=f><form id=f action=/in><input name=q form=other></form>` +
			`<input type=password name=pass form=f>`, want: "/in user=ann&pass=p%C3%A4ss"},
		"an option with no value, and a textarea": {html: `<form action=/in><select name=d><option> Main  office <option>B</select>` +
			"<textarea name=state hidden>\na&amp;b</textarea>" + fields, want: "/in d=Main+office&state=a%26b&user=ann&pass=p%C3%A4ss"},
		"an image for a button": {html: `<form action=/in>` + fields + `<input type=image name=go><button name=cancel></button>`,
			want: "/in user=ann&pass=p%C3%A4ss&go.x=0&go.y=0"},
		"the button has the address": {html: `<form>` + fields + `<button formaction="/in?to=my page"></button><button formaction=/join>`,
			want: "/in?to=my%20page user=ann&pass=p%C3%A4ss"},
		"Latin-1": {contentType: "; charset=latin1", html: "<form action=/in>" + fields + "<button name=do value=\xd6ffnen>",
			want: "/in user=ann&pass=p%E4ss&do=%D6ffnen"},
		"Latin-1 that accepts UTF-8": {html: "<meta charset=latin1><form action=/in accept-charset=UTF-8>" + fields,
			want: "/in user=ann&pass=p%C3%A4ss"},
		"undeclared UTF-8": {html: strings.Repeat(" ", 2000) + "<form action=/in><input type=hidden name=utf8 value=✓>" + fields,
			want: "/in utf8=%E2%9C%93&user=ann&pass=p%C3%A4ss"},
	} {
		t.Run(name, func(t *testing.T) {
			site, config, _ := formSite(t)
			site.Handle("/account/", Respond(200, c.html, "Content-Type", "text/html"+c.contentType))
			site.Handle("/in", page(200, "Welcome", "Set-Cookie", "sid=0"))
			Must(t,
				Serve(t, config).SignIn(t.Context(), "", bridge.Credentials{Arguments: json.RawMessage(`{"user":"ann","pass":"päss"}`)}))
			post := site.Hits("")[1]
			Equal(t, post.URI+" "+post.Body, c.want)
		})
	}
}

func TestAPersonIsAskedForWhatABrowserWouldShow(t *testing.T) {
	site, config, _ := formSite(t)
	site.Handle("/account/", page(200, `<form><input name=trap style="display: none"><input name=bait hidden>`+
		`<input type=username name=user><input name=realm value=main readonly><input type=password name=pass readonly>`))
	asked := Serve(t, config).AskToSignIn(t.Context(), "", bridge.Person{Fill: func(schema json.RawMessage) (json.RawMessage, error) {
		return nil, errors.New(string(schema))
	}})
	Contains(t, asked, `"properties":{"user":{"type":"string"},"pass":{"type":"string","format":"password"}}`)
}

func TestASignInKeepsNoCookieOfTheAccountBefore(t *testing.T) {
	site, config, _ := formSite(t)
	r := Serve(t, config)
	for _, cookie := range []string{"remember_sid=0", "sid=0"} {
		site.Handle("/account/enter", page(200, "Welcome", "Set-Cookie", cookie+"; Path=/"))
		Must(t, r.SignIn(t.Context(), "", bridge.Credentials{Arguments: formArguments}))
	}
	r.Connect().OK("read", "{}")
	Equal(t, site.Last("/it").Header.Get("Cookie"), "guard=g; sid=0")
}

func TestARedirectIsToTheFormOnlyIfItNamesThatPage(t *testing.T) {
	for _, c := range []struct{ form, to, want string }{
		{"/account", "/account/", "signed_out"},
		{"/account/", "/account/;jsessionid=1", "signed_out"},
		{"/account/?next=/home", "/account/?next=/it", "signed_out"},
		{"/it?do=enter", "/it?do=enter&from=1", "signed_out"},
		{"/index.php?do=enter", "/index.php?do=show", ""},
	} {
		site, config, _ := formSite(t)
		config.Login.Form = c.form
		site.Handle("/it", Respond(302, "", "Location", c.to))
		if got := Serve(t, config).Connect().Call("write", "{}").Code; got != c.want {
			t.Errorf("with the form at %s, a redirect to %s gives %q, want %q", c.form, c.to, got, c.want)
		}
	}
}

func TestAFormInATemplateIsUsedIfThereIsNoOther(t *testing.T) {
	site, config, _ := formSite(t)
	site.Handle("/account/", page(200, "<template v-if=ready>"+signInPage+"</template>", "Set-Cookie", "guard=g; Path=/"))
	Must(t, Serve(t, config).SignIn(t.Context(), "", bridge.Credentials{Arguments: formArguments}))
}
