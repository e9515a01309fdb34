package tuning

import (
	"io"
	"os"
	"runtime"
	"runtime/metrics"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestOnlyTheFirstCollectionIsPutOff(t *testing.T) {
	if os.Getenv("GOGC") != "" {
		t.Skip("GOGC is set")
	}
	runtime.GC()
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	Eventually(t, "the usual GOGC", func() bool {
		metrics.Read(percent)
		return percent[0].Value.Uint64() == 100
	})
}

func TestOnlyAnInputOfItsOwnIsPolled(t *testing.T) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	Must(t, err)
	near, far := os.NewFile(uintptr(ends[0]), "near"), os.NewFile(uintptr(ends[1]), "far")
	file, err := os.Open(WriteText(t, t.TempDir()+"/messages", ""))
	Must(t, err)
	for _, in := range []*os.File{near, file} {
		same, polled := pollable(in, near)
		Equal(t, same == in && !polled, true)
	}

	in, polled := pollable(near, file)
	Equal(t, polled, true)
	Must(t, in.SetReadDeadline(time.Now().Add(time.Minute))) // which only a polled file takes
	_, _ = far.WriteString("a message")
	Must(t, far.Close())
	read, err := io.ReadAll(in)
	Must(t, err)
	Equal(t, string(read), "a message")
	restoreBlocking(in)
	flags, err := unix.FcntlInt(uintptr(ends[0]), syscall.F_GETFL, 0)
	Must(t, err)
	Equal(t, flags&syscall.O_NONBLOCK, 0)
	runtime.KeepAlive(near)
}
