// Package userfile edits a text file that a person also edits.
package userfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

const bom = "\ufeff"

// Edit replaces a file's text, atomically, with what change makes of it. A file
// that is missing reads as empty. change sees no byte order mark and no CRLF;
// the file keeps them, and its permissions, and stays a link if it is one.
//
// If backup is set, the old file is first copied to that path. If change returns
// an error or the same text, nothing is written.
func Edit(path, backup string, change func(text []byte) ([]byte, error)) (changed bool, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	text, hadBOM := bytes.CutPrefix(old, []byte(bom))
	crlf := bytes.Count(text, []byte("\r\n"))
	allCRLF := crlf > 0 && crlf == bytes.Count(text, []byte("\n"))
	if allCRLF {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	edited, err := change(bytes.Clone(text))
	if err != nil || bytes.Equal(edited, text) {
		return false, err
	}
	if allCRLF {
		edited = bytes.ReplaceAll(edited, []byte("\n"), []byte("\r\n"))
	}
	if hadBOM {
		edited = append([]byte(bom), edited...)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return false, err
	}
	if backup != "" && old != nil {
		if err := atomic.WriteFile(backup, bytes.NewReader(old)); err != nil {
			return false, err
		}
	}
	return true, atomic.WriteFile(path, bytes.NewReader(edited))
}
