package fetch

import (
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/internal/flow/spill"
)

// runBytes is the size to aim for in a spill file, which is read back whole.
const runBytes = 1 << 20

// segment is consecutive rows that are in memory, on disk, or in both places.
type segment struct {
	// The rows are those from first up to, but not including, end.
	first, end int64
	// bytes is the size of the rows in memory, and bytesBefore that of all earlier rows of the result.
	bytes, bytesBefore int64
	// batches is nil while the rows are only on disk. A segment without a file has exactly one.
	batches []arrow.RecordBatch
	// file is nil while the rows are only in memory.
	file *spill.File
}

// segments are the rows that a buffer keeps, in order and without gaps. The buffer's lock guards them.
type segments struct {
	budget *Budget
	list   []*segment
	// totalRows and totalBytes count all that was ever added.
	totalRows, totalBytes int64
	// memory is the size of the rows that are in memory.
	memory int64
	// filesToDelete belonged to dropped segments. Buffer.unlockAndDeleteFiles removes them.
	filesToDelete []*spill.File
}

// charge counts bytes that enter memory, or leave it if negative.
func (s *segments) charge(bytes int64) {
	s.memory += bytes
	s.budget.charge(bytes)
}

// add takes over a batch as a new last segment.
func (s *segments) add(rows arrow.RecordBatch, bytes int64) {
	s.list = append(s.list, &segment{
		first:       s.totalRows,
		end:         s.totalRows + rows.NumRows(),
		bytes:       bytes,
		bytesBefore: s.totalBytes,
		batches:     []arrow.RecordBatch{rows},
	})
	s.totalRows += rows.NumRows()
	s.totalBytes += bytes
	s.charge(bytes)
}

// index returns the place in the list of the segment with a row, or the list's length for a row past the end.
func (s *segments) index(row int64) int {
	return sort.Search(len(s.list), func(i int) bool { return s.list[i].end > row })
}

// firstRow returns the oldest row that is still kept, or the next one to come if there is none.
func (s *segments) firstRow() int64 {
	if len(s.list) == 0 {
		return s.totalRows
	}
	return s.list[0].first
}

// bytesFrom returns the size of the segment with a row, and of all after it.
func (s *segments) bytesFrom(row int64) int64 {
	if i := s.index(row); i < len(s.list) {
		return s.totalBytes - s.list[i].bytesBefore
	}
	return 0
}

// unload releases a segment's rows in memory, if it has any there.
func (s *segments) unload(seg *segment) {
	if seg.batches != nil {
		release(seg.batches)
		seg.batches = nil
		s.charge(-seg.bytes)
	}
}

// trim drops the oldest segments until those that end before row take at most keep bytes.
func (s *segments) trim(row, keep int64) {
	bytesBeforeRow := s.totalBytes - s.bytesFrom(row)
	for len(s.list) > 0 {
		oldest := s.list[0]
		if oldest.end > row || bytesBeforeRow-oldest.bytesBefore <= keep {
			return
		}
		s.list[0] = nil
		s.list = s.list[1:]
		s.unload(oldest)
		if oldest.file != nil {
			s.filesToDelete = append(s.filesToDelete, oldest.file)
		}
	}
}

// nextRun returns the rows for one spill file: the first segments from a row on that are only in memory, joined into
// one that holds its own references to their batches. It returns nil if there are none.
// On the way it unloads the segments that are on disk already.
func (s *segments) nextRun(from int64) *segment {
	rest := s.list[s.index(from):]
	for len(rest) > 0 && rest[0].file != nil {
		s.unload(rest[0])
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return nil
	}
	run := &segment{first: rest[0].first, bytesBefore: rest[0].bytesBefore}
	for i, seg := range rest {
		if i > 0 && (seg.file != nil || run.bytes+seg.bytes > runBytes) {
			break
		}
		run.end = seg.end
		run.bytes += seg.bytes
		run.batches = append(run.batches, retain(seg.batches)...)
	}
	return run
}

// splitRun takes over a run, and cuts it into pieces of about runBytes if it is one large batch.
// A fetch would otherwise read all of that batch for each page.
func splitRun(run *segment) []*segment {
	rows := run.end - run.first
	count := min(run.bytes/runBytes, rows)
	if count < 2 {
		return []*segment{run}
	}
	defer release(run.batches)
	var pieces []*segment
	for i := range count {
		fromRow, toRow := rows*i/count, rows*(i+1)/count
		fromByte, toByte := run.bytes*i/count, run.bytes*(i+1)/count
		pieces = append(pieces, &segment{
			first:       run.first + fromRow,
			end:         run.first + toRow,
			bytes:       toByte - fromByte,
			bytesBefore: run.bytesBefore + fromByte,
			batches:     []arrow.RecordBatch{run.batches[0].NewSlice(fromRow, toRow)},
		})
	}
	return pieces
}

// replace puts the pieces of a run that is on disk in the place of the segments that it was made from.
// Some of those may have been trimmed meanwhile. If all were, the pieces are not needed.
func (s *segments) replace(pieces []*segment) {
	from := s.index(pieces[0].first)
	to := s.index(pieces[len(pieces)-1].end)
	if from == to {
		for _, piece := range pieces {
			s.filesToDelete = append(s.filesToDelete, piece.file)
		}
		return
	}
	for _, seg := range s.list[from:to] {
		s.unload(seg)
	}
	s.list = slices.Replace(s.list, from, to, pieces...)
}

func retain(batches []arrow.RecordBatch) []arrow.RecordBatch {
	for _, batch := range batches {
		batch.Retain()
	}
	return batches
}

func release(batches []arrow.RecordBatch) {
	for _, batch := range batches {
		batch.Release()
	}
}
