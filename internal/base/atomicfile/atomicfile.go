// Package atomicfile writes a file so that a reader, or the next process after a crash, finds it whole or not at all.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Write replaces a file, or makes it private to its owner if it is new. A file that exists keeps its permissions.
// A process that is killed meanwhile may leave a file named as path is, with digits added.
func Write(path string, data []byte) error {
	draft, err := Beside(path, 0o600)
	if err != nil {
		return err
	}
	defer draft.Close()
	if _, err := draft.Write(data); err != nil {
		return err
	}
	return draft.Commit(filepath.Base(path))
}

// Draft is a file that gets its name only once it is whole. The caller must Close it.
type Draft struct {
	folder *os.Root
	file   *os.File
	name   string
}

// New creates a draft, with a temporary name and these permissions, in a folder that exists.
func New(folder, name string, perm fs.FileMode) (*Draft, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	file, err := root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		_ = root.Close()
		return nil, fmt.Errorf("%s cannot be written: %w", folder, errors.Unwrap(err))
	}
	return &Draft{root, file, name}, nil
}

// Beside creates a draft in the folder of the file that it is to become.
func Beside(path string, perm fs.FileMode) (*Draft, error) {
	const mostChars = 50 // so that the digits fit in any file system's names
	return New(filepath.Dir(path), fmt.Sprint(text.Prefix(filepath.Base(path), mostChars), rand.Uint64()), perm)
}

// Resolve follows symbolic links, also to a file or folder that does not exist yet. A draft must replace the file, and not the link.
func Resolve(path string) string {
	const maxLinks = 40 // a loop of links is then left for the next step to refuse
	return resolve(path, maxLinks)
}

func resolve(path string, links int) string {
	dir := filepath.Dir(path)
	if dir == path || links == 0 {
		return path
	}
	dir = resolve(dir, links)
	path = filepath.Join(dir, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return resolve(target, links-1)
}

func (d *Draft) Write(p []byte) (int, error) { return d.file.Write(p) }

// Content reads what has been written.
func (d *Draft) Content() io.Reader { return io.NewSectionReader(d.file, 0, math.MaxInt64) }

// Chown gives the draft an owner and a group.
func (d *Draft) Chown(uid, gid int) error { return d.file.Chown(uid, gid) }

// Commit puts the draft in the place of any file with this name in its folder, and keeps that file's permissions.
func (d *Draft) Commit(name string) error {
	if old, err := d.folder.Stat(name); err == nil {
		_ = d.file.Chmod(old.Mode()) // some file systems have no permissions
	}
	if err := d.file.Sync(); err != nil {
		return err
	}
	if err := d.file.Close(); err != nil {
		return err
	}
	return d.folder.Rename(d.name, name)
}

// CommitNew is Commit for a name that no file has. If one has, the error is [fs.ErrExist], and another name can be tried.
func (d *Draft) CommitNew(name string) error {
	placeholder, err := d.folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(placeholder.Close(), d.Commit(name)); err != nil {
		return errors.Join(err, d.folder.Remove(name))
	}
	return nil
}

// Close removes the draft, unless it has been committed.
func (d *Draft) Close() {
	// The first two fail after a commit.
	_ = d.file.Close()
	_ = d.folder.Remove(d.name)
	_ = d.folder.Close()
}

// WriteNew writes a private file at the first path that is free, and returns that path.
// pathFor is called with 1, 2 and so on, and gives paths in one folder.
func WriteNew(pathFor func(nth int) string, data []byte) (string, error) {
	draft, err := Beside(pathFor(1), 0o600)
	if err != nil {
		return "", err
	}
	defer draft.Close()
	if _, err := draft.Write(data); err != nil {
		return "", err
	}
	for nth := 1; ; nth++ {
		if err := draft.CommitNew(filepath.Base(pathFor(nth))); !errors.Is(err, fs.ErrExist) {
			return pathFor(nth), err
		}
	}
}
