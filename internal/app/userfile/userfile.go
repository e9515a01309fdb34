// Package userfile edits a text file that a person also edits.
package userfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
)

const bom = "\ufeff"

// Edit replaces a file's text with what change makes of it. A file
// that is missing reads as empty. change sees no byte order mark and no CRLF;
// the file keeps them, and its permissions, owner and links.
//
// If backup is set, the old file is first copied to that path. If change returns
// an error or the same text, nothing is written.
func Edit(path, backup string, change func(text []byte) ([]byte, error)) (changed bool, err error) {
	path = atomicfile.Resolve(path)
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
	info, _ := os.Stat(path) // nil for a new file
	if backup != "" && info != nil {
		if err := atomicfile.Write(backup, old); err != nil {
			return false, err
		}
		// If this fails, the copy belongs to whoever ran the command, who could read the file.
		_ = copyOwner(info, func(uid, gid int) error { return os.Lchown(backup, uid, gid) })
	}
	if info == nil {
		return true, atomicfile.Write(path, edited)
	}
	return true, rewrite(path, edited, info)
}

// rewrite replaces a file atomically, unless a new file could not have its owner or its hard links.
func rewrite(path string, data []byte, info fs.FileInfo) error {
	draft, err := atomicfile.Beside(path, 0o600)
	if err != nil {
		return err
	}
	defer draft.Close()
	// This also shows that the disk has room, before the file itself is touched.
	if _, err := draft.Write(data); err != nil {
		return err
	}
	if !hasHardLinks(info) && copyOwner(info, draft.Chown) == nil {
		return draft.Commit(filepath.Base(path))
	}
	draft.Close()
	return os.WriteFile(path, data, info.Mode())
}
