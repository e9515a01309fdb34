package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// maxNumbered is how many names such as "report (2).pdf" are tried before a random one.
const maxNumbered = 100

// Draft is a private file that gets its name only once it is whole. The caller must Close it.
type Draft struct {
	folder Folder
	root   *os.Root
	file   *os.File
	name   string
}

// NewDraft returns a draft in the folder. Neither is made until the first Write, even an empty one.
func (f Folder) NewDraft() *Draft {
	return &Draft{folder: f, name: "." + rand.Text() + ".part"}
}

func (d *Draft) Write(p []byte) (n int, err error) {
	if d.root == nil {
		if err = os.MkdirAll(string(d.folder), 0o700); err == nil {
			d.root, err = os.OpenRoot(string(d.folder))
		}
	}
	if err == nil && d.file == nil {
		d.file, err = d.create(d.name)
	}
	if err != nil {
		return 0, err
	}
	return d.file.Write(p)
}

func (d *Draft) create(name string) (*os.File, error) {
	return d.root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}

// Content reads what has been written.
func (d *Draft) Content() io.Reader { return io.NewSectionReader(d.file, 0, math.MaxInt64) }

// Keep gives a written draft a name like this one that no file has yet, and returns its absolute path.
func (d *Draft) Keep(name string) (string, error) {
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 2; ; n++ {
		placeholder, err := d.create(name)
		switch {
		case err == nil:
			if err := errors.Join(placeholder.Close(), d.Replace(name)); err != nil {
				return "", errors.Join(err, d.root.Remove(name))
			}
			return filepath.Abs(filepath.Join(string(d.folder), name))
		case !errors.Is(err, fs.ErrExist):
			return "", err
		case n <= maxNumbered:
			name = fmt.Sprintf("%s (%d)%s", stem, n, extension)
		default:
			name = fmt.Sprintf("%s (%.8s)%s", stem, rand.Text(), extension)
		}
	}
}

// Replace puts a written draft in the place of any file with this name, and keeps that file's permissions.
func (d *Draft) Replace(name string) error {
	if old, err := d.root.Stat(name); err == nil {
		_ = d.file.Chmod(old.Mode().Perm()) // or else it stays private
	}
	if err := d.file.Close(); err != nil {
		return err
	}
	return d.root.Rename(d.name, name)
}

// Close removes the draft, unless it has been given a name.
func (d *Draft) Close() {
	if d.root != nil {
		_, _, _ = d.file.Close(), d.root.Remove(d.name), d.root.Close() // the first two fail for a draft that was kept
	}
}
