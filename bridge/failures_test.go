package bridge_test

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// crossing is a bridge with one option of a site, on its way to one failure. The site has a read and a write, on a server of their own.
type crossing struct {
	t     *testing.T
	home  *Site // has the manifest and the ways to sign in
	api   *Site
	site  bridge.Site
	call  bridge.Call
	store *BrokenStore
	// signIn, if set, runs before anything fails.
	signIn func(*Rig) error
	// asResource reads the resource in place of calling its tool.
	asResource bool
}

func newCrossing(t *testing.T) *crossing {
	api := NewSite(t, "")
	api.Handle("/it/1", Respond(200, `[{"id":1}]`))
	manifest := Manifest("", Cap{ID: "login", Route: "POST /login", Strings: "user password"},
		Cap{ID: "read", Route: "GET " + api.URL + "/it/{id}", Strings: "id"}, Cap{ID: "write",
			Route: "POST " + api.URL + "/it/{id}", Strings: "id"})
	home := NewSite(t, strings.Replace(manifest, `"resources":{}`,
		`"resources":{"it":{"uriPattern":"/it/{id}","description":"It","operations":{"GET":{"capabilityId":"read"}}}}`, 1))
	home.Handle("/login", Respond(200, "{}", "Set-Cookie", "sid="+TicketPrefix+"0123456789"))
	home.Handle("/form",
		Respond(200, "<form action=/login><input name=user><input type=password name=password>", "Content-Type", "text/html"))
	return &crossing{
		t: t, home: home, api: api, store: NewBrokenStore(),
		site: bridge.Site{Name: "s", URL: home.URL, APIOrigins: []string{api.URL}},
		call: bridge.Call{Arguments: json.RawMessage(`{"id":"1"}`)},
	}
}

func (c *crossing) answer(handler http.HandlerFunc) { c.api.Handle("/it/1", handler) }

func (c *crossing) oauth(grant string) *bridge.OAuth {
	return &bridge.OAuth{Issuer: NewOAuthServer(c.t, 3600).URL, ClientID: "aura", ClientSecret: OAuthSecret + "client", Grant: grant}
}

var siteOptions = map[string]func(c *crossing){
	"none":       func(*crossing) {},
	"files":      func(c *crossing) { c.site.Files = c.t.TempDir() },
	"output":     func(c *crossing) { c.call.Output = io.Discard },
	"pages":      func(c *crossing) { c.call.Pages = 3 },
	"fields":     func(c *crossing) { c.site.Capabilities = []bridge.Fit{{Match: "*", Fields: []string{"id"}}} },
	"resources":  func(c *crossing) { c.asResource = true },
	"csrf":       func(c *crossing) { c.site.CSRF = bridge.CSRF{Cookie: "guard", Header: "X-Guard"} },
	"token":      func(c *crossing) { c.site.Token = TicketPrefix + "0123456789" },
	"basic":      func(c *crossing) { c.site.Basic = bridge.Basic{User: "ann", Password: Password} },
	"capability": func(c *crossing) { c.site.Login.Arguments = json.RawMessage(Credentials("ann")) },
	"form": func(c *crossing) {
		c.site.Login = bridge.Login{Form: "/form", Arguments: json.RawMessage(Credentials("ann"))}
	},
	"client credentials": func(c *crossing) { c.site.Login.OAuth = c.oauth("client_credentials") },
	"oauth": func(c *crossing) {
		c.site.Login.OAuth = c.oauth("code")
		c.signIn = func(r *Rig) error {
			return r.AskToSignIn(c.t.Context(), "", bridge.Person{Visit: func(address string) { NewVisitor(c.t).Open(address) }})
		}
	},
	"browser": func(c *crossing) {
		c.signIn = func(r *Rig) error {
			return r.SignInWithCookies(c.t.Context(), "", []*http.Cookie{{Name: "sid", Value: TicketPrefix + "0123456789"}})
		}
	},
}

var failures = map[string]struct {
	// configure runs before the bridge starts, and begin once it has signed in.
	configure, begin func(c *crossing)
	read, write      toolgen.Code
}{
	"none":               {},
	"refused connection": {begin: func(c *crossing) { c.api.GoDown(c.t) }, read: toolgen.Unreachable, write: toolgen.Unreachable},
	"timeout": {
		configure: func(c *crossing) { c.site.Timeout = 2 * time.Second },
		begin:     func(c *crossing) { c.answer(Stall) }, read: toolgen.Unreachable, write: toolgen.OutcomeUnknown,
	},
	"cut reply": {
		begin: func(c *crossing) { c.answer(Respond(200, "[", "Content-Length", "100")) },
		read:  toolgen.Unreachable, write: toolgen.OutcomeUnknown,
	},
	"401": {begin: func(c *crossing) { c.answer(Respond(401, "{}")) }, read: toolgen.SignedOut, write: toolgen.SignedOut},
	"500": {begin: func(c *crossing) { c.answer(Respond(500, "{}")) }, read: toolgen.SiteError, write: toolgen.SiteError},
	"redirect": {
		begin: func(c *crossing) { c.answer(Respond(307, "", "Location", NewSite(c.t, "").URL)) },
		read:  toolgen.NotAllowed, write: toolgen.NotAllowed,
	},
	"store down":    {begin: func(c *crossing) { c.store.Down.Store(true) }, read: toolgen.Unreachable, write: toolgen.Unreachable},
	"tool left out": {configure: func(c *crossing) { c.site.APIOrigins = nil }, read: toolgen.NotAllowed, write: toolgen.NotAllowed},
}

// The rig also fails a test whose log has an internal error or a secret.
func TestEachFailureGivesItsOwnCodeWithEachOptionOfASite(t *testing.T) {
	for failureName, failure := range failures {
		// Most of the time goes to timeouts and to pauses between retries, so these run at once whatever -parallel says.
		optionNames := slices.Collect(maps.Keys(siteOptions))
		Together(len(optionNames), func(i int) {
			t.Run(failureName+" with "+optionNames[i], func(t *testing.T) {
				c := newCrossing(t)
				siteOptions[optionNames[i]](c)
				if failure.configure != nil {
					failure.configure(c)
				}
				r := ServeWith(t, bridge.Options{Sites: []bridge.Site{c.site}, Store: c.store})
				if c.signIn != nil {
					Must(t, c.signIn(r))
				}
				if failure.begin != nil {
					failure.begin(c)
				}
				if c.asResource {
					c.readResource(r, failure.read)
					return
				}
				c.run(r, "read", failure.read)
				c.call.Pages = 0 // which is only for reads
				c.run(r, "write", failure.write)
			})
		})
	}
}

func (c *crossing) run(r *Rig, capability string, want toolgen.Code) {
	c.call.Capability = capability
	result := r.Call(c.t.Context(), c.call)
	if got := cmp.Or(result.Failure, new(toolgen.Failure)).Code; got != want {
		c.t.Errorf("%s: got %s, want the code %q", capability, result.JSON(), want)
	}
	Lacks(c.t, result.JSON(), "internal error", TicketPrefix, OAuthSecret)
	if c.site.Files != "" {
		left, err := os.ReadDir(c.site.Files)
		Must(c.t, err)
		Equal(c.t, len(left), 0)
	}
}

func (c *crossing) readResource(r *Rig, want toolgen.Code) {
	_, err := r.Connect().ReadResource(c.t.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: "aura://s/it/1"}})
	switch {
	case want == "":
		Must(c.t, err)
	case c.site.APIOrigins == nil:
		Contains(c.t, err, "not found")
	default:
		Contains(c.t, err, string(want))
	}
}
