//go:build unix

package testkit

import (
	"os"
	"syscall"
)

// unprivileged runs a program as nobody when the tests run as root, which Gitea and Jupyter refuse.
func unprivileged() *syscall.SysProcAttr {
	if os.Getuid() != 0 {
		return nil
	}
	const nobody = 65534
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}
