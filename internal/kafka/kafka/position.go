package kafka

import (
	"context"
	"errors"
	"maps"
	"math"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
)

// Mode says how a Point is found.
type Mode uint8

// The modes. Open is a start at the earliest record, or no end.
const (
	Open Mode = iota
	Latest
	AtTimestamp
	AtOffsets
	AtGroupOffsets
	// NearLatest is some offsets before each partition's end, for a sample.
	NearLatest
	// Acknowledged is past the records of open transactions too, where Latest is before them. A read that ends there waits for those to end.
	Acknowledged
)

// Point is a place in each partition.
type Point struct {
	Mode   Mode
	Millis int64
	// Offsets is for AtOffsets. A partition that it leaves out is read from its earliest record, or up to its latest.
	Offsets map[int32]int64
}

// Range is what to read.
type Range struct {
	Selection
	Start, End Point
	// Group is for AtGroupOffsets. Reset, if there is one, is the start of a partition for which that has no offset.
	Group string
	Reset *Point
	// Wanted narrows it further. Records outside may still be read.
	Wanted ranges.Boxes
}

// Bounded reports whether the read has an end.
func (r Range) Bounded() bool { return r.End.Mode != Open }

const noEnd = math.MaxInt64

// position is the next offset to read in a partition, and the first one not to. latest is the broker's end, as last heard.
type position struct {
	Partition
	topicID      topicID
	next, latest atomic.Int64
	end          int64
	// withheld counts the offsets after end that only an open transaction keeps out of the read.
	withheld int64
	gap      gap
}

func (p *position) done() bool { return p.next.Load() >= p.end }

func (p *position) isBehind() bool { return p.next.Load() < p.latest.Load() }

// patiently retries for a moment on the broker's passing errors, as a new topic has no leaders at first.
func (c Cluster) patiently(ctx context.Context, try func(*client) error) error {
	const attempts, pause = 50, 100 * time.Millisecond
	for attempt := 1; ; attempt++ {
		client := newClient(c)
		err := try(client)
		client.close()

		code, fromBroker := errors.AsType[kafkago.Error](err)
		if _, classified := errors.AsType[*engine.Error](err); classified || !fromBroker || !code.Temporary() || attempt == attempts {
			return c.failure(err)
		}
		if err := await.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// locator finds points in some partitions. It keeps its first error, after which it asks nothing more.
type locator struct {
	client           *client
	leaders          leaders
	wanted           Range
	earliest, latest Offsets
	acknowledged     Offsets
	err              error
}

// locate gives a partition that the conditions rule out a position that is done, and asks no broker about it.
func (c *client) locate(ctx context.Context, all leaders, wanted Range) (positions []*position, _ error) {
	l := &locator{client: c, leaders: maps.Clone(all), wanted: wanted}
	narrowed, soughtTimes := map[Partition]ranges.Box{}, Offsets{}
	for partition := range all {
		if box, isWanted := wanted.Wanted.In(partition.Index); !isWanted {
			delete(l.leaders, partition)
		} else if narrowed[partition] = box; box.Millis.Min > 0 {
			soughtTimes[partition] = box.Millis.Min
		}
	}
	if wanted.Bounded() {
		// These come before the latest, so that only an open transaction leaves them ahead.
		l.acknowledged, l.err = c.offsets(ctx, l.leaders, l.leaders.at(latestTime), readUncommitted)
	}
	// The latest offsets come before the times, so that a record produced meanwhile is not skipped by a time that finds nothing.
	l.latest = l.byTime(ctx, l.leaders.at(latestTime))
	l.earliest = l.byTime(ctx, l.leaders.at(earliestTime))
	starts, ends, sought := l.find(ctx, wanted.Start), l.find(ctx, wanted.End), l.byTime(ctx, soughtTimes)
	l.completeStarts(ctx, starts)
	for _, partition := range sortedPartitions(all) {
		p := &position{Partition: partition, topicID: all[partition].topicID}
		if box, isWanted := narrowed[partition]; isWanted {
			latest := l.latest[partition]
			p.latest.Store(latest)
			p.next.Store(max(starts[partition], sought[partition], min(box.Offset.Min, latest)))
			if p.end = min(box.Offset.Max, noEnd-1) + 1; wanted.Bounded() {
				end, given := ends[partition]
				if !given {
					end = latest
				}
				if isExact := given && (wanted.End.Mode == AtOffsets || wanted.End.Mode == AtGroupOffsets); end == latest && !isExact {
					p.withheld = max(0, min(p.end, l.acknowledged[partition])-end)
				}
				p.end = min(p.end, end)
			}
		}
		positions = append(positions, p)
	}
	return positions, l.err
}

// byTime gives the latest offset where no record is that late.
func (l *locator) byTime(ctx context.Context, times Offsets) (found Offsets) {
	if l.err == nil {
		found, l.err = l.client.offsets(ctx, l.leaders, times, readCommitted)
	}
	for partition, offset := range found {
		if offset < 0 {
			found[partition] = l.latest[partition]
		}
	}
	return found
}

// find leaves out the partitions of which the point says nothing.
func (l *locator) find(ctx context.Context, point Point) Offsets {
	found := Offsets{}
	switch {
	case l.err != nil || len(l.leaders) == 0:
	case point.Mode == Latest:
		maps.Copy(found, l.latest)
	case point.Mode == Acknowledged:
		maps.Copy(found, l.acknowledged)
	case point.Mode == NearLatest:
		const sampleOffsets = 1000
		for partition, latest := range l.latest {
			found[partition] = max(l.earliest[partition], latest-int64(sampleOffsets/len(l.latest))-10)
		}
	case point.Mode == AtTimestamp:
		maps.Copy(found, l.byTime(ctx, l.leaders.at(point.Millis)))
	case point.Mode == AtGroupOffsets:
		var committed Offsets
		committed, l.err = l.client.committed(ctx, l.leaders, l.wanted.Group)
		maps.Copy(found, committed)
	case point.Mode == AtOffsets:
		for partition := range l.leaders {
			if offset, given := point.Offsets[partition.Index]; given {
				found[partition] = offset
			}
		}
	}
	return found
}

// completeStarts refuses a start that is gone, since beginning elsewhere would skip records in silence.
func (l *locator) completeStarts(ctx context.Context, starts Offsets) {
	fromGroup, fallback := l.wanted.Start.Mode == AtGroupOffsets, Offsets{}
	if fromGroup && l.wanted.Reset != nil {
		fallback = l.find(ctx, *l.wanted.Reset)
	}
	for _, partition := range sortedPartitions(l.leaders) {
		start, given := starts[partition]
		earliest, latest := l.earliest[partition], l.latest[partition]
		switch {
		case l.err != nil:
		case !given && fromGroup && l.wanted.Reset == nil:
			l.err = engine.Errorf(engine.Invalid, "The group %q has no offset for %s; set 'properties.auto.offset.reset' to 'earliest' or 'latest'", l.wanted.Group, partition)
		case !given:
			starts[partition] = max(earliest, fallback[partition])
		case l.wanted.Start.Mode == AtOffsets && start > latest, start < earliest && (fromGroup || l.wanted.Start.Mode == AtOffsets):
			l.err = engine.Errorf(engine.Invalid, "Offset %d is outside %s, which runs from %d to %d", start, partition, earliest, latest)
		}
	}
}
