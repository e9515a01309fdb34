package tuning

import (
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// pollable makes a pipe or a socket non-blocking. It leaves a terminal alone, and a socket that is
// also one of the outputs, as their other users would then get errors where they expect to wait.
func pollable(in *os.File, outputs ...*os.File) (_ *os.File, polled bool) {
	info, err := in.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return in, false
	}
	shared := slices.ContainsFunc(outputs, func(out *os.File) bool {
		other, err := out.Stat()
		return err == nil && os.SameFile(info, other)
	})
	if shared {
		return in, false
	}
	fd, err := unix.FcntlInt(in.Fd(), syscall.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return in, false
	}
	polled = syscall.SetNonblock(fd, true) == nil
	return os.NewFile(uintptr(fd), in.Name()), polled
}

func restoreBlocking(in *os.File) { _ = syscall.SetNonblock(int(in.Fd()), false) }
