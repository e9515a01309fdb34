package hosted_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestEachRouteFollowsItsOwnUsersStateUnderAPathPrefix(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewUnstartedServer(nil)
	settings := keyed("ann", "bob")
	settings.PublicURL = &url.URL{Scheme: "http", Host: proxy.Listener.Addr().String(), Path: "/team/aura"}
	t.Cleanup(proxy.Close)
	r := host(t, NewNotebook(t, "cookie").URL, settings)
	inside, _ := url.Parse(r.url)
	forward := http.StripPrefix("/team/aura", httputil.NewSingleHostReverseProxy(inside))
	proxy.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Else a reply that starts at once closes the body under the proxy, which then drops the stream.
		_ = http.NewResponseController(w).EnableFullDuplex()
		forward.ServeHTTP(w, r)
	})
	proxy.Start()
	r.url = settings.PublicURL.String()

	var anns, bobs []*Agent
	for _, route := range Routes {
		anns, bobs = append(anns, r.dial("ann", route, nil)), append(bobs, r.dial("bob", route, nil))
	}
	r.signIn("ann")
	for _, ann := range anns {
		ann.AwaitChanges(1)
		Equal(t, len(ann.Names()), len(MemberTools))
	}
	Equal(t, Fetch(t, "DELETE", r.url+"/sessions/n", "", as("ann")...).Status, 204)
	for i, ann := range anns {
		ann.AwaitChanges(2)
		Equal(t, len(bobs[i].Names()), len(VisitorTools))
		Equal(t, bobs[i].Changes(), 0)
	}
}

func TestConcurrentUsersNeverGetOneAnothersReplies(t *testing.T) {
	t.Parallel()
	users := make([]string, 24)
	for i := range users {
		users[i] = fmt.Sprint("user", i)
	}
	r := host(t, NewNotebook(t, "cookie").URL, keyed(users...))
	agents := make([]*Agent, len(users))
	for i, user := range users {
		agents[i] = r.dial(user, Routes[i%len(Routes)], nil)
	}
	Together(len(users), func(i int) { // all of them count request ids from 1
		agents[i].OK("n_login", Credentials(users[i]))
		Together(3, func(int) {
			for range 10 {
				Equal(t, string(agents[i].OK("n_whoami", "{}").Data), Quote(users[i]))
			}
		})
	})
	Equal(t, r.metric(`aura_mcp_calls_total{outcome="ok",site="n"}`), 24*31)
}

func TestASessionIDWorksOnlyForItsUser(t *testing.T) {
	t.Parallel()
	r := host(t, NewNotebook(t, "cookie").URL, keyed("ann", "bob"))
	id, ping := r.initialize("ann"), Message(2, "ping", "{}")
	status := func(method, user, id string) int {
		return Fetch(t, method, r.url+"/mcp/", ping, as(user, "Mcp-Session-Id", id)...).Status
	}
	for _, method := range []string{"POST", "GET", "DELETE"} {
		Equal(t, status(method, "bob", id), 404)
		Equal(t, status(method, "ann", "never-issued"), 404)
	}
	Equal(t, []int{status("POST", "ann", id), status("DELETE", "ann", id), status("POST", "ann", id)}, []int{200, 200, 404})

	stream, events := Open(t, "GET", r.url+"/sse", "", as("ann")...)
	Equal(t, stream.Header.Get("X-Accel-Buffering"), "no")
	Equal(t, stream.Header.Get("Access-Control-Allow-Origin"), "")
	endpoint := r.url + messagePath(events)
	Equal(t, Fetch(t, "POST", endpoint, ping, as("bob")...).Status, 404)
	Equal(t, Fetch(t, "POST", endpoint, ping, as("ann")...).Status, 202)
}

func TestNoOneCancelsAnothersCall(t *testing.T) {
	t.Parallel()
	site := NewNotebook(t, "cookie")
	r := host(t, site.URL, keyed("ann", "bob"))
	site.Handle("/browse", func(w http.ResponseWriter, request *http.Request) {
		const method = "notifications/cancelled"
		for _, params := range []string{`{"requestId":1}`, `{"requestId":1,` + ModernMeta + "}"} {
			cancel := `{"jsonrpc":"2.0","method":"` + method + `","params":` + params + "}"
			Fetch(t, "POST", r.url+"/mcp", cancel, as("bob")...)
			Fetch(t, "POST", r.url+"/mcp", cancel, ModernHeaders(method, "", as("bob")...)...)
			Fetch(t, "POST", r.url+"/mcp", cancel, as("bob", "Mcp-Session-Id", r.initialize("bob"))...)
		}
		Respond(200, `"finished"`)(w, request)
	})
	Contains(t, r.call("ann", "n_browse", "").Body, "finished")
}

func TestConsentOverHTTP(t *testing.T) {
	t.Parallel()
	site := NewNotebook(t, "cookie")
	r := host(t, site.URL, keyed("ann"))
	r.signIn("ann")
	for _, era := range Eras {
		agent := r.dial("ann", Route(era), Yes)
		agent.OK("n_delete_note", `{"id":"1"}`)
		Equal(t, len(agent.Questions()), 1)
	}
	r.dial("ann", SSE, Yes).Fails("consent_needed", "n_delete_note", `{"id":"1"}`)
	Equal(t, len(site.Hits("/note")), 2)
}

func TestSigningInByPUT(t *testing.T) {
	t.Parallel()
	site := NewNotebook(t, "bearer")
	r := host(t, site.URL, keyed("ann"))
	for _, c := range []struct {
		site, body string
		want       int
	}{
		{"other", `{"token":"t"}`, 404}, {"n", `{}`, 400}, {"n", `{"tokn":"t"}`, 400}, {"n", `{"arguments":{"user":"ann"}}`, 400},
		{"n", `{"arguments":{"user":"ann","password":"no"}}`, 422}, {"n", `{"token":"` + site.Issue("ann") + `"}`, 204},
	} {
		Equal(t, Fetch(t, "PUT", r.url+"/sessions/"+c.site, c.body, as("ann")...).Status, c.want)
	}
	Contains(t, r.call("ann", "n_whoami", "").Body, `"data":"ann"`)
}
