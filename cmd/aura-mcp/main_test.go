package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/aura-mcp/aura-mcp/internal/app/demo"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"aura-mcp": main}) }

// TestCommands runs the scripts in testdata/commands. Each has a home of its own, and these sites:
// $BLOG is the demo, $FERRY speaks 2.0, and $ODD has hostile text and a read that fails.
func TestCommands(t *testing.T) {
	ferry := NewSite(t, "")
	ferry.PublishSplit(Ferry(t), Revision("a"))
	ferry.Handle("/session", Respond(200, `{"pass":"a-ferry-pass"}`))
	odd := NewSite(t, Manifest("", Cap{ID: "gone\x1b[2J", Route: "GET /gone", Description: "\x1b]0;title\a\u009b2J"},
		Cap{ID: "picture", Route: "GET /picture"}))
	odd.Handle("/gone", Respond(404, "\"\u009b2J\""))
	odd.Handle("/picture", Respond(200, "pixels\n", "Content-Type", "image/png"))

	testscript.Run(t, testscript.Params{
		Dir: Testdata(t, "commands"),
		Setup: func(env *testscript.Env) error {
			blog := httptest.NewServer(demo.NewSite())
			env.Defer(blog.Close)
			env.Vars = append(env.Vars, "BLOG="+blog.URL, "FERRY="+ferry.URL, "ODD="+odd.URL, "ROOT="+filepath.Dir(Testdata(t, "")),
				"HOME="+env.WorkDir, "USERPROFILE="+env.WorkDir, "GORACE=atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// cpenv FROM TO copies a file, with its variables expanded.
			"cpenv": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
			},
			// status N ARGS... runs aura-mcp, which must exit with that status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("aura-mcp", args[1:]...); err == nil || !strings.HasSuffix(err.Error(), "exit status "+args[0]) {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
		},
	})
}
