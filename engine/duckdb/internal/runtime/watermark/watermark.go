// Package watermark decides when the windows of a live aggregate close.
//
// Each partition has a watermark of its own: the highest value that the table's WATERMARK expression has had for its
// records. The query's is the least of those, without the partitions that are idle. A window closes when that
// reaches its end, and never opens again.
//
// Start with [Windows]. The caller has DuckDB evaluate the expression, gives that to [Input.Observe] (input.go),
// and calls [Windows.Advance] between batches. Times are compared as the session's clock shows them (clock.go).
package watermark

import (
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// clockMargin keeps a window on processing time open a little longer, in case the machine's clock is set back.
const clockMargin = 2 * time.Second

// Windows knows which windows of one query have closed. One goroutine at a time uses it and its inputs.
type Windows struct {
	Window hivesql.Window
	// Zone is the session's.
	Zone *time.Location
	Log  func(line string)
	// UsesClock means that some of the rows get their windows by processing time.
	UsesClock bool
	// ClosedUntil is the end of the last window that has closed, or nil. A query that resumes starts with its old one.
	ClosedUntil *time.Time

	inputs []*Input
	// cause names the record whose watermark has closed that window. It is empty if that is not known.
	cause string
	// isClockBehind means that the log has told of the clock being in a closed window.
	isClockBehind bool
}

// Backlog has each partition of an input that may give more records, and says whether it has unread ones.
type Backlog map[kafka.Partition]bool

// Advance closes the windows that the watermark has reached. backlogs has one for each input, in their order.
func (w *Windows) Advance(backlogs []Backlog) {
	w.checkClock()
	if end, cause, closesMore := w.nextEnd(backlogs); closesMore {
		w.ClosedUntil = &end
		w.cause = cause
	}
}

// checkClock logs that the machine's clock has been set back so far that rows on processing time are left out.
func (w *Windows) checkClock() {
	wasBehind := w.isClockBehind
	w.isClockBehind = w.UsesClock && w.ClosedUntil != nil && clockAt(time.Now(), w.Zone).Before(*w.ClosedUntil)
	if w.isClockBehind && !wasBehind {
		w.Log("The server's clock has gone back. Until it shows " + Spell(*w.ClosedUntil) +
			" again, records are left out of the windows that have closed.")
	}
}

// WouldAdvance reports whether Advance would close a window. If not, there is no need to ask for newer backlogs.
func (w *Windows) WouldAdvance(backlogs []Backlog) bool {
	_, _, closesMore := w.nextEnd(backlogs)
	return closesMore
}

func (w *Windows) nextEnd(backlogs []Backlog) (end time.Time, cause string, closesMore bool) {
	current := w.watermark(backlogs)
	if !current.isSet {
		return time.Time{}, "", false
	}
	end = w.Window.LastEnd(current.time)
	return end, current.describe(), w.ClosedUntil == nil || end.After(*w.ClosedUntil)
}

// watermark returns the least mark of the active partitions. Once all are idle, none holds back another.
func (w *Windows) watermark(backlogs []Backlog) mark {
	now := time.Now()
	var active []mark
	var highest mark
	for i, input := range w.inputs {
		for name, hasUnread := range backlogs[i] {
			p := input.partition(name, now)
			isIdle := !hasUnread && input.IdleTimeout > 0 && now.Sub(p.lastActive) >= input.IdleTimeout
			if !isIdle {
				active = append(active, p.mark)
			}
			if highest.isBefore(p.mark) {
				highest = p.mark
			}
		}
	}
	if w.UsesClock {
		active = append(active, mark{isSet: true, time: earliestClockFrom(now.Add(-clockMargin), w.Zone)})
	}
	if len(active) == 0 {
		return highest
	}
	least := active[0]
	for _, other := range active[1:] {
		if other.isBefore(least) {
			least = other
		}
	}
	return least
}

// Report logs the counts of late records that have grown since their last lines.
// Unless isLast is set, it leaves out a line that would come too soon.
func (w *Windows) Report(isLast bool) {
	for _, input := range w.inputs {
		input.report(isLast)
	}
}
