//go:build linux || darwin

package spill

import "syscall"

// sizeAndFree returns zeros if the file system does not answer. A write there then reports its own error.
func sizeAndFree(path string) (size, free int64) {
	var stat syscall.Statfs_t
	if syscall.Statfs(path, &stat) != nil {
		return 0, 0
	}
	blockSize := uint64(stat.Bsize)
	return int64(stat.Blocks * blockSize), int64(stat.Bavail * blockSize)
}
