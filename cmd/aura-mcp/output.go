package main

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
)

// output is where --output writes. A regular file is replaced only once all of it has been written.
type output struct {
	io.Writer
	// keep puts what was written in its place. close discards whatever was not kept.
	keep  func() error
	close func()
}

// openOutput fails at once if path cannot be written, so that no call is made for nothing. perm is for a new file.
func openOutput(path string, perm fs.FileMode) (*output, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // such as /dev/stdout or a pipe
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		return &output{file, file.Close, func() { _ = file.Close() }}, err
	}
	path = atomicfile.Resolve(path)
	draft, err := atomicfile.Beside(path, perm)
	if err != nil {
		return nil, err
	}
	return &output{draft, func() error { return draft.Commit(filepath.Base(path)) }, draft.Close}, nil
}
