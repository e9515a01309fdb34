package e2e

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// layers lists the packages from the top. One may import only those below it, or its own parts.
// The packages under a name that ends in a slash are one layer, and may import each other.
var layers = []string{
	"cmd/aura-mcp", "internal/app/", "bridge",
	"bridge/internal/mcpserver/", "bridge/internal/pages", "bridge/internal/builtin",
	"bridge/internal/signin", "bridge/internal/call", "bridge/internal/link", "bridge/internal/toollist",
	"bridge/internal/account", "bridge/internal/auth", "bridge/internal/site",
	"internal/source", "internal/openapi", "internal/graphql", "internal/har", "internal/conversion",
	"internal/webpage", "internal/oauth", "internal/htmlpage", "internal/htmlform", "internal/upstream",
	"internal/shape", "toolgen", "session", "aura", "internal/base/",
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer string) bool {
		return layer == pkg || strings.HasSuffix(layer, "/") && strings.HasPrefix(pkg+"/", layer)
	})
}

// productFiles visits each Go file that is built into the program.
func productFiles(t *testing.T, visit func(pkg, name string, file *ast.File)) {
	Must(t, fs.WalkDir(os.DirFS(".."), ".", func(name string, _ fs.DirEntry, err error) error {
		pkg := path.Dir(name)
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") ||
			pkg == "internal/testkit" || path.Base(pkg) == "rig" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.SkipObjectResolution)
		if err == nil {
			visit(pkg, name, file)
		}
		return err
	}))
}

func TestImportsRunOnlyDownward(t *testing.T) {
	productFiles(t, func(pkg, name string, file *ast.File) {
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, spec := range file.Imports {
			imported, own := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/aura-mcp/aura-mcp/")
			if own && layerOf(imported) < layerOf(pkg) {
				t.Errorf("%s imports %s, which is above it", name, imported)
			}
		}
	})
}

func TestOnlyTasksStartsGoroutines(t *testing.T) {
	productFiles(t, func(pkg, name string, file *ast.File) {
		for node := range ast.Preorder(file) {
			if _, starts := node.(*ast.GoStmt); starts && pkg != "internal/base/tasks" {
				t.Errorf("%s has a go statement; use package tasks", name)
			}
		}
	})
}

// A statement before a condition may declare what the condition tests, or assign the error that it tests, and nothing else.
func TestNoConditionHidesAnotherAction(t *testing.T) {
	productFiles(t, func(_, name string, file *ast.File) {
		for node := range ast.Preorder(file) {
			var init ast.Stmt
			switch node := node.(type) {
			case *ast.IfStmt:
				init = node.Init
			case *ast.SwitchStmt:
				init = node.Init
			}
			assignment, assigns := init.(*ast.AssignStmt)
			if init == nil || assigns && (assignment.Tok == token.DEFINE || fmt.Sprint(assignment.Lhs[len(assignment.Lhs)-1]) == "err") {
				continue
			}
			var code strings.Builder
			Must(t, printer.Fprint(&code, token.NewFileSet(), init))
			t.Errorf("%s hides `%s` in a condition", name, &code)
		}
	})
}
