package stream

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/datagen"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// Tracker is a Reader that knows how far it has come. See Env.IsTracked.
// Its Read gives zero rows when only the position has moved: past markers, or aborted or skipped records, or to
// partitions that have come or gone.
type Tracker interface {
	Reader
	// Position returns the place just after the rows that Read gave last, and before the first Read the start.
	// It is called between Reads.
	Position() Position
	// KnownEnd returns where the stream ends, as far as is known without a request. It is called between Reads.
	KnownEnd() Position
	// End asks where the reader can get to with no further record. It waits out an outage as Read does.
	// One goroutine at a time may call it, also while a Read waits, but not during Close.
	End(ctx context.Context) (Position, error)
}

// topicTracker has what makes a Tracker of a reader of topics.
type topicTracker struct {
	cursor         *kafka.Cursor
	isWithinRecord bool
}

// trackedEvents is a Tracker and a RecordReader.
type trackedEvents struct {
	RecordReader
	*topicTracker
}

// trackedChanges is a Tracker and a ChangeReader.
type trackedChanges struct {
	ChangeReader
	*topicTracker
}

// track starts to track a reader that has not read yet.
func (r *eventReader) track() *topicTracker {
	r.tracker = &topicTracker{cursor: r.consumer.Cursor()}
	return r.tracker
}

// moveTo moves to just before pending, which are the last of the batch's records.
func (t *topicTracker) moveTo(batch kafka.Batch, pending []kafka.Record) {
	if len(pending) == 0 {
		t.cursor.Finish(batch)
	} else {
		t.cursor.Pass(batch.Records[:len(batch.Records)-len(pending)])
	}
}

func (t *topicTracker) Position() Position {
	return Position{progress: t.cursor.Progress(), isWithinRecord: t.isWithinRecord}
}

func (t *topicTracker) KnownEnd() Position { return Position{progress: t.cursor.KnownEnd()} }

func (t *topicTracker) End(ctx context.Context) (Position, error) {
	end, err := t.cursor.End(ctx)
	return Position{progress: end}, err
}

// generatedReader is the Tracker of a generated stream, which ends after the rows that are due.
type generatedReader struct{ *datagen.Generator }

func (g generatedReader) Position() Position { return generatedPosition(g.Made()) }

func (g generatedReader) KnownEnd() Position { return generatedPosition(max(g.Made(), g.Due())) }

func (g generatedReader) End(context.Context) (Position, error) {
	return generatedPosition(g.Due()), nil
}
