package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// The job is to find the titles of one author's issues among 250. Run with -v for the figures.
func TestOneAuthorsIssuesOnGiteaTakeOneSmallCall(t *testing.T) {
	t.Parallel()
	const issues, perPage = 250, 50
	gitea := NewGitea(t)
	const bob = `{"username":"bob","email":"bob@example.com","must_change_password":false,"password":"` + AppPassword + `"}`
	create(t, gitea, "/admin/users", bob)
	create(t, gitea, "/user/repos", `{"name":"notes"}`)
	var want []string
	for i := range issues {
		title, author := fmt.Sprint("Something is wrong with part ", i), AppUser
		if i%10 == 0 {
			want, author = append(want, title), "bob"
		}
		issue := `{"title":"` + title + `","body":"It worked last week, and now it does not."}`
		create(t, gitea, "/repos/"+AppUser+"/notes/issues?sudo="+author, issue)
	}
	agent := agentAt(t, gitea, nil)

	type job struct {
		calls, bytes int
		titles       []string
	}
	// read makes one call, and returns how many issues it showed.
	read := func(j *job, page int, more string) int {
		result := agent.OK("aura_read", fmt.Sprintf(`{"tool":"git_issueListIssues",`+
			`"arguments":{"owner":%q,"repo":"notes","limit":%d,"page":%d},%s}`, AppUser, perPage, page, more))
		var shown []struct {
			Title string
			User  *struct{ Login string }
		}
		Must(t, json.Unmarshal(result.Data, &shown))
		for _, issue := range shown {
			if issue.User == nil || issue.User.Login == "bob" {
				j.titles = append(j.titles, issue.Title)
			}
		}
		j.calls, j.bytes = j.calls+1, j.bytes+len(result.Text)
		return len(shown)
	}
	var whole, narrowed job
	for done := 0; done < issues && whole.calls < issues; {
		done += read(&whole, 1+done/perPage, fmt.Sprintf(`"skip":%d`, done%perPage))
	}
	read(&narrowed, 1, `"pages":20,"where":{"user.login":"bob"},"fields":["title"]`)

	t.Logf("page by page: %d calls and %d bytes; with pages, where and fields: %d and %d",
		whole.calls, whole.bytes, narrowed.calls, narrowed.bytes)
	Equal(t, slices.Sorted(slices.Values(whole.titles)), slices.Sorted(slices.Values(want)))
	Equal(t, narrowed.titles, whole.titles)
	Equal(t, narrowed.bytes*20 < whole.bytes, true)
}

// Run with -v for the figures.
func TestTwentyLabelsOnGiteaGoInOneStepAndOneApproval(t *testing.T) {
	t.Parallel()
	gitea := NewGitea(t)
	create(t, gitea, "/user/repos", `{"name":"notes"}`)
	for i := range 21 {
		create(t, gitea, "/repos/"+AppUser+"/notes/labels", fmt.Sprintf(`{"name":"label %02d","color":"#aabbcc"}`, i))
	}
	agent := agentAt(t, gitea, Yes)
	const repository = `"arguments":{"owner":"` + AppUser + `","repo":"notes"}`
	list := func() (labels []json.RawMessage) {
		Must(t, json.Unmarshal(agent.OK("aura_read", `{"tool":"git_issueListLabels","fields":["id"],`+repository+`}`).Data, &labels))
		return labels
	}
	labels := list()
	each, _ := json.Marshal(labels[:20])

	began := time.Now()
	result := agent.OK("aura_call", `{"tool":"git_issueDeleteLabel","each":`+string(each)+`,`+repository+`}`)
	t.Logf("%v, with a result of %d bytes, after this question:\n%s", time.Since(began), len(result.Text), agent.Questions()[0])
	Equal(t, len(agent.Questions()), 1)
	Equal(t, list(), labels[20:])
}

func create(t *testing.T, gitea Gitea, path, body string) {
	if reply := Fetch(t, http.MethodPost, gitea.URL+"/api/v1"+path, body, "Authorization", "Bearer "+gitea.Token); reply.Status != 201 {
		t.Fatalf("%s: %d %s", path, reply.Status, reply.Body)
	}
}

func agentAt(t *testing.T, gitea Gitea, answer Answer) *Agent {
	home := t.TempDir()
	writeConfig(t, home, "sites: {git: {url: %s, manifest: %[1]s/swagger.v1.json, token: %s, tools: search}}", gitea.URL, gitea.Token)
	return start(t, home, nil, "serve").connect(Legacy, answer)
}
