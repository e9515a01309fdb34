package testkit

import (
	"net"
	"os"
	"os/exec"
	"testing"
)

// FreeAddress returns a loopback address on which nothing listens just now.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

// Listening reports whether something accepts connections at an address.
func Listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// Need skips a test whose program is not installed. Under CI that is a failure.
func Need(t testing.TB, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err == nil {
		return
	} else if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed, and CI skips nothing", program)
	}
	// go test hides a skip unless it is given -v, but not what is written to the terminal.
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		_, _ = terminal.WriteString("skipped " + t.Name() + ": " + program + " is not installed\n")
		_ = terminal.Close()
	}
	t.Skipf("%s is not installed", program)
}

// Redis is a redis-server of the test's own, which keeps its data across a restart.
type Redis struct {
	Address, URL, Dir string

	t       testing.TB
	process *exec.Cmd
}

// NewRedis starts one on a free port.
func NewRedis(t testing.TB) *Redis {
	t.Helper()
	Need(t, "redis-server")
	r := &Redis{Address: FreeAddress(t), Dir: t.TempDir(), t: t}
	r.URL = "redis://" + r.Address
	r.Start()
	t.Cleanup(r.Stop)
	return r
}

// Start runs the server again after Stop.
func (r *Redis) Start() {
	r.t.Helper()
	host, port, _ := net.SplitHostPort(r.Address)
	r.process = exec.Command("redis-server", "--bind", host, "--port", port, "--dir",
		r.Dir, "--save", "", "--appendonly", "yes", "--appendfsync", "no")
	Must(r.t, r.process.Start())
	Eventually(r.t, "Redis", func() bool { return Listening(r.Address) })
}

// Stop kills the server.
func (r *Redis) Stop() {
	if r.process != nil {
		_ = r.process.Process.Kill()
		_ = r.process.Wait()
		r.process = nil
	}
}
