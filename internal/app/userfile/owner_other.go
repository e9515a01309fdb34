//go:build !unix

package userfile

import "io/fs"

// On Windows a new file takes its rights from its folder, and FileInfo tells neither owner nor links.

func hasHardLinks(fs.FileInfo) bool { return false }

func copyOwner(fs.FileInfo, func(uid, gid int) error) error { return nil }
