package site_test

import (
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestWhatACallDoesComesFromTheConfigAndThenFromTheSite(t *testing.T) {
	for _, c := range []struct{ id, method, declared, configured, want string }{
		{"list", "GET", "", "", "read"},
		{"DeleteVolume", "GET", "", "", "consent"},
		{"GET_purgeCache", "GET", "read", "", "consent"},
		{"get_delete_markers", "GET", "", "", "read"},
		{"deleted_items", "GET", "", "", "read"},
		{"DeleteVolume", "GET", "", "read", "read"},
		{"ping", "GET", "write", "", "write"},
		{"ping", "GET", "destructive", "", "consent"},
		{"query", "POST", "read", "", "read"},
		{"query", "POST", "read", "write", "write"},
		{"query", "PUT", "read", "", "write"},
		{"list_payments", "POST", "read", "", "consent"},
		{"clear", "DELETE", "write", "", "consent"},
		{"save", "POST", "destructive", "", "consent"},
		{"save", "POST", "destructive", "write", "write"},
		{"save", "POST", "no such effect", "", "write"},
	} {
		site := NewSite(t, Manifest("", Cap{ID: c.id, Route: c.method + " /it", More: `"effect":` + Quote(c.declared)}))
		config := bridge.Site{URL: site.URL, Capabilities: []bridge.Fit{{Match: c.id, Effect: c.configured}}}
		info, err := Serve(t, config).Inspect(t.Context(), "")
		Must(t, err)
		got := "write"
		if info.Tools[0].NeedsConsent {
			got = "consent"
		} else if *info.Tools[0].Tool.Annotations.ReadOnlyHint {
			got = "read"
		}
		config.ReadOnly = true
		kept := len(Serve(t, config).Connect().Names()) == 1
		if got != c.want || kept != (c.want == "read") {
			t.Errorf("%+v is a %s, and read_only keeps it: %v", c, got, kept)
		}
	}
}

func TestAPostThatOnlyTheManifestCallsAReadIsNeverRetried(t *testing.T) {
	for configured, want := range map[string]int{"": 1, "read": 3} {
		site := NewSite(t, Manifest("", Cap{ID: "query", Route: "POST /it", More: `"effect":"read"`}))
		site.Handle("/it", Respond(503, ""))
		agent := Serve(t, bridge.Site{URL: site.URL, Capabilities: []bridge.Fit{{Match: "query", Effect: configured}}}).Connect()
		agent.Fails("site_error", "aura_read", `{"tool":"query"}`)
		Equal(t, len(site.Hits("/it")), want)
	}
}
