package e2e

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

// assistant is a real host, and how to run it with no screen. In settings and env, MODEL_URL stands for the model's address.
type assistant struct {
	name     string
	host     string // its name for aura-mcp install
	command  []string
	file     string
	settings string
	env      []string
	api      modelAPI
	follows  bool // it lists tools again when told to
	asks     bool // it declares that it can ask the user, even with no screen
}

func codex(name, model string, codeMode bool) assistant {
	return assistant{
		name: name, host: "codex", api: openAI(codeMode), asks: true, env: []string{"SCRIPTED_KEY=none"},
		command: []string{"codex", "exec", "--skip-git-repo-check", "-c", `mcp_servers.aura.default_tools_approval_mode="approve"`, "Go."},
		file:    ".codex/config.toml", settings: `model = "` + model + `"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {plugins = false, apps = false}
model_providers.scripted = {name = "scripted", base_url = "MODEL_URL/v1", env_key = "SCRIPTED_KEY", wire_api = "responses"}
`}
}

var assistants = []assistant{codex("codex", "gpt-5.5", false), codex("codex-code-mode", "gpt-6.3-astra", true), {
	name: "gemini", host: "gemini", api: google, follows: true,
	command: []string{"gemini", "--skip-trust", "--allowed-mcp-server-names", "aura", "-m", "gemini-2.5-pro", "-p", "Go."},
	env:     []string{"GEMINI_API_KEY=none", "GOOGLE_GEMINI_BASE_URL=MODEL_URL"},
	file:    ".gemini/settings.json", settings: `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}`}, {
	name: "claude-code", host: "claude-code", api: anthropic, follows: true, asks: true,
	command: []string{"claude", "-p", "Go.", "--allowedTools", "mcp__aura"},
	env: []string{"ANTHROPIC_API_KEY=none", "ANTHROPIC_BASE_URL=MODEL_URL", "ENABLE_TOOL_SEARCH=false",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1"},
}}

// start installs the bridge in a user's home, runs the host there, and returns the model with its first turn.
func (a assistant) start(t *testing.T, home string, env []string, installFlags ...string) (*model, turn) {
	t.Helper()
	Need(t, a.command[0])
	m := newModel(t, a.api)
	if a.file != "" {
		WriteText(t, filepath.Join(home, a.file), strings.ReplaceAll(a.settings, "MODEL_URL", m.url))
	}
	env = append(env, "HOME="+home, "PATH="+os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0")
	for _, variable := range a.env {
		env = append(env, strings.ReplaceAll(variable, "MODEL_URL", m.url))
	}
	install := exec.Command(binary, append([]string{"install", a.host}, installFlags...)...)
	install.Env = env
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	ctx, kill := context.WithTimeout(context.Background(), 3*time.Minute) // the limit only keeps a broken test from hanging
	host := exec.CommandContext(ctx, a.command[0], a.command[1:]...)
	host.Env, host.Dir, host.Stdout, host.Stderr = env, t.TempDir(), &m.output, &m.output
	host.SysProcAttr, host.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	host.Cancel = func() error { return syscall.Kill(-host.Process.Pid, syscall.SIGKILL) }
	Must(t, host.Start())
	go func() {
		defer close(m.ended)
		_ = host.Wait()
	}()
	t.Cleanup(func() {
		defer kill()
		select {
		case m.replies <- nil:
			<-m.ended
		case <-m.ended:
		}
	})
	return m, m.next()
}

const offlineVariable = "AURA_TEST_OFFLINE"

// offline reports whether the test is in a network that has only loopback. If not, it runs the test again in one.
func offline(t *testing.T) bool {
	if os.Getenv(offlineVariable) != "" {
		socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		Must(t, err)
		loopback, _ := unix.NewIfreq("lo")
		loopback.SetUint16(unix.IFF_UP)
		Must(t, errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback), unix.Close(socket)))
		return true
	}
	filter := "^" + t.Name() + "$"
	if _, subtests, ok := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); ok {
		filter += "/" + subtests
	}
	again := exec.Command(os.Args[0], "-test.v", "-test.run", filter)
	again.Env = append(os.Environ(), offlineVariable+"=1")
	ids := func(own int) []syscall.SysProcIDMap {
		if os.Getuid() == 0 { // an application may refuse to run as root
			return []syscall.SysProcIDMap{{Size: 1 << 16}}
		}
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
		UidMappings: ids(os.Getuid()), GidMappings: ids(os.Getgid()), GidMappingsEnableSetgroups: os.Getuid() == 0,
	}
	output, err := again.CombinedOutput()
	t.Logf("%s", output)
	if again.Process == nil {
		t.Skipf("this system allows no network namespace, which keeps the hosts offline: %v", err)
	}
	Must(t, err)
	return false
}
