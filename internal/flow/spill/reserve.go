package spill

import (
	"fmt"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

// largestReserve caps the reserve of a large disk. It is room for a few checkpoints and a lot of audit events.
const largestReserve = 512 << 20

// Disk is the state of a file system at one moment, in bytes.
type Disk struct {
	// Free is what a process without privileges can still write.
	Free int64
	// Reserve is what files that can be done without must leave free, for the database and the audit log.
	// It is a tenth of the file system, and at most 512 MiB.
	Reserve int64
}

// DiskOf returns the state of the file system that holds path. ok is false if that does not tell its size.
func DiskOf(path string) (_ Disk, ok bool) {
	size, free := sizeAndFree(path)
	return Disk{Free: free, Reserve: min(size/10, largestReserve)}, size > 0
}

// ReserveError means that nothing was written, because the disk would have had too little room left.
type ReserveError struct{ free, kept int64 }

func (e *ReserveError) Error() string {
	inKibibytes := func(bytes int64) bytesize.Bytes { return bytesize.Bytes(bytes >> 10 << 10) }
	return fmt.Sprintf("the disk has only %s free, and %s is kept as a reserve for the database and the audit log",
		inKibibytes(e.free), inKibibytes(e.kept))
}

// bytesBeingWritten keeps writers that look at the disk at the same moment from each taking the same room.
var bytesBeingWritten atomic.Int64

// checkRoom returns a *ReserveError if the disk of path would have less than so many reserves free after the writes
// that are under way.
func checkRoom(path string, reserves int64) error {
	unwritten := bytesBeingWritten.Load()
	disk, ok := DiskOf(path)
	if ok && disk.Free-unwritten < reserves*disk.Reserve {
		return &ReserveError{free: disk.Free, kept: reserves * disk.Reserve}
	}
	return nil
}
