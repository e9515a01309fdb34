package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
)

const (
	// maxNumbered is how many names such as "report (2).pdf" are tried before a random one.
	maxNumbered = 100
	// abandonedAfter is how long a draft may go unwritten before it counts as that of a killed process.
	abandonedAfter = 15 * time.Minute
)

// draftName matches the names of drafts. Those have not been checked for credentials yet.
var draftName = regexp.MustCompile(`(?i)^\.[A-Z2-7]{26}\.part$`)

// Draft is a download that has no name yet. The caller must Close it.
type Draft struct {
	folder Folder
	file   *atomicfile.Draft // nil until the first Write
}

// NewDraft returns a private, hidden draft in the folder. Neither is made until the first Write, even an empty one.
func (f Folder) NewDraft() *Draft { return &Draft{folder: f} }

func (d *Draft) Write(p []byte) (int, error) {
	if d.file == nil {
		if err := d.create(); err != nil {
			return 0, err
		}
	}
	return d.file.Write(p)
}

func (d *Draft) create() (err error) {
	if err := os.MkdirAll(string(d.folder), 0o700); err != nil {
		return err
	}
	d.folder.removeAbandoned()
	d.file, err = atomicfile.New(string(d.folder), "."+rand.Text()+".part", 0o600)
	return err
}

// removeAbandoned reports no failure, as the next download tries again.
func (f Folder) removeAbandoned() {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if !draftName.MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(string(f), entry.Name()))
		}
	}
}

// Content reads what has been written.
func (d *Draft) Content() io.Reader { return d.file.Content() }

// Keep gives a written draft a name like this one that no file has yet, and returns its absolute path.
func (d *Draft) Keep(name string) (string, error) {
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 2; ; n++ {
		switch err := d.file.CommitNew(name); {
		case err == nil:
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

// Close removes the draft, unless it has been given a name.
func (d *Draft) Close() {
	if d.file != nil {
		d.file.Close()
	}
}
