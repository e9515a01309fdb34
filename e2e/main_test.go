// Package e2e tests and measures the built binary, as hosts and people run it.
package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// roleVariable turns the test binary into one of the programs that the bridge is measured against.
const roleVariable = "AURA_BENCH_ROLE"

var binary string

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "proxy":
		serveProxy(os.Args[1], os.Args[2])
	case "relay":
		relay(os.Args[1])
	}
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "aura-mcp-e2e")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "aura-mcp")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	build := exec.Command("go", "build", fmt.Sprintf("-race=%t", raceEnabled), "-o", binary, "../cmd/aura-mcp")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Printf("%v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// process is a running aura-mcp.
type process struct {
	*exec.Cmd
	*Wire
	t   testing.TB
	in  io.WriteCloser
	out io.Reader
	log Buffer
}

// start runs the binary with a home, and as few variables as a host would give it.
func start(t testing.TB, home string, env []string, args ...string) *process {
	t.Helper()
	return launch(t, env, binary, append(args, "--home", home)...)
}

func launch(t testing.TB, env []string, program string, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.Command(program, args...), t: t}
	p.Env, p.Dir, p.Stderr = append([]string{"GORACE=atexit_sleep_ms=0"}, env...), string(filepath.Separator), &p.log
	var err error
	p.in, err = p.StdinPipe()
	Must(t, err)
	out, toParent, err := os.Pipe()
	Must(t, err)
	p.Stdout, p.out, p.Wire = toParent, out, NewWire(t, out, p.in)
	Must(t, p.Start())
	Must(t, toParent.Close())
	t.Cleanup(func() {
		p.kill()
		_ = out.Close()
		Lacks(t, &p.log, "DATA RACE", "internal error", "panic")
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func (p *process) connect(era Era, answer Answer) *Agent {
	p.t.Helper()
	return Connect(p.t, transport.NewIO(p.out, p.in, nil), era, answer)
}

// run runs a command that must succeed, and returns its standard output.
func run(t testing.TB, home, input string, args ...string) string {
	t.Helper()
	p := start(t, home, nil, args...)
	_, _ = io.WriteString(p.in, input)
	_ = p.in.Close()
	out, _ := io.ReadAll(p.out)
	if err := p.Wait(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, &p.log)
	}
	return string(out)
}

func writeConfig(t testing.TB, home, format string, args ...any) {
	t.Helper()
	WriteText(t, filepath.Join(home, "config.yaml"), fmt.Sprintf(format, args...))
}

// host runs serve --listen, and returns its URL once it answers.
func host(t testing.TB, home string) (*process, string) {
	t.Helper()
	address := FreeAddress(t)
	p := start(t, home, nil, "serve", "--listen", address)
	Eventually(t, "the server", func() bool { return Listening(address) })
	return p, "http://" + address
}
