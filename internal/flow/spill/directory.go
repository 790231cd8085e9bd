package spill

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
)

// Extension ends the name of every file that a Directory writes.
const Extension = ".spill"

// smallestCharge is the least that a file counts for, so that a limit in bytes bounds the number of files too.
const smallestCharge = 16 << 10

// ErrLimit means that a block was not written, because the directory's files would have passed the limit.
var ErrLimit = errors.New("the limit for spill files is reached")

// Directory is a folder of spill files. It holds none of them open, so there can be many.
// Its methods may be called at the same time.
type Directory struct {
	path       string
	used       atomic.Int64
	written    atomic.Int64
	lastNumber atomic.Int64
}

// OpenDirectory creates the folder if it is missing, and removes the spill files of an earlier run.
// It leaves other files, and the folder itself, which may be a mount point.
func OpenDirectory(path string) (*Directory, error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, os.ErrNotExist) {
		err = os.MkdirAll(path, 0o700)
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == Extension {
			err = errors.Join(err, os.Remove(filepath.Join(path, entry.Name())))
		}
	}
	if err != nil {
		return nil, err
	}
	return &Directory{path: path}, nil
}

// Used returns how many bytes the files that exist count for.
func (d *Directory) Used() int64 { return d.used.Load() }

// Written returns the size of all files that were ever written.
func (d *Directory) Written() int64 { return d.written.Load() }

// Bounds say how far a write may go.
type Bounds struct {
	// Limit is the most that Used may then be.
	Limit int64
	// Reserves is how many times Disk.Reserve must then be free.
	Reserves int64
}

// Write puts a block into a new file. It returns ErrLimit or a *ReserveError if that would pass the bounds.
func (d *Directory) Write(block Block, bounds Bounds) (*File, error) {
	name := strconv.FormatInt(d.lastNumber.Add(1), 10) + Extension
	file := &File{directory: d, path: filepath.Join(d.path, name), fingerprint: fingerprintOf(block.content)}
	used := d.used.Add(file.charge())
	if used > bounds.Limit {
		d.used.Add(-file.charge())
		return nil, ErrLimit
	}
	bytesBeingWritten.Add(file.charge())
	defer bytesBeingWritten.Add(-file.charge())
	if err := checkRoom(d.path, bounds.Reserves); err != nil {
		d.used.Add(-file.charge())
		return nil, err
	}
	if err := writeNewFile(file.path, block.content); err != nil {
		file.Remove()
		return nil, err
	}
	d.written.Add(file.fingerprint.size)
	return file, nil
}

func writeNewFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// File is one block in a Directory.
type File struct {
	directory   *Directory
	path        string
	fingerprint fingerprint
}

func (f *File) charge() int64 { return max(f.fingerprint.size, smallestCharge) }

// Read returns the file's batches, which the caller releases. A file can be read any number of times.
func (f *File) Read() ([]arrow.RecordBatch, error) {
	content, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	return decode(f.path, content, f.fingerprint)
}

// Remove deletes the file and gives its bytes back to the directory. Call it once.
func (f *File) Remove() {
	_ = os.Remove(f.path) // OpenDirectory removes at the next start what is left.
	f.directory.used.Add(-f.charge())
}
