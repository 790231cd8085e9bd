package fetch

import (
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
)

// segment is consecutive rows that are in memory, on disk, or in both places.
type segment struct {
	// The rows are from first up to end. bytesBefore is the size in memory of all earlier ones.
	first, end, bytesBefore, bytes int64
	batches                        []arrow.RecordBatch
	file                           *spillFile
}

// segments are the rows that a buffer keeps, in order and without gaps. The buffer's lock guards them.
type segments struct {
	budget *Budget
	list   []*segment
	// rows and bytes count all that was ever added, and memory what is in memory now.
	rows, bytes, memory int64
	// doomed files are removed outside the lock, so that a slow disk holds up no cancel.
	doomed []*spillFile
}

func (s *segments) charge(bytes int64) {
	s.memory += bytes
	s.budget.charge(bytes)
}

func (s *segments) add(rows arrow.RecordBatch, bytes int64) {
	s.list = append(s.list, &segment{first: s.rows, end: s.rows + rows.NumRows(), bytesBefore: s.bytes, bytes: bytes, batches: []arrow.RecordBatch{rows}})
	s.rows, s.bytes = s.rows+rows.NumRows(), s.bytes+bytes
	s.charge(bytes)
}

// index is that of the segment with the row, or the length of the list for a row past the end.
func (s *segments) index(row int64) int {
	return sort.Search(len(s.list), func(i int) bool { return s.list[i].end > row })
}

func (s *segments) firstKept() int64 {
	if len(s.list) == 0 {
		return s.rows
	}
	return s.list[0].first
}

// bytesFrom is the size of the segment with the row, and of all after it.
func (s *segments) bytesFrom(row int64) int64 {
	if i := s.index(row); i < len(s.list) {
		return s.bytes - s.list[i].bytesBefore
	}
	return 0
}

func (s *segments) unload(seg *segment) {
	if seg.batches != nil {
		release(seg.batches)
		seg.batches = nil
		s.charge(-seg.bytes)
	}
}

// trim drops the oldest segments until those before the row take at most keep bytes.
func (s *segments) trim(row, keep int64) {
	ahead := s.bytesFrom(row)
	for len(s.list) > 0 && s.list[0].end <= row && s.bytes-ahead-s.list[0].bytesBefore > keep {
		head := s.list[0]
		s.list[0], s.list = nil, s.list[1:]
		if s.unload(head); head.file != nil {
			s.doomed = append(s.doomed, head.file)
		}
	}
}

// runBytes is the size of a spill file, which is read back whole.
const runBytes = 1 << 20

// nextRun returns the first rows from one on that are only in memory, as a segment that holds its own references to them.
// On the way it unloads what is on disk already.
func (s *segments) nextRun(from int64) (run *segment) {
	for _, seg := range s.list[s.index(from):] {
		switch {
		case run != nil && (seg.file != nil || run.bytes+seg.bytes > runBytes):
			return run
		case seg.file != nil:
			s.unload(seg)
			continue
		case run == nil:
			run = &segment{first: seg.first, bytesBefore: seg.bytesBefore}
		}
		seg.batches[0].Retain()
		run.end, run.bytes, run.batches = seg.end, run.bytes+seg.bytes, append(run.batches, seg.batches[0])
	}
	return run
}

// split takes over a run, and cuts it up if it is one large batch. A fetch would otherwise read all of that for each page.
func (run *segment) split() (pieces []*segment) {
	rows := run.end - run.first
	count := min(run.bytes/runBytes, rows)
	if count < 2 {
		return []*segment{run}
	}
	defer release(run.batches)
	for i := range count {
		from, to, before := rows*i/count, rows*(i+1)/count, run.bytes*i/count
		pieces = append(pieces, &segment{
			first: run.first + from, end: run.first + to, bytesBefore: run.bytesBefore + before, bytes: run.bytes*(i+1)/count - before,
			batches: []arrow.RecordBatch{run.batches[0].NewSlice(from, to)},
		})
	}
	return pieces
}

// replace puts a run that has been written in the place of its segments, some of which may have been trimmed meanwhile.
func (s *segments) replace(pieces []*segment) {
	from, to := s.index(pieces[0].first), s.index(pieces[len(pieces)-1].end)
	if from == to {
		for _, piece := range pieces {
			s.doomed = append(s.doomed, piece.file)
		}
		return
	}
	for _, seg := range s.list[from:to] {
		s.unload(seg)
	}
	s.list = slices.Replace(s.list, from, to, pieces...)
}
