//go:build unix

package userfile

import (
	"io/fs"
	"syscall"
)

func hasHardLinks(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }

func copyOwner(from fs.FileInfo, chown func(uid, gid int) error) error {
	stat := from.Sys().(*syscall.Stat_t)
	return chown(int(stat.Uid), int(stat.Gid))
}
