package browser

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// passPipes gives the browser its ends of the pipes, as handles that it inherits.
func passPipes(process *exec.Cmd, in, out *os.File) error {
	handles := []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())}
	for _, handle := range handles {
		if err := syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return err
		}
	}
	process.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles}
	process.Args = append(process.Args, "--do-not-de-elevate") // under an administrator it would start itself anew, without the pipes
	process.Args = append(process.Args, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", handles[0], handles[1]))
	return nil
}
