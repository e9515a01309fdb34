//go:build !linux

package tuning

import "os"

// Windows cannot poll an inherited pipe, and macOS does not report the end of a named one.
func pollable(in *os.File, _ ...*os.File) (_ *os.File, polled bool) { return in, false }

func restoreBlocking(*os.File) {}
