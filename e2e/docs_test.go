//go:build unix

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/demo"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// notRun gives the reason for each command that TestTheManualsCommands leaves out, by how "PAGE: COMMAND" starts.
// The hosts' own commands, which are in a table, need a model; TestRealHosts runs those.
var notRun = map[string]string{
	`.*: (go test|\.ci/run)`:                       "it would run this test again",
	`README.md: go install`:                        "TestMain builds that package",
	`connecting.md: aura-mcp \w+ (\S+5000|notes) `: "it needs PostGraphile; see TestGrapheneByOneCommand",
	`browsing.md: `:                                "it needs a site with a form; see TestDokuWikiByItsPages",
	`.*: aura-mcp learn `:                          "it needs a browser; see TestLearningTransmission",
	`hosting.md: `:                                 "its servers do not exit; TestTheHostingGuide runs steps 1 to 3",
	`signing-in.md: aura-mcp login admin$`:         "it needs a form; see TestDjangosAdminForm",
	`signing-in.md: aura-mcp login SITE --basic`:   "it needs a site that takes Basic; see TestEachOutcomeOfASignInAtGitea",
	`signing-in.md: aura-mcp login git$`:           "it needs a person to agree; see TestGiteaAsTheOAuthServerAndTheAPI",
	`signing-in.md: aura-mcp login wiki --browser`: "it needs a browser; see TestLoginWithABrowser",
}

// snippet is a fenced block of a page or, with the language "inline", a command with arguments in its running text.
type snippet struct{ page, language, text string }

func snippets(t *testing.T) (all []snippet) {
	pages, _ := filepath.Glob("../docs/*.md")
	pattern := regexp.MustCompile("(?s)```(\\w*)\n(.*?)```|`(aura-mcp \\w+ [^`]+)`")
	for _, page := range append(pages, "../README.md") {
		for _, m := range pattern.FindAllStringSubmatch(ReadText(t, page), -1) {
			if m[3] != "" {
				m[1], m[2] = "inline", m[3]
			}
			all = append(all, snippet{filepath.Base(page), m[1], m[2]})
		}
	}
	return all
}

// first returns the text of a page's first block in a language.
func first(t *testing.T, page, language string) string {
	for _, s := range snippets(t) {
		if s.page == page && s.language == language {
			return s.text
		}
	}
	t.Fatalf("%s has no %s block", page, language)
	return ""
}

// commands returns each command that is to be run. In a console block, the lines after the first are its output.
func (s snippet) commands() (commands []string) {
	var all []string
	switch s.language {
	case "console":
		all = strings.Split("\n"+strings.TrimSpace(s.text), "\n$ ")[1:]
	case "sh", "inline":
		all = strings.Split(strings.TrimSpace(s.text), "\n")
	}
next:
	for _, command := range all {
		for start := range notRun {
			if regexp.MustCompile("^" + start).MatchString(s.page + ": " + command) {
				continue next
			}
		}
		commands = append(commands, command)
	}
	return commands
}

func TestTheManualsConfigsLoad(t *testing.T) {
	for _, s := range append(snippets(t), snippet{"examples", "yaml", ReadText(t, "../examples/config.yaml")}) {
		if s.language != "yaml" {
			continue
		}
		path := WriteText(t, filepath.Join(t.TempDir(), s.page+".yaml"), s.text)
		for _, name := range config.Variables(path) {
			t.Setenv(name, "a-value-that-is-long-enough-for-a-key")
		}
		if _, err := config.Load(path); err != nil {
			t.Errorf("%v\n%s", err, s.text)
		}
	}
}

// TestTheManualsCommands runs each snippet in a home of its own, with sites on loopback in place of those that it names.
func TestTheManualsCommands(t *testing.T) {
	t.Parallel()
	gitea, blog, files := NewGitea(t), httptest.NewServer(demo.NewSite()), http.NewServeMux()
	notes := httptest.NewServer(files)
	t.Cleanup(blog.Close)
	t.Cleanup(notes.Close)
	local := strings.NewReplacer(
		"http://127.0.0.1:3000", gitea.URL, "https://git.example", gitea.URL,
		"https://blog.example", blog.URL, "blog.example", blog.URL, "docs.example", blog.URL,
		"https://notes.example", notes.URL, "https://app.example", notes.URL, "https://api.example", notes.URL,
		"go run ./cmd/aura-mcp", "aura-mcp", "SITE", "blog", "SOURCE", "openapi.yaml",
	).Replace
	manifest, document := local(first(t, "publishing.md", "json")), ReadText(t, Testdata(t, "openapi/library.yaml"))
	files.Handle("/.well-known/aura.json", Respond(200, manifest))
	files.Handle("/docs/api.yaml", Respond(200, document))
	files.Handle("/api/notes", Respond(200, "[]"))

	const account = "demo@aura.dev\npassword123\n"
	signedIn := t.TempDir()
	run(t, signedIn, gitea.Token, "add", gitea.URL, "--name", "git", "--token")
	run(t, signedIn, "", "call", "git", "createCurrentUserRepo", "name=notes")
	run(t, signedIn, "", "call", "git", "issueCreateIssue", "owner=ann", "repo=notes", "title=Water the plants")
	run(t, signedIn, "", "add", blog.URL, "--name", "blog")

	for _, s := range snippets(t) {
		commands := s.commands()
		if commands == nil {
			continue
		}
		t.Run(s.page, func(t *testing.T) {
			dir := t.TempDir()
			home := filepath.Join(dir, ".aura-mcp")
			if !strings.Contains(s.text, "aura-mcp add") {
				Must(t, os.CopyFS(home, os.DirFS(signedIn)))
			}
			if strings.Contains(s.text, "aura-mcp call blog") {
				run(t, home, account, "login", "blog")
			}
			if s.page == "connecting.md" && s.language == "inline" && strings.HasSuffix(s.text, " git") {
				WriteText(t, filepath.Join(home, "config.yaml"), local(first(t, s.page, "yaml")))
			}
			if strings.Contains(s.text, "{note}") {
				WriteText(t, filepath.Join(dir, ".well-known/aura.json"), strings.Replace(manifest, "{id}", "{note}", 1))
			} else if strings.Contains(s.text, "aura-mcp validate") {
				WriteText(t, filepath.Join(dir, ".well-known/aura.json"), manifest)
			}
			WriteText(t, filepath.Join(dir, "openapi.yaml"), document)
			// With an entry there, install edits the file and does not need the program claude.
			WriteText(t, filepath.Join(dir, ".claude.json"), `{"mcpServers": {"aura": {"command": "aura-mcp", "args": ["serve"]}}}`)

			for _, command := range commands {
				line, shown, _ := strings.Cut(strings.ReplaceAll(local(command), "/home/me", dir), "\n")
				var input string
				if strings.Contains(line, "--token") {
					input, shown = gitea.Token, strings.TrimPrefix(shown, "Token for "+gitea.URL+":\n") // only a terminal is asked
				} else if strings.Contains(line, "aura-mcp login") {
					input = account
				}
				output, err := shell(t, dir, line, input)
				if (err != nil) != strings.Contains(shown, "error:") || s.language == "console" && output != shown {
					t.Errorf("$ %s\n%s\nerror: %v; the page shows:\n%s", line, output, err, shown)
				}
			}
		})
	}
}

// shell runs a line in dir, which is also the user's home. A closed proxy stops any request that would leave loopback.
func shell(t *testing.T, dir, line, input string) (string, error) {
	const closed = "_PROXY=http://127.0.0.1:0"
	env := []string{"HOME=" + dir, "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "HTTP" + closed, "HTTPS" + closed}
	p := launch(t, env, "sh", "-c", "cd; exec >&2; "+line)
	_, _ = io.WriteString(p.in, input)
	_ = p.in.Close()
	err := p.Wait()
	return strings.TrimSpace(p.log.String()), err
}
