//go:build unix

package userfile_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/app/userfile"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func edit(path string) error {
	_, err := userfile.Edit(path, path+".bak", func([]byte) ([]byte, error) { return []byte("new"), nil })
	return err
}

func TestLinksAreFollowedAndKept(t *testing.T) {
	for name, links := range map[string]map[string]string{
		"to a file":               {"app/file": "../dotfiles/there"},
		"to a file yet to be":     {"app/file": "../dotfiles/file"},
		"through another":         {"app/file": "second", "app/second": "../dotfiles/new/file"},
		"to a folder yet to be":   {"app": "dotfiles/app"},
		"from in a linked folder": {"app": "dotfiles/app", "dotfiles/app/file": "../file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			WriteText(t, "dotfiles/there", "old")
			for link, target := range links {
				Must(t, os.MkdirAll(filepath.Dir(link), 0o700))
				Must(t, os.Symlink(target, link))
			}
			_, err := userfile.Edit("app/file", "", func([]byte) ([]byte, error) { return []byte("new"), nil })
			Must(t, err)
			Equal(t, ReadText(t, "app/file"), "new")
			for link, target := range links {
				kept, _ := os.Readlink(link)
				Equal(t, kept, target)
			}
		})
	}
}

func TestALoopOfLinksIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	Must(t, os.Symlink(path, path))
	Contains(t, edit(path), "too many levels of symbolic links")
}

func TestAHardLinkSeesTheEdit(t *testing.T) {
	path, other := WriteText(t, filepath.Join(t.TempDir(), "file"), "the old text"), filepath.Join(t.TempDir(), "other")
	Must(t, os.Link(path, other))
	Must(t, edit(path))
	Equal(t, ReadText(t, other), "new")
}

func TestTheOwnerAndModeStay(t *testing.T) {
	path, owner := WriteText(t, filepath.Join(t.TempDir(), "file"), "old"), os.Getuid()
	if owner == 0 { // as under sudo
		owner = 1234
		Must(t, os.Chown(path, owner, owner))
	}
	Must(t, os.Chmod(path, 0o640))
	Must(t, edit(path))
	for file, mode := range map[string]os.FileMode{path: 0o640, path + ".bak": 0o600} {
		info, err := os.Stat(file)
		Must(t, err)
		Equal(t, int(info.Sys().(*syscall.Stat_t).Uid), owner)
		Equal(t, info.Mode(), mode)
	}
}
