package account_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestAnEditOfTheConfigForgetsNoLimitAndNoSecret(t *testing.T) {
	login := Cap{ID: "login", Route: "POST /login", Strings: "user password"}
	for name, c := range map[string]struct {
		policy string
		rate   aura.RateLimit
		reply  http.HandlerFunc
		want   string
	}{
		"the site's rate":   {policy: `{"rateLimit":{"limit":2,"window":"hour"}}`, want: "rate_limited"},
		"the config's rate": {rate: aura.RateLimit{Limit: 2, Window: time.Hour}, want: "rate_limited"},
		"Retry-After":       {reply: Respond(429, "", "Retry-After", "600"), want: "Nothing was sent"},
		"secrets": {reply: Respond(200, Quote(Password+" the-old-token")),
			want: `"` + secret.InReply + " " + secret.InReply + `"`},
	} {
		t.Run(name, func(t *testing.T) {
			site := NewSite(t, Manifest(c.policy, append(ReadAndWrite, login)...))
			site.Handle("/it", c.reply)
			config := bridge.Site{URL: site.URL, RateLimit: c.rate, Token: "the-old-token"}
			r := Serve(t, config)
			agent := r.Connect()
			agent.OK("login", Credentials("ann"))
			agent.Call("write", "{}")
			config.Token = "the-new-token"
			Must(t, r.SetSites([]bridge.Site{config}))
			Contains(t, agent.Call("write", "{}").Text, c.want)
		})
	}
}

func TestAStateProbeKeepsItsCookies(t *testing.T) {
	site, agent := SiteWith(t, append(ReadAndWrite, Cap{ID: "login", Route: "POST /login"})...)
	site.Handle("/login", Respond(200, "{}", "Set-Cookie", "sid=1; Path=/"))
	site.Handle(aura.WellKnownPath, Respond(200, site.Manifest(), "Set-Cookie", "sid=2; Path=/"))
	agent.OK("login", "{}")
	agent.OK("read", "{}")
	Equal(t, site.Hits("/it")[0].Header.Get("Cookie"), "sid=2")
}

func TestACallersOwnDeadlineIsNotTheSitesTimeout(t *testing.T) {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	site.Handle("/it", Stall)
	r := Serve(t, bridge.Site{URL: site.URL})
	r.Connect().Names()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	failure := r.Call(ctx, bridge.Call{Capability: "read"}).Failure
	Contains(t, failure, "deadline")
	Lacks(t, failure, "30s")
}

func TestAnOutageOfTheStoreIsLoggedOnce(t *testing.T) {
	store := NewBrokenStore()
	r := ServeWith(t, bridge.Options{Store: store, Sites: []bridge.Site{{URL: NewSite(t, Manifest("", ReadAndWrite...)).URL}}})
	store.Down.Store(true)
	for range 50 {
		Contains(t, r.Call(t.Context(), bridge.Call{Capability: "read"}).Failure, "store is unavailable")
	}
	store.Down.Store(false)
	Equal(t, r.Call(t.Context(), bridge.Call{Capability: "read"}).Failure, nil)
	Equal(t, strings.Count(r.Log.String(), "the store is down"), 1)
	Contains(t, &r.Log, "can be read again")
}
