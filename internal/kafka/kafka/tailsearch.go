package kafka

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
)

const (
	// leastWindow allows for a few transaction markers among the last offsets.
	leastWindow = 8
	// Each window is windowGrowth times the last, so that few are needed even if the search ends at the start.
	windowGrowth = 4
	maxWindow    = math.MaxInt64 / windowGrowth
)

// TailSearch reads an extent backwards, in growing windows, until no unread record can be among its last rows.
//
// The caller reads each window that Next gives, and calls Count for the rows that its query keeps. So the search is
// exact under any filter, and goes further back where compaction or aborted transactions have left gaps.
// One goroutine at a time uses it.
type TailSearch struct {
	extent *Extent
	tail   ranges.Tail
	parts  []*searchedPartition
	// window is how many offsets of each partition the next window has at most.
	window int64
}

// searchedPartition is how far back one partition has been read.
type searchedPartition struct {
	*position
	// The offsets from start up to unreadEnd have not been in any window.
	start, unreadEnd int64
	// offsets and times rank the rows that have been counted. All partitions share them, unless the tail is of each.
	offsets, times *ranking
	// latestMillis is the greatest timestamp that has been counted in this partition.
	latestMillis int64
}

// SearchTail returns a search that has touched no broker yet. The extent must not await records.
func (e *Extent) SearchTail(tail ranges.Tail) *TailSearch {
	s := &TailSearch{extent: e, tail: tail, window: tail.Rows + leastWindow}
	var offsets, times *ranking
	for _, p := range e.positions {
		if offsets == nil || tail.PerPartition {
			offsets = &ranking{size: tail.Rows}
			times = &ranking{size: tail.Rows}
		}
		s.parts = append(s.parts, &searchedPartition{
			position: p, start: p.next.Load(), unreadEnd: p.end, offsets: offsets, times: times,
		})
	}
	return s
}

// Count notes a row that the query keeps, by the record that it came from.
func (s *TailSearch) Count(record *Record) {
	// The extent's positions are sorted.
	at, _ := slices.BinarySearchFunc(s.parts, record.Partition, func(p *searchedPartition, wanted Partition) int {
		return p.compare(wanted)
	})
	p := s.parts[at]
	millis := record.Time.UnixMilli()
	p.offsets.add(record.Offset)
	p.times.add(millis)
	p.latestMillis = max(p.latestMillis, millis)
}

// Unread counts the offsets that have not been in any window.
func (s *TailSearch) Unread() (offsets int64) {
	for _, p := range s.parts {
		offsets += max(0, p.unreadEnd-p.start)
	}
	return offsets
}

// Next returns the next window, or io.EOF once the rows that have been counted hold the whole tail.
func (s *TailSearch) Next(ctx context.Context) (*Extent, error) {
	firstByTime, err := s.searchTimeIndex(ctx)
	if err != nil {
		return nil, err
	}
	window := &Extent{cluster: s.extent.cluster, wanted: s.extent.wanted}
	for _, p := range s.parts {
		from := max(p.start, s.firstCandidate(p, firstByTime), p.unreadEnd-s.window)
		if from >= p.unreadEnd {
			continue
		}
		part := p.clone()
		part.next.Store(from)
		part.end = p.unreadEnd
		window.positions = append(window.positions, part)
		p.unreadEnd = from
	}
	if window.positions == nil {
		return nil, io.EOF
	}
	s.window = min(s.window*windowGrowth, maxWindow)
	return window, nil
}

// firstCandidate returns the offset before which no record of the partition can be in the tail.
func (s *TailSearch) firstCandidate(p *searchedPartition, firstByTime Offsets) int64 {
	first := p.unreadEnd
	if s.tail.ByOffset {
		first = min(first, p.offsets.threshold())
	}
	if !s.tail.ByTime {
		return first
	}
	found, wasSought := firstByTime[p.Partition]
	switch {
	case !wasSought:
		return p.start
	case found >= 0:
		return min(first, found)
	case p.latestMillis >= p.times.threshold():
		// The broker denies a record that has been read. It does so when a deleted record of its oldest segment had
		// a later time, and then its index proves nothing.
		return p.start
	}
	return first
}

// searchTimeIndex returns each partition's first offset whose timestamp could be in the tail, which is negative where
// there is none. Timestamps need not rise with the offsets, so only the broker's index can tell.
// It leaves out the partitions for which too few rows have been counted to know that time.
func (s *TailSearch) searchTimeIndex(ctx context.Context) (found Offsets, _ error) {
	times := map[Partition]int64{}
	for _, p := range s.parts {
		if s.tail.ByTime && p.start < p.unreadEnd && p.times.threshold() > 0 {
			times[p.Partition] = p.times.threshold()
		}
	}
	if len(times) == 0 {
		return Offsets{}, nil
	}
	err := s.extent.cluster.withRetries(ctx, func(client *client) error {
		l, err := client.layout(ctx, s.extent.wanted.Selection, existingTopics)
		if err != nil {
			return err
		}
		for _, p := range s.parts {
			if p.isGoneFrom(l) {
				return engine.Errorf(engine.Data, "Topic %q was deleted while it was being read", p.Topic)
			}
		}
		found, err = client.listOffsets(ctx, l, times, readCommitted)
		return err
	})
	return found, err
}
