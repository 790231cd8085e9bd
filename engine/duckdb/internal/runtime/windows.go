package runtime

import (
	"context"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/live"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/watermark"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// endsTimeout bounds the wait for a stream's ends. Without them, windows only close later.
const endsTimeout = 2 * time.Second

// liveWindows closes the windows of a live aggregate. The methods that its owners call do nothing if it is nil,
// as it is for any query whose groups stay open.
//
// The watermark moves only while the state has no unpublished rows: after a round, and again before the next one's
// first epoch, since partitions may have gone idle meanwhile. So within a round no record makes another late.
type liveWindows struct {
	rounds *rounds
	state  *live.State
	key    windowKey
	// catalogVersion is when the key was last checked.
	catalogVersion int64
	watermark      watermark.Windows
	// eventTimes are in the order of the watermark's inputs.
	eventTimes []*eventTimes
	// isBetweenRounds holds from the end of a round until the next epoch.
	isBetweenRounds bool
	// evicted is the last condition that the state was given.
	evicted string
}

// resumeWindows takes what closedUntil had returned when a view's state was stored.
func (r *rounds) resumeWindows(closedUntil *time.Time) error {
	if r.windows != nil {
		r.windows.watermark.ClosedUntil = closedUntil
	} else if closedUntil != nil {
		return engine.Errorf(engine.Invalid, "The view has closed windows, but no watermark any more. "+
			"Its rows stay as they are until ALTER MATERIALIZED VIEW ... REBUILD computes them again")
	}
	return nil
}

// closedUntil returns the end of the last window that has closed, or nil.
func (w *liveWindows) closedUntil() *time.Time {
	if w == nil {
		return nil
	}
	return w.watermark.ClosedUntil
}

// beforeEpoch is called before an epoch is staged. The connection must not be locked.
func (w *liveWindows) beforeEpoch() {
	if w != nil && w.isBetweenRounds {
		w.advance()
		w.isBetweenRounds = false
	}
}

// observe takes the times of an epoch that has been staged. The connection must be locked.
func (w *liveWindows) observe(input epochRows) error {
	if w == nil {
		return nil
	}
	if err := w.checkKey(); err != nil {
		return err
	}
	for _, times := range w.eventTimes {
		if err := times.observe(input); err != nil {
			return err
		}
	}
	return nil
}

// endRound moves the watermark past the rows that have been staged. Those must be merged with the condition that
// closed gave before. The connection must not be locked.
func (w *liveWindows) endRound() {
	if w != nil {
		w.advance()
		w.watermark.Report(false)
		w.isBetweenRounds = true
	}
}

// wouldClose reports whether endRound is sure to close a window.
func (w *liveWindows) wouldClose() bool {
	return w != nil && w.watermark.WouldAdvance(w.assumedBacklogs(true))
}

// advance moves the watermark. It asks the brokers only if a window waits for nothing but quiet partitions,
// because the ends that a reader knows are as old as the client's last fetch.
func (w *liveWindows) advance() {
	w.watermark.Advance(w.assumedBacklogs(true))
	if !w.watermark.WouldAdvance(w.assumedBacklogs(false)) {
		return
	}
	ctx, cancel := context.WithTimeout(w.rounds.batches.query.ctx, endsTimeout)
	defer cancel()
	ends := map[int]stream.Position{}
	for _, times := range w.eventTimes {
		end, err := w.rounds.trackers[times.index].End(ctx)
		if err != nil {
			return // The stream's reader reports an outage.
		}
		ends[times.index] = end
	}
	w.watermark.Advance(w.backlogs(func(index int, partition kafka.Partition) bool {
		return w.rounds.positions[index].IsBehind(ends[index], partition)
	}))
}

// assumedBacklogs returns those in which all partitions have unread records, or none has.
func (w *liveWindows) assumedBacklogs(haveUnread bool) []watermark.Backlog {
	return w.backlogs(func(int, kafka.Partition) bool { return haveUnread })
}

func (w *liveWindows) backlogs(hasUnread func(index int, partition kafka.Partition) bool) []watermark.Backlog {
	backlogs := make([]watermark.Backlog, len(w.eventTimes))
	for i, times := range w.eventTimes {
		backlogs[i] = watermark.Backlog{}
		for _, partition := range w.rounds.positions[times.index].Partitions() {
			backlogs[i][partition] = hasUnread(times.index, partition)
		}
	}
	return backlogs
}

// closed returns the condition on the keys for the groups of closed windows, or "" if there are none.
func (w *liveWindows) closed() string {
	if w.closedUntil() == nil {
		return ""
	}
	last := *w.watermark.ClosedUntil
	if !w.key.IsEnd {
		last = last.Add(-w.key.Window.Size)
	}
	return w.key.column + " <= TIMESTAMP " + sqltext.QuoteString(watermark.Spell(last))
}

// evict drops the groups that meet a condition of closed from the state, which then takes no more rows for them.
// The connection must be locked.
func (w *liveWindows) evict(ctx context.Context, closed string) error {
	if w == nil || closed == w.evicted {
		return nil
	}
	w.evicted = closed
	return w.state.CloseGroups(ctx, closed)
}

// checkKey fails if DDL has given the key another meaning. The connection must be locked.
func (w *liveWindows) checkKey() error {
	m := w.rounds.batches
	if m.catalogVersion == w.catalogVersion {
		return nil
	}
	w.catalogVersion = m.catalogVersion
	keys, _, err := m.findWindowKeys(w.state.Keys())
	if err == nil && !slices.ContainsFunc(keys, w.key.equal) {
		return errRedefined
	}
	return err
}

// Close logs the last counts, and frees the statements.
func (w *liveWindows) Close() {
	w.watermark.Report(true)
	for _, times := range w.eventTimes {
		w.rounds.batches.query.held.conn.atNextUse(times.close)
	}
}
