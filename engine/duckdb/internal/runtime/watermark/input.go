package watermark

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

const (
	// After the firstReports, reportInterval is the least time between two lines about one input's late records.
	firstReports   = 5
	reportInterval = 10 * time.Second
	// farAhead is how far beyond both the clock and its partition a record may move the watermark.
	// It exceeds the offset of any time zone.
	farAhead = 24 * time.Hour
)

// Input is a stream whose records have an event time.
type Input struct {
	// Name is for the log.
	Name string
	// IdleTimeout is how long a partition without records holds the watermark back. Zero means for ever.
	IdleTimeout time.Duration

	windows    *Windows
	partitions map[kafka.Partition]*partition
	late       lateRecords
	// hasToldOfFuture means that the log has a line about a record that is farAhead.
	hasToldOfFuture bool
}

// partition is what has been seen of one.
type partition struct {
	mark mark
	// lastActive is when its last record with a usable time was read, or else when it was first met.
	lastActive time.Time
	// lastIgnored is the last watermark that was farAhead.
	lastIgnored time.Time
}

// mark is a watermark, and the record that has given it. One that is not set comes before all others.
type mark struct {
	isSet bool
	time  time.Time
	from  place
}

func (m mark) isBefore(other mark) bool {
	return other.isSet && (!m.isSet || m.time.Before(other.time))
}

// describe is empty for a mark that is not of a topic.
func (m mark) describe() string {
	if m.from.Topic == "" {
		return ""
	}
	return fmt.Sprintf(", since the record%s took the watermark to %s", m.from.describe(), Spell(m.time))
}

// place is where a record is. It is the zero value for a generated one.
type place struct {
	kafka.Partition
	offset int64
}

func (p place) describe() string {
	if p.Topic == "" {
		return ""
	}
	return fmt.Sprintf(" at topic %q, partition %d, offset %d", p.Topic, p.Index, p.offset)
}

// lateRecords is what the log tells of those.
type lateRecords struct {
	count, reported int64
	lines           int
	reportedAt      time.Time
	// The rest is about the last one.
	place       place
	time        time.Time
	closedUntil time.Time
	cause       string
}

// Add makes an input one of those whose watermarks count.
func (w *Windows) Add(input *Input) {
	input.windows = w
	input.partitions = map[kafka.Partition]*partition{}
	w.inputs = append(w.inputs, input)
}

func (in *Input) partition(name kafka.Partition, now time.Time) *partition {
	p := in.partitions[name]
	if p == nil {
		p = &partition{lastActive: now}
		in.partitions[name] = p
	}
	return p
}

// Observe takes the event time and the watermark of each of some records. origins is nil for a generated stream.
// It returns how many are late, which means that at least one of their windows has closed.
func (in *Input) Observe(origins []*kafka.Record, eventTimes, watermarks *array.Timestamp) (late int64) {
	now := time.Now()
	w := in.windows
	times, marks := newTimeColumn(eventTimes, w.Zone), newTimeColumn(watermarks, w.Zone)
	lateBefore := in.late.count
	var at place
	var p *partition
	for row := range times.Len() {
		previous := at.Partition
		if origins != nil {
			at = place{Partition: origins[row].Partition, offset: origins[row].Offset}
		}
		if p == nil || at.Partition != previous {
			p = in.partition(at.Partition, now)
		}
		if w.ClosedUntil != nil && times.IsValid(row) {
			in.countIfLate(clockAt(times.at(row), times.zone), at)
		}
		if marks.IsValid(row) && isInCalendar(marks.at(row)) {
			in.raise(p, mark{isSet: true, time: earliestClockFrom(marks.at(row), marks.zone), from: at}, now)
		}
	}
	in.report(false)
	return in.late.count - lateBefore
}

func (in *Input) countIfLate(eventTime time.Time, at place) {
	w := in.windows
	if eventTime.Before(*w.ClosedUntil) {
		in.late.count++
		in.late.place, in.late.time = at, eventTime
		in.late.closedUntil, in.late.cause = *w.ClosedUntil, w.cause
	}
}

// raise moves a partition's watermark up, unless one wrong clock would thereby make all later records late.
func (in *Input) raise(p *partition, to mark, now time.Time) {
	if to.time.After(now.Add(farAhead)) && p.wouldLeapTo(to.time, in.windows.ClosedUntil) {
		p.lastIgnored = to.time
		in.tellOfFuture(to)
		return
	}
	p.lastActive = now
	if p.mark.isBefore(to) {
		p.mark = to
	}
}

// wouldLeapTo reports whether a watermark is farAhead of the partition's, or else of the closed windows.
// A stream that is set in the future from its start, as a simulation may be, gets a watermark from its second record.
func (p *partition) wouldLeapTo(watermark time.Time, closedUntil *time.Time) bool {
	switch {
	case p.mark.isSet:
		return watermark.Sub(p.mark.time) > farAhead
	case closedUntil != nil:
		return watermark.Sub(*closedUntil) > farAhead
	}
	return watermark.Sub(p.lastIgnored).Abs() > farAhead
}

func (in *Input) tellOfFuture(ignored mark) {
	if in.hasToldOfFuture {
		return
	}
	in.hasToldOfFuture = true
	in.windows.Log(fmt.Sprintf("A record of %s%s would take the watermark to %s, more than a day into the future. "+
		"Such records count in their windows, but close none.", in.Name, ignored.from.describe(), Spell(ignored.time)))
}

func (in *Input) report(isLast bool) {
	late := &in.late
	isDue := isLast || late.lines < firstReports || time.Since(late.reportedAt) >= reportInterval
	if late.count == late.reported || !isDue {
		return
	}
	late.lines++
	late.reported, late.reportedAt = late.count, time.Now()
	in.windows.Log(fmt.Sprintf("Late records of %s were left out of closed windows (%d so far). "+
		"The last%s has the time %s. Windows were closed up to %s%s.",
		in.Name, late.count, late.place.describe(), Spell(late.time), Spell(late.closedUntil), late.cause))
}
