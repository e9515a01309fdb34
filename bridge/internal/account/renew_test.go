package account_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestSigningInByItself(t *testing.T) {
	site := NewNotebook(t, "cookie")
	agent := Serve(t, WithLogin(site, Credentials("ann"))).Connect()
	Equal(t, agent.Names(), MemberTools)
	Equal(t, len(agent.Tools()["login"].InputSchema.Properties), 0)

	site.Expire()
	Together(20, func(int) { Equal(t, string(agent.OK("write_note", `{"text":"x"}`).Data), `"ann"`) })
	Equal(t, len(site.Hits("/login")), 2)

	agent.OK("logout", "{}")
	Contains(t, agent.Fails("signed_out", "whoami", "{}").Error, "on purpose")
	agent.OK("login", "{}")
	agent.OK("whoami", "{}")
	Equal(t, len(site.Hits("/login")), 3)
}

func TestAWrongPasswordIsNotHammered(t *testing.T) {
	site, home := NewNotebook(t, "cookie"), t.TempDir()
	for range 2 { // the next process holds back too
		agent := ServeWith(t,
			bridge.Options{Home: home, Sites: []bridge.Site{WithLogin(site, `{"user":"ann","password":"wrong-password"}`)}}).Connect()
		Together(10, func(int) {
			Contains(t, agent.Fails("signed_out", "whoami", "{}").Error, "configured sign-in was refused")
		})
		agent.Fails("signed_out", "login", "{}")
		agent.OK("browse", "{}")
	}
	Equal(t, len(site.Hits("/login")), 1)
}

func TestARedirectedWriteIsNotRepeated(t *testing.T) {
	site := NewNotebook(t, "cookie")
	site.Handle("/notes", Respond(302, "", "Location", "/login"))
	agent := Serve(t, WithLogin(site, Credentials("ann"))).Connect()
	agent.Names()
	Contains(t, agent.Fails("signed_out", "write_note", "{}").Error, "check that the call had no effect")
	Equal(t, len(site.Hits("/notes")), 1)
}

func TestAnotherSecretIsNoWayToHammerTheConfiguredOne(t *testing.T) {
	site := NewSite(t, Manifest("", Cap{ID: "login", Route: "POST /login", Strings: "password otp"}))
	site.Handle("/login", Respond(401, "{}"))
	agent := Serve(t, WithLogin(&Notebook{Site: site}, `{"password":"wrong-password"}`)).Connect()
	Eventually(t, "the refusal", func() bool { return strings.Contains(agent.OK("aura_describe", "{}").Text, "not be tried again") })
	Contains(t, agent.Fails("signed_out", "login", `{"otp":"123456"}`).Error, "Nothing was sent")
	Contains(t, agent.Fails("signed_out", "login", `{"password":"the user's own"}`).Error, "refused the sign-in")
	Equal(t, len(site.Hits("/login")), 2)
}

func TestClosingLetsTheSignInOfARunningCallFinish(t *testing.T) {
	site, closing := NewNotebook(t, "cookie"), make(chan struct{})
	signIn := site.Handle("/login", nil)
	site.Handle("/login", func(w http.ResponseWriter, r *http.Request) { <-closing; signIn(w, r) })
	r := Serve(t, WithLogin(site, Credentials("ann")))
	Together(3, func(i int) {
		switch i {
		case 0:
			Equal(t, string(r.Call(t.Context(), bridge.Call{Capability: "write_note"}).Data), `"ann"`)
		case 1:
			Eventually(t, "the sign-in", func() bool { return len(site.Hits("/login")) == 1 })
			r.Close()
		case 2:
			Eventually(t, "the closing", func() bool {
				return strings.Contains(r.Call(t.Context(), bridge.Call{Capability: "no_such"}).Failure.Message, "shutting down")
			})
			close(closing)
		}
	})
}
