// Package files moves a site's files in and out of one folder. Paths come from a
// model and names from a site, so nothing here reaches outside that folder or replaces a file in it.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder is the path of a site's folder.
type Folder string

// Upload is an open file, as long as it was when it was opened.
type Upload struct {
	*io.SectionReader
	file   *os.File
	opened fs.FileInfo
}

// Close closes the file.
func (u Upload) Close() error { return u.file.Close() }

// Changed reports whether the file has been written to since it was opened.
func (u Upload) Changed() bool {
	now, err := u.file.Stat()
	return err != nil || now.Size() != u.opened.Size() || !now.ModTime().Equal(u.opened.ModTime())
}

// Open opens a regular file by its path in the folder, or by an absolute path that leads there.
func (f Folder) Open(path string) (Upload, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return Upload{}, err
	}
	defer func() { _ = root.Close() }() // files that it has opened stay open
	if folder, err := filepath.Abs(string(f)); err == nil && filepath.IsAbs(path) {
		if inside, err := filepath.Rel(folder, path); err == nil {
			path = inside
		}
	}
	if draftName.MatchString(filepath.Base(path)) {
		return Upload{}, errors.New("it is a download that is not finished")
	}
	info, err := root.Stat(path) // before Open, which would wait for ever on a named pipe
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return Upload{}, fmt.Errorf("%w (only files in %s can be sent)", pathErr.Err, f)
	} else if err != nil || !info.Mode().IsRegular() {
		return Upload{}, errors.New("it is not a regular file")
	}
	file, err := root.Open(path)
	if err != nil {
		return Upload{}, err
	}
	return Upload{io.NewSectionReader(file, 0, info.Size()), file, info}, nil
}
