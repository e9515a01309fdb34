package account_test

import (
	"fmt"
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

func TestOneToolThatAlwaysRefusesStopsNoOther(t *testing.T) {
	site := NewNotebook(t, "cookie")
	site.Handle("/notes", Respond(401, `"for administrators"`))
	agent := Serve(t, WithLogin(site, Credentials("ann"))).Connect()
	for round := range 3 {
		agent.OK("whoami", "{}")
		for range 3 {
			Contains(t, agent.Fails("signed_out", "write_note", "{}").Error, "may lack the right")
		}
		Equal(t, len(site.Hits("/login")), round+2)
		site.Expire()
	}
}

func TestAWrongPasswordThatGetsA200IsNotHammeredEither(t *testing.T) {
	caps := []Cap{{ID: "login", Route: "POST /login", Strings: "user password"}}
	for i := range 10 {
		caps = append(caps, Cap{ID: fmt.Sprint("read", i), Route: "GET /it"})
	}
	site := NewSite(t, Manifest("", caps...))
	site.Handle("/login", Respond(200, "{}", "Set-Cookie", "visit=1"))
	site.Handle("/it", Respond(401, "{}"))
	r := Serve(t, WithLogin(&Notebook{Site: site}, Credentials("ann")))
	for i := range 20 {
		Equal(t, r.Call(t.Context(), bridge.Call{Capability: fmt.Sprint("read", i%10)}).Failure.Code, "signed_out")
	}
	Equal(t, len(site.Hits("/login")), 3)
}

func TestABusySignInIsNoWrongPassword(t *testing.T) {
	t.Parallel()
	site := NewNotebook(t, "cookie")
	working := site.Handle("/login", Respond(429, "", "Retry-After", "1"))
	agent := Serve(t, WithLogin(site, Credentials("ann"))).Connect()
	Lacks(t, agent.Fails("signed_out", "whoami", "{}").Error, "was refused")
	site.Handle("/login", working)
	Eventually(t, "another try", func() bool { return agent.Call("whoami", "{}").Code == "" })
}
