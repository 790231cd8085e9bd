package spill

import (
	"errors"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
)

// Queue is a first-in, first-out queue of batches in one file. Push and Pop may take turns in any order,
// but not run at the same time. The file has no name, so a crash leaves nothing behind.
type Queue struct {
	directory string
	file      *os.File
	limit     int64
	// unread describes the blocks between the two offsets, oldest first. Each holds one batch.
	unread      []fingerprint
	readOffset  int64
	writeOffset int64
}

// NewQueue returns an empty queue in directory, which is full once limit bytes have been pushed. Close frees it.
func NewQueue(directory string, limit int64) (*Queue, error) {
	file, err := os.CreateTemp(directory, "spool")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Queue{directory: directory, file: file, limit: limit}, nil
}

// IsFull reports whether the file has reached the limit. Pop does not make the file smaller.
func (q *Queue) IsFull() bool { return q.writeOffset >= q.limit }

// CheckDisk returns a *ReserveError if the disk is down to twice its reserve. The second is room for the batch that
// is pushed next, and for results that have no choice but to spill.
func (q *Queue) CheckDisk() error { return checkRoom(q.directory, 2) }

// Push appends a batch, which stays the caller's. It does not refuse one for lack of room, since the caller could not
// put that back into its source: ask IsFull and CheckDisk before taking it from there.
func (q *Queue) Push(batch arrow.RecordBatch) error {
	block, err := Encode(batch.Schema(), batch)
	if err != nil {
		return err
	}
	if _, err := q.file.WriteAt(block.content, q.writeOffset); err != nil {
		return err
	}
	q.writeOffset += int64(len(block.content))
	q.unread = append(q.unread, fingerprintOf(block.content))
	return nil
}

// Pop returns the oldest batch, which the caller releases, or io.EOF itself if the queue is empty.
func (q *Queue) Pop() (arrow.RecordBatch, error) {
	if len(q.unread) == 0 {
		return nil, io.EOF
	}
	oldest := q.unread[0]
	content := make([]byte, oldest.size)
	n, err := q.file.ReadAt(content, q.readOffset)
	// A file that was cut short must not pass for the end of the queue. It fails the checksum.
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	batches, err := decode(q.file.Name(), content[:n], oldest)
	if err != nil {
		return nil, err
	}
	q.unread = q.unread[1:]
	q.readOffset += oldest.size
	return batches[0], nil
}

// Close frees the file, with the batches that are still in it.
func (q *Queue) Close() {
	_ = q.file.Close() // Nothing in it is wanted any more.
}
