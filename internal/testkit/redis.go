package testkit

import (
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// FreeAddress returns an address on loopback that nothing listens on. Its port is below
// those that the system hands out, so that no other test's server gets it meanwhile.
func FreeAddress(t testing.TB) string {
	t.Helper()
	const first, last, tries = 12_000, 32_000, 100
	for range tries {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first+rand.IntN(last-first)))
		if err == nil {
			Must(t, listener.Close())
			return listener.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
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
	args    []string
	process *exec.Cmd
}

// NewRedis starts one on a free port. args come first on its command line.
func NewRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	Need(t, "redis-server")
	r := &Redis{Address: FreeAddress(t), Dir: t.TempDir(), t: t, args: args}
	r.URL = "redis://" + r.Address
	r.Start()
	t.Cleanup(r.Stop)
	return r
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// Start runs the server again after Stop.
func (r *Redis) Start() {
	r.t.Helper()
	r.process = exec.Command("redis-server", append(slices.Clip(r.args), "--bind", "127.0.0.1", "--port", portOf(r.Address), "--dir", r.Dir,
		"--save", "", "--appendonly", "yes", "--appendfsync", "no", "--repl-diskless-sync-delay", "0")...)
	Must(r.t, r.process.Start())
	Eventually(r.t, "Redis", func() bool { return Listening(r.Address) })
}

// Do runs a command, and returns what redis-cli prints.
func (r *Redis) Do(command ...string) string {
	output, _ := exec.Command("redis-cli", append([]string{"-p", portOf(r.Address)}, command...)...).CombinedOutput()
	return string(output)
}

// Await repeats a command until its answer holds a text.
func (r *Redis) Await(text string, command ...string) {
	r.t.Helper()
	Eventually(r.t, text, func() bool {
		time.Sleep(50 * time.Millisecond) // each try starts a process
		return strings.Contains(r.Do(command...), text)
	})
}

// Failover is a Redis whose Replica takes over a second or two after its Primary stops.
type Failover struct {
	URL              string
	Primary, Replica *Redis
}

// NewSentinel starts a primary, its replica and a Sentinel.
func NewSentinel(t testing.TB) Failover {
	t.Helper()
	primary := NewRedis(t)
	replica := NewRedis(t, "--replicaof", "127.0.0.1", portOf(primary.Address))
	replica.Await("master_link_status:up", "info", "replication")
	settings := "sentinel monitor main 127.0.0.1 " + portOf(primary.Address) + " 1\nsentinel down-after-milliseconds main 1500\n"
	sentinel := NewRedis(t, WriteText(t, filepath.Join(t.TempDir(), "sentinel.conf"), settings), "--sentinel")
	sentinel.Await("master-link-status\nok", "sentinel", "replicas", "main")
	return Failover{sentinel.URL + "?master_name=main", primary, replica}
}

// NewCluster starts three primaries, of which the first has a replica and 99% of the slots.
func NewCluster(t testing.TB) (f Failover, others []*Redis) {
	t.Helper()
	var nodes []*Redis
	for i, slots := range [][]string{{"200", "16383"}, {"0", "99"}, {"100", "199"}, nil} {
		bus := portOf(FreeAddress(t))
		node := NewRedis(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", "1500",
			"--cluster-replica-validity-factor", "0")
		node.Do("cluster", "set-config-epoch", strconv.Itoa(i+1))
		if slots != nil {
			node.Do("cluster", "addslotsrange", slots[0], slots[1])
		}
		for _, earlier := range nodes {
			earlier.Do("cluster", "meet", "127.0.0.1", portOf(node.Address), bus)
		}
		nodes = append(nodes, node)
	}
	f = Failover{nodes[0].URL + "?addr=" + nodes[1].Address, nodes[0], nodes[3]}
	id := strings.TrimSpace(f.Primary.Do("cluster", "myid"))
	f.Replica.Await("OK", "cluster", "replicate", id)
	f.Replica.Await("master_link_status:up", "info", "replication")
	for _, node := range nodes {
		node.Await("slave "+id, "cluster", "nodes")
		node.Await("cluster_state:ok", "cluster", "info")
	}
	return f, nodes[1:3]
}

// Stop kills the server.
func (r *Redis) Stop() {
	if r.process != nil {
		_ = r.process.Process.Kill()
		_ = r.process.Wait()
		r.process = nil
	}
}

// Hang freezes the server, which then closes no connection, like a machine that has lost its network.
func (r *Redis) Hang() {
	Need(r.t, "sh")
	Must(r.t, exec.Command("sh", "-c", "kill -STOP "+strconv.Itoa(r.process.Process.Pid)).Run())
}

// MainWithRedis is goleak.VerifyTestMain with more patience: after an outage, go-redis's
// goroutines sleep up to a second before they see that their client is closed.
func MainWithRedis(m *testing.M) {
	if code := m.Run(); code != 0 {
		os.Exit(code)
	}
	for deadline := time.Now().Add(30 * time.Second); ; {
		if err := goleak.Find(); err == nil {
			return
		} else if time.Now().After(deadline) {
			log.Fatal(err)
		}
	}
}
