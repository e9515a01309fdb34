package call_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestWhatEachReplyMeans(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply       http.HandlerFunc
		read, write string // the codes
		reads       int    // how often a read is sent
	}{
		"404":                  {Respond(404, "{}"), "site_error", "site_error", 1},
		"500":                  {Respond(500, "{}"), "site_error", "site_error", 1},
		"503":                  {Respond(503, "{}"), "site_error", "site_error", 3},
		"429":                  {Respond(429, "slow down"), "rate_limited", "rate_limited", 3},
		"a dropped connection": {Drop, "unreachable", "outcome_unknown", 3},
		"a body cut short":     {Respond(200, "{", "Content-Length", "10"), "unreachable", "outcome_unknown", 3},
		"a stall":              {Stall, "unreachable", "outcome_unknown", 1},
		"too much":             {Respond(200, "", "Content-Length", "99999999"), "too_large", "too_large", 1},
		"401":                  {Respond(401, "{}"), "signed_out", "signed_out", 1},
		"403":                  {Respond(403, "{}"), "site_error", "site_error", 1},
		"403 for a visitor":    {Respond(403, "{}", aura.StateHeader, State(`{"isAuthenticated":false}`)), "signed_out", "signed_out", 1},
		"to the sign-in page":  {Respond(302, "", "Location", "/accounts/login/?next=/it"), "signed_out", "signed_out", 1},
		"see other":            {Respond(303, "", "Location", "/done"), "", "", 1},
		"to another origin":    {Respond(307, "", "Location", "http://other.invalid/"), "not_allowed", "not_allowed", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := NewSite(t, Manifest("", ReadAndWrite...))
			site.Handle("/it", c.reply)
			agent := Serve(t, bridge.Site{URL: site.URL, Timeout: 2 * time.Second}).Connect()
			agent.Fails(c.write, "write", "{}")
			Equal(t, len(site.Hits("/it")), 1)
			agent.Fails(c.read, "read", "{}")
			Equal(t, len(site.Hits("/it")), 1+c.reads)
		})
	}
}

func TestARetryKeepsItsRequestIDAndIsAuditedOnce(t *testing.T) {
	site := NewSite(t, Manifest("", ReadAndWrite...))
	site.Handle("/it", func(w http.ResponseWriter, _ *http.Request) {
		site.Handle("/it", nil)
		w.WriteHeader(http.StatusBadGateway)
	})
	r := Serve(t, bridge.Site{Name: "s", URL: site.URL})
	agent := r.ConnectAs("ann", Legacy, nil)
	agent.OK("s_read", `{"q":"private words"}`)
	agent.Fails("invalid_arguments", "s_write", `{"txet":""}`)
	Contains(t, agent.Fails("not_allowed", "s_reads", "{}").Error, "Did you mean s_read?")

	var lines []string
	for _, record := range r.Audited() {
		lines = append(lines, fmt.Sprint(record.User, " ", record.Site, " ", record.Capability, " ", record.Status, " ", record.Outcome))
	}
	Equal(t, lines, []string{"ann s read 200 ok", "ann s write 0 invalid_arguments", "ann s s_reads 0 not_allowed"})
	Equal(t, len(site.Hits("")), 2)
	for _, hit := range site.Hits("") {
		Equal(t, hit.Header.Get("X-Request-Id"), r.Audited()[0].RequestID)
	}
	Lacks(t, &r.Log, "private words")
}

func TestAWriteToASiteThatIsDownWasNotSent(t *testing.T) {
	site, agent := SiteWith(t, ReadAndWrite...)
	agent.Names()
	site.Close()
	Eventually(t, "the idle connection to go", func() bool { return strings.Contains(agent.Call("write", "{}").Error, "Nothing was sent") })
	agent.Fails("unreachable", "write", "{}")
}

func TestRateLimits(t *testing.T) {
	declared := NewSite(t, Manifest(`{"rateLimit":{"limit":2,"window":"hour"}}`, ReadAndWrite...))
	r := Serve(t, bridge.Site{URL: declared.URL, RateLimit: aura.RateLimit{Limit: 3, Window: time.Hour}})
	ann, bob := r.ConnectAs("ann", Legacy, nil), r.ConnectAs("bob", Legacy, nil)
	ann.OK("read", "{}")
	ann.OK("write", "{}")
	Contains(t, ann.Fails("rate_limited", "read", "{}").Error, "its limit of 2 calls", "Try again in 60 minutes")
	bob.OK("read", "{}")
	Contains(t, bob.Fails("rate_limited", "read", "{}").Error, "rate_limit of 3 calls")
	Equal(t, len(declared.Hits("")), 3)
}

func TestRetryAfterIsObeyed(t *testing.T) {
	site, agent := SiteWith(t, ReadAndWrite...)
	site.Handle("/it", Respond(429, "", "Retry-After", "90"))
	Contains(t, agent.Fails("rate_limited", "read", "{}").Error, "90 s")
	Contains(t, agent.Fails("rate_limited", "write", "{}").Error, "Nothing was sent")
	Equal(t, len(site.Hits("")), 1)
}

func TestCallsRunSideBySideUpToTheLimit(t *testing.T) {
	site, release := NewSite(t, Manifest("", ReadAndWrite...)), make(chan struct{})
	site.Handle("/it", func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			<-release
		}
	})
	r := Serve(t, bridge.Site{URL: site.URL})
	ann, bob := r.ConnectAs("ann", Legacy, nil), r.ConnectAs("bob", Legacy, nil)
	Together(65, func(i int) {
		if i < 64 {
			ann.OK("write", "{}")
			return
		}
		defer close(release)
		Eventually(t, "all the calls", func() bool { return len(site.Hits("")) == 64 })
		Contains(t, ann.Fails("rate_limited", "read", "{}").Error, "limit of 64 calls in flight")
		bob.OK("read", "{}")
	})
	ann.OK("read", "{}")
}

func TestNoRequestLeavesTheAllowedOrigins(t *testing.T) {
	api, stranger := NewSite(t, ""), NewSite(t, "")
	site := NewSite(t,
		Manifest("", Cap{ID: "fetch", Route: "GET {+url}", Strings: "url"}, Cap{ID: "leak", Route: "GET " + stranger.URL + "/it"}))
	site.Handle("/cookie", Respond(200, "", "Set-Cookie", "sid=1"))
	agent := Serve(t,
		bridge.Site{URL: site.URL, APIOrigins: []string{api.URL}, Token: "the-token", Headers: map[string]string{"X-Key": "k"}}).Connect()
	Equal(t, agent.Names(), []string{"fetch"})
	agent.OK("fetch", `{"url":"/cookie"}`)
	agent.OK("fetch", `{"url":"`+api.URL+`/it"}`)
	Contains(t, agent.Fails("not_allowed", "fetch", `{"url":"`+stranger.URL+`/it"}`).Error, "api_origins")
	agent.Fails("not_allowed", "leak", "{}")

	header := api.Hits("")[0].Header
	Equal(t, []string{header.Get("Authorization"), header.Get("X-Key"), header.Get("Cookie")}, []string{"Bearer the-token", "k", ""})
	Equal(t, site.Hits(aura.WellKnownPath)[0].Header.Get("Authorization"), "")
	Equal(t, len(stranger.Hits("")), 0)
}

func TestOnlyAReadThatIsRetriedSharesAConnectionWithReads(t *testing.T) {
	site, agent := SiteWith(t, append([]Cap{{ID: "find", Route: "POST /it", More: `"effect":"read"`}}, ReadAndWrite...)...)
	site.Handle("/it", func(w http.ResponseWriter, r *http.Request) { Respond(200, Quote(r.RemoteAddr))(w, r) })
	from := func(tool string) string { return string(agent.OK(tool, "{}").Data) }
	read, write := from("read"), from("write")
	Equal(t, []string{from("read"), from("find")}, []string{read, write})
	Lacks(t, write, read)
}
