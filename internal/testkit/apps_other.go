//go:build !unix

package testkit

import "syscall"

func unprivileged() *syscall.SysProcAttr { return nil }
