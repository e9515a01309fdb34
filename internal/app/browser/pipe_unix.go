//go:build !windows

package browser

import (
	"os"
	"os/exec"
)

// passPipes gives the browser its ends of the pipes, as descriptors 3 and 4.
func passPipes(process *exec.Cmd, in, out *os.File) error {
	process.ExtraFiles = []*os.File{in, out}
	return nil
}
