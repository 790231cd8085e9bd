//go:build unix

package htpasswd

import (
	"os"
	"syscall"
)

func copyOwner(to *os.File, from os.FileInfo) error {
	owner := from.Sys().(*syscall.Stat_t)
	return to.Chown(int(owner.Uid), int(owner.Gid))
}
