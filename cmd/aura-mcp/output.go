package main

import (
	"io"
	"os"
	"path/filepath"

	"github.com/aura-mcp/aura-mcp/internal/base/files"
)

// output is where `call --output` writes. A regular file is replaced only by a whole body.
type output struct {
	io.Writer
	// keep puts what was written in its place. close discards whatever was not kept.
	keep  func() error
	close func()
}

// openOutput fails at once if path cannot be written, so that no call is made for nothing.
func openOutput(path string) (*output, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // such as /dev/stdout or a pipe
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		return &output{file, file.Close, func() { _ = file.Close() }}, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil { // or the draft would make it
		return nil, err
	}
	draft := files.Folder(filepath.Dir(path)).NewDraft()
	if _, err := draft.Write(nil); err != nil {
		draft.Close()
		return nil, err
	}
	return &output{draft, func() error { return draft.Replace(filepath.Base(path)) }, draft.Close}, nil
}
