//go:build unix

package userfile

import (
	"io/fs"
	"os"
	"syscall"
)

func hasHardLinks(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }

func copyOwner(path string, from fs.FileInfo) error {
	stat := from.Sys().(*syscall.Stat_t)
	return os.Lchown(path, int(stat.Uid), int(stat.Gid))
}
