package auth_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func newFerry(t *testing.T) *Site {
	t.Helper()
	site := NewSite(t, "")
	site.PublishSplit(Ferry(t), Revision("a"))
	return site
}

func TestV2BesideV1(t *testing.T) {
	const booking = `{"path":{"ref":"7"},"body":{"seats":2}}`
	ferry := newFerry(t)
	agent := Serve(t, bridge.Site{Name: "f", URL: ferry.URL},
		bridge.Site{Name: "n", URL: NewNotebook(t, "cookie").URL}).ConnectAs("", Modern, Yes)
	Equal(t, agent.Names(), strings.Fields("f_change_booking f_get_timetable f_list_sailings f_login n_browse n_login"))

	ferry.Handle("/bookings/7",
		Respond(401, "{}", aura.StateHeader, StateV2(Revision("a"), `[{"id":"change_booking","availability":"blocked"}]`)))
	Contains(t, agent.Fails("signed_out", "f_change_booking", booking).Error, "no_pass", "calling f_login first")
	Contains(t, agent.Questions()[0], "PATCH")
	agent.AwaitChanges(1)
	Lacks(t, agent.Names(), "f_change_booking")

	ferry.Handle("/bookings/7", nil)
	ferry.Handle("/session", Respond(200, `{"pass":"p4ss","renew":"r3new","name":"Ann"}`,
		"Set-Cookie", "sid=1", aura.StateHeader, StateV2(Revision("a"), "[]")))
	Equal(t, string(agent.OK("f_login", `{"body":{"user":"ann","password":"pw"}}`).Data),
		`{"pass":"`+secret.InReply+`","renew":"`+secret.InReply+`","name":"Ann"}`)
	agent.AwaitChanges(2)
	for _, call := range [][2]string{{"f_change_booking", booking}, {"f_get_timetable", "{}"}, {"f_list_sailings", "{}"}} {
		agent.OK(call[0], call[1])
	}
	var sent []string
	for _, hit := range ferry.Hits("")[2:] {
		sent = append(sent, hit.URI+" "+hit.Header.Get("Authorization")+hit.Header.Get("Cookie"))
	}
	Equal(t, sent, []string{"/bookings/7 Bearer p4ss", "/timetable?api_key=p4ss ", "/sailings "})
}

func TestV2HasNoRedirectsOrRetries(t *testing.T) {
	for _, status := range []int{302, 503} {
		ferry := newFerry(t)
		ferry.Handle("/sailings", Respond(status, "", "Location", "/moved"))
		Serve(t, bridge.Site{URL: ferry.URL}).Connect().Fails("site_error", "list_sailings", "{}")
		Equal(t, len(ferry.Hits("")), 1)
	}
}

func TestV2OnAnotherOriginNeedsAPIOrigins(t *testing.T) {
	target := NewSite(t, "")
	config := bridge.Site{URL: NewSite(t, strings.ReplaceAll(Ferry(t), FerryOrigin, target.URL)).URL}
	agent := Serve(t, config).Connect()
	Equal(t, agent.Names(), []string{})
	Contains(t, agent.OK("aura_describe", "{}").Data, `"health":"it calls `+target.URL, "api_origins")

	config.APIOrigins = []string{target.URL}
	Serve(t, config).Connect().OK("list_sailings", "{}")
	Equal(t, len(target.Hits("")), 1)
}

func TestV2ASecondActionWithTheSameIDLeavesTheFirstWorking(t *testing.T) {
	site := NewSite(t, "")
	site.Publish(fmt.Sprintf(`{"protocol":"AURA","version":"2.0","profile":"2.0.0-alpha.3","revision":"r","target":{"url":%q},`+
		`"actions":[%s,%[2]s]}`,
		site.URL, `{"id":"look","entrypoint":{"method":"GET","url":"`+site.URL+`/it"}}`))
	Serve(t, bridge.Site{URL: site.URL}).Connect().OK("look", "{}")
}

func TestV2AKeyForSomeoneElseReplacesNoToken(t *testing.T) {
	site := NewSite(t, "")
	action := func(id string) string {
		return `{"id":"` + id + `","entrypoint":{"method":"POST","url":"` +
			site.URL + "/" + id + `"},"auth":{"kind":"bearer","input":"/t"},` +
			`"bindings":[{"input":"/t","in":"header","name":"Authorization"}],"outputs":[{"pointer":"/key","visibility":"credential"}]}`
	}
	site.Publish(`{"protocol":"AURA","version":"2.0","profile":"2.0.0-alpha.3","revision":"r","actions":[` +
		action("make_key") + "," + action("refresh") + "]}")
	site.Handle("/make_key", Respond(200, `{"key":"for-someone-else"}`))
	site.Handle("/refresh", Respond(200, `{"key":"the-next-token"}`))
	configured, given := Serve(t, bridge.Site{URL: site.URL, Token: "own"}), Serve(t, bridge.Site{URL: site.URL})
	Must(t, given.SignIn(t.Context(), "", bridge.Credentials{Token: "own"}))
	var sent []string
	for _, agent := range []*Agent{configured.Connect(), given.Connect()} {
		for _, tool := range []string{"make_key", "refresh", "make_key"} {
			Lacks(t, agent.OK(tool, "{}").Text, "someone", "next")
		}
	}
	for _, hit := range site.Hits("") {
		sent = append(sent, hit.Header.Get("Authorization"))
	}
	Equal(t, sent, slices.Repeat([]string{"own", "own", "the-next-token"}, 2))
}
