package bridge_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

func TestCloseFinishesRunningCallsAndRefusesNewOnes(t *testing.T) {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	r := Serve(t, bridge.Site{URL: site.URL})
	var closed atomic.Bool
	site.Handle("/it", func(http.ResponseWriter, *http.Request) {
		go func() { r.Close(); closed.Store(true) }()
		Eventually(t, "a refusal", func() bool {
			return r.Call(t.Context(), bridge.Call{Capability: "absent"}).Failure.Code == toolgen.Unreachable
		})
		Equal(t, closed.Load(), false)
	})
	Equal(t, r.Call(t.Context(), bridge.Call{Capability: "write"}).Failure, nil)
	Eventually(t, "Close", closed.Load)
}

func TestWrongOptions(t *testing.T) {
	for want, opts := range map[string]bridge.Options{
		"state, all or search":  {Tools: "some"},
		"at least 1000":         {MaxResultChars: 10},
		"auto, require or off":  {Consent: "ask", Sites: []bridge.Site{{URL: "a.invalid"}}},
		"not a valid glob":      {Sites: []bridge.Site{{URL: "a.invalid", Deny: []string{"["}}}},
		"effect":                {Sites: []bridge.Site{{URL: "a.invalid", Capabilities: []bridge.Fit{{Match: "a", Effect: "safe"}}}}},
		"must be one line":      {Sites: []bridge.Site{{URL: "a.invalid", Token: "a\nb"}}},
		"must be a JSON object": {Sites: []bridge.Site{{URL: "a.invalid", Login: bridge.Login{Arguments: []byte("[]")}}}},
	} {
		_, err := bridge.New(opts)
		Contains(t, err, want)
	}
}

func TestSetSitesKeepsSignIns(t *testing.T) {
	notes := bridge.Site{Name: "n", URL: NewNotebook(t, "cookie").URL}
	r := Serve(t, notes)
	agent := r.Connect()
	agent.OK("n_login", Credentials("ann"))
	agent.AwaitChanges(1)

	Contains(t, r.SetSites([]bridge.Site{notes, notes}), "two sites are named n")
	notes.Allow = []string{"who*"}
	Must(t, r.SetSites([]bridge.Site{notes}))
	agent.AwaitChanges(2)
	Equal(t, agent.Names(), []string{"n_whoami"})
	agent.OK("n_whoami", "{}")
}

func TestSetSitesCopiesWhatItIsGiven(t *testing.T) {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	sites := []bridge.Site{{URL: site.URL, Headers: map[string]string{"X-Team": "a"}, Deny: []string{"write"}}}
	r := Serve(t, sites...)
	sites[0].Headers["X-Team"], sites[0].Deny[0] = "b", "read"
	Must(t, r.SetSites(sites))
	r.Connect().OK("write", "{}")
	Equal(t, site.Hits("")[0].Header.Get("X-Team"), "b")
}

func TestCloseWaitsForTheAuditRecordAndNoneComesAfter(t *testing.T) {
	manifest := WriteText(t, t.TempDir()+"/aura.json", Manifest("", ReadAndWrite...))
	synctest.Test(t, func(t *testing.T) {
		records := 0
		b, err := bridge.New(bridge.Options{Sites: []bridge.Site{{URL: "http://127.0.0.1:0", Manifest: manifest}},
			OnCall: func(bridge.Record) {
				time.Sleep(time.Hour)
				records++
			}})
		Must(t, err)
		go b.Call(t.Context(), bridge.Call{Capability: "absent"})
		synctest.Wait()
		b.Close()
		Equal(t, records, 1)
		Contains(t, b.Call(t.Context(), bridge.Call{Capability: "read"}).Failure, "shutting down")
		Equal(t, records, 1)
	})
}
