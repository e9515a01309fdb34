package mcpserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/aura-mcp/aura-mcp/bridge"
	. "github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// withResources gives each capability, by id, a resource of that name at a pattern.
func withResources(manifest string, patterns ...string) string {
	var entries []string
	for _, pattern := range patterns {
		id, pattern, _ := strings.Cut(pattern, " ")
		entries = append(entries, fmt.Sprintf(`%q:{"uriPattern":%q,"operations":{"GET":{"capabilityId":%[1]q}}}`, id, pattern))
	}
	return strings.Replace(manifest, `"resources":{}`, `"resources":{`+strings.Join(entries, ",")+"}", 1)
}

func newForum(t *testing.T) *Site {
	site := NewSite(t, withResources(Manifest("",
		Cap{ID: "posts", Route: "GET /{user}/posts{?page}", Strings: "user page"},
		Cap{ID: "post", Route: "GET /{user}/posts/{n}", Schema: `{"properties":{"user":{},"n":{"type":"integer"}}}`},
		Cap{ID: "drafts", Route: "GET /{user}/posts/drafts", Strings: "user"},
		Cap{ID: "users", Route: "GET /"}, Cap{ID: "admin", Route: "GET /admin"},
		Cap{ID: "file", Route: "GET /files/{+path}", Strings: "path"},
		Cap{ID: "find", Route: "GET /find", Schema: `{"properties":{"q":{}},"required":["q"]}`},
	), "posts /{owner}/posts{?page}", "post /{user}/posts/{post-number}", "drafts /{user}/posts/drafts",
		"users /", "admin /admin", "file /files/{+path}", "find /find"))
	return site
}

func addresses(t *testing.T, agent *Agent) (found []string) {
	t.Helper()
	resources, err := agent.ListResources(t.Context(), mcp.ListResourcesRequest{})
	Must(t, err)
	for _, r := range resources.Resources {
		found = append(found, r.URI)
	}
	templates, err := agent.ListResourceTemplates(t.Context(), mcp.ListResourceTemplatesRequest{})
	Must(t, err)
	for _, r := range templates.ResourceTemplates {
		found = append(found, "template "+r.URITemplate.Raw())
	}
	return found
}

// read returns a resource's contents as JSON, or the error.
func read(t *testing.T, agent *Agent, uri string) string {
	t.Helper()
	result, err := agent.ReadResource(t.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
	if err != nil {
		return err.Error()
	}
	contents, _ := json.Marshal(result.Contents)
	return string(contents)
}

func TestResourcesAreListedAndRead(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		site := newForum(t)
		site.Handle("/é a/posts/7", Respond(200, `{"n": 7.0}`))
		site.Handle("/files/%41/a?.txt", Respond(200, "one\ntwo", "Content-Type", "text/plain"))
		site.Handle("/files/a.png", Respond(200, "\x89PNG\r\n\x1a\n", "Content-Type", "image/png"))
		site.Handle("/ann/posts", Respond(200, "["+strings.Repeat(`"0123456789",`, 5000)+"0]"))
		site.Handle("/find", func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.RawQuery, http.StatusUnauthorized) })
		r := Serve(t, bridge.Site{Name: "f", URL: site.URL, Tools: bridge.ToolsSearch, Deny: []string{"admin", "drafts"}})
		agent := r.ConnectAs("ann", era, nil)
		Equal(t, addresses(t, agent), []string{"aura://f/", "template aura://f/{owner}/posts{?page}",
			"template aura://f/{user}/posts/{post_number}", "template aura://f/files/{+path}", "template aura://f/find{?q}"})

		Equal(t, read(t, agent, "aura://f/%C3%A9%20a/posts/7"),
			`[{"uri":"aura://f/%C3%A9%20a/posts/7","mimeType":"application/json","text":"{\"n\":7.0}"}]`)
		for uri, want := range map[string]string{
			"aura://f/files/%2541/a%3F.txt": `"mimeType":"text/plain","text":"one\ntwo"`,
			"aura://f/files/a.png":          `"mimeType":"image/png","blob":"iVBORw0KGgo="`,
			"aura://f/ann/posts?page=2":     "aura_read",
			"aura://f/find?q=x":             "signed_out",
			"aura://f/find":                 "q is required",
			"aura://f/files/../admin":       "invalid_arguments",
			"aura://f/admin":                "not_allowed",
			"aura://f/ann/posts/drafts":     "not_allowed",
			"aura://f/none":                 "not found",
			"aura://g/":                     "not found",
			"aura:dispatcher":               "not found",
		} {
			Contains(t, read(t, agent, uri), want)
		}
		Equal(t, len(site.Hits("/admin"))+len(site.Hits("/ann/posts/drafts")), 0)
		Equal(t, len(r.Audited()), 9)
		Equal(t, r.Audited()[0].User+" "+r.Audited()[0].Capability, "ann post")
	})
}

func TestFixedArgumentsAreInTheAddress(t *testing.T) {
	site := newForum(t)
	agent := Serve(t, bridge.Site{Name: "f", URL: site.URL, Allow: []string{"post*"},
		Capabilities: []bridge.Fit{{Match: "*", Fixed: json.RawMessage(`{"user":"m e"}`)}}}).Connect()
	Equal(t, addresses(t, agent),
		[]string{"aura://f/m%20e/posts", "template aura://f/m%20e/posts{?page}", "template aura://f/m%20e/posts/{post_number}"})
	read(t, agent, "aura://f/m%20e/posts/1?user=you")
	Equal(t, len(site.Hits("/m e/posts/1")), 1)
	Contains(t, read(t, agent, "aura://f/you/posts/1"), "not found")
}

func TestResourcesFollowTheState(t *testing.T) {
	InEachEra(t, func(t *testing.T, era Era) {
		site := NewNotebook(t, "cookie")
		site.Publish(withResources(site.Manifest(), "whoami /me"))
		r := Serve(t, bridge.Site{Name: "n", URL: site.URL})
		ann, bob := r.ConnectAs("ann", era, nil), r.ConnectAs("bob", era, nil)
		var notices atomic.Int32
		ann.OnNotification(func(n mcp.JSONRPCNotification) {
			if n.Method == mcp.MethodNotificationResourcesListChanged || n.Method == mcp.MethodNotificationSubscriptionsAcknowledged {
				notices.Add(1)
			}
		})
		if era == Modern {
			stop, err := ann.ListenAsync(t.Context(), mcp.SubscriptionFilter{ResourcesListChanged: true}, nil)
			Must(t, err)
			defer stop()
			Eventually(t, "the subscription", func() bool { return notices.CompareAndSwap(1, 0) })
		}
		Equal(t, addresses(t, ann), nil)
		ann.OK("n_login", Credentials("ann"))
		Eventually(t, "list_changed", func() bool { return notices.Load() == 1 })
		Equal(t, addresses(t, ann), []string{"aura://n/me"})
		Equal(t, addresses(t, bob), nil)
		Contains(t, read(t, ann, "aura://n/me"), `"text":"ann"`)
		Contains(t, read(t, bob, "aura://n/me"), "signed_out")
	})
}

func TestCompletion(t *testing.T) {
	site, posts := newForum(t), make([]string, 150)
	for i := range posts {
		posts[i] = fmt.Sprintf(`{"id":%d,"text":%q}`, i+1, strings.Repeat("x", 500))
	}
	site.Handle("/",
		Respond(200, `[{"id":1,"user":"Ann"},{"user":"al","id":2},{"user":"al"},{"user":"a\u001b"},{"user":{}},"amy","bob",null]`))
	site.Handle("/ann/posts", Respond(200, `{"links":[1],"data":{"posts":[`+strings.Join(posts, ",")+"]}}"))
	agent := Serve(t, bridge.Site{Name: "f", URL: site.URL}).Connect()
	complete := func(variable, typed string, known map[string]string) mcp.Completion {
		result, err := agent.Complete(t.Context(), mcp.CompleteRequest{Params: mcp.CompleteParams{
			Ref:      mcp.ResourceReference{Type: "ref/resource", URI: "aura://f/{user}/posts/{post_number}"},
			Argument: mcp.CompleteArgument{Name: variable, Value: typed}, Context: mcp.CompleteContext{Arguments: known},
		}})
		Must(t, err)
		return result.Completion
	}
	ann := map[string]string{"user": "ann"}
	Equal(t, complete("user", "a", nil).Values, []string{"Ann", "al", "amy"})
	Equal(t, complete("post_number", "15", ann).Values, []string{"15", "150"})
	all := complete("post_number", "", ann)
	Equal(t, fmt.Sprint(len(all.Values), all.Total, all.HasMore), "100 150 true")
	Equal(t, len(complete("post_number", "", nil).Values)+len(complete("other", "", ann).Values), 0)
}

func TestAProgramsOwnResourcesStay(t *testing.T) {
	r := Serve(t, bridge.Site{Name: "f", URL: newForum(t).URL, Allow: []string{"users"}})
	r.MCPServer().AddResource(mcp.NewResource("own://a", "a"),
		func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			return []mcp.ResourceContents{mcp.TextResourceContents{URI: "own://a", Text: "mine"}}, nil
		})
	agent := r.Connect()
	Equal(t, addresses(t, agent), []string{"own://a", "aura://f/"})
	Contains(t, read(t, agent, "own://a"), "mine")
}

func TestAResourceThatTheSiteLacksHasItsErasCode(t *testing.T) {
	site := newForum(t)
	site.Handle("/files/gone", Respond(404, ""))
	r := Serve(t, bridge.Site{Name: "f", URL: site.URL})
	for era, want := range map[Era]error{Legacy: mcp.ErrResourceNotFound, Modern: mcp.ErrInvalidParams} {
		request := mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: "aura://f/files/gone"}}
		_, err := r.ConnectAs("", era, nil).ReadResource(t.Context(), request)
		Contains(t, err, want.Error(), "site_error")
	}
}

func TestAListInATemplateRepeatsItsName(t *testing.T) {
	site := NewSite(t, withResources(Manifest("",
		Cap{ID: "find", Route: "GET /find", Schema: `{"properties":{"q":{"type":"string"},"tag":{"type":["array","null"]}}}`},
	), "find /find{?q,tag}"))
	agent := Serve(t, bridge.Site{Name: "f", URL: site.URL}).Connect()
	Equal(t, addresses(t, agent), []string{"aura://f/find", "template aura://f/find{?q,tag*}"})
	read(t, agent, "aura://f/find?tag=a%2Cb&tag=c")
	Equal(t, site.Last("/find").URI, "/find?tag=a%2Cb&tag=c")
}
