package stream

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// In a table without a primary key, a retraction that finds no equal row is a fault, since the row that it means
// stays. But such a table's events have no key, so that row may only be on its way in another partition.

// unmatchedPatience is how long after a retraction the connector may write its row to another partition.
const unmatchedPatience = 10 * time.Second

var (
	errUnmatched = errors.New(`no row equals its field "before", which is partial, or belongs to a row that the ` +
		"topic lacks. Declare the table's PRIMARY KEY, or " + fullIdentityAdvice)
	errSuspectIsDue = errors.New("it is time to look at a retraction again")
)

// retraction is one that has found no row yet.
type retraction struct {
	digest rowDigest
	// record has only its partition and its offset.
	record kafka.Record
	readAt time.Time
}

// unmatchedWatch finds, in a changelog that has no end, the retractions whose rows will not come. It gives up on one
// when patience has passed, and all that the topic then had has been applied.
type unmatchedWatch struct {
	changes  *changelog
	patience time.Duration
	ends     *kafka.Ends
	// applied has the offsets up to which the records are in changes.
	applied kafka.Offsets

	// suspect is the oldest retraction that waits, or nil.
	suspect *retraction
	// ahead has those of the topic's ends at askedAt that are yet to be reached. It is nil until the suspect is due.
	ahead   kafka.Offsets
	askedAt time.Time
}

func watchUnmatched(changes *changelog, consumer *kafka.Consumer) *unmatchedWatch {
	return &unmatchedWatch{
		changes: changes, patience: unmatchedPatience, ends: consumer.WatchEnds(), applied: maps.Clone(consumer.Start),
	}
}

// check is called when all of a batch has been applied. It returns the error for a retraction that it gives up on.
func (w *unmatchedWatch) check(ctx context.Context, batch kafka.Batch) (err error) {
	maps.Copy(w.applied, batch.Reached)
	if w.suspect == nil || w.changes.current.unmatched[w.suspect.digest] != w.suspect {
		w.watchOldest()
	}
	if w.suspect == nil || time.Since(w.suspect.readAt) < w.patience {
		return nil
	}
	if w.ahead == nil {
		w.askedAt = time.Now()
		if w.ahead, err = w.ends.Now(ctx); err != nil {
			return err
		}
	}
	maps.DeleteFunc(w.ahead, func(p kafka.Partition, end int64) bool { return w.applied[p] >= end })
	if len(w.ahead) > 0 {
		return nil
	}
	return w.giveUp(ctx)
}

// giveUp refuses the suspect. Where the table skips what it cannot apply, it counts all that were due with it, once.
func (w *unmatchedWatch) giveUp(ctx context.Context) error {
	unmatched := w.changes.current.unmatched
	delete(unmatched, w.suspect.digest)
	if err := w.changes.refuse(ctx, &w.suspect.record, errUnmatched); err != nil {
		return err
	}
	for digest, other := range unmatched {
		if w.askedAt.Sub(other.readAt) >= w.patience {
			delete(unmatched, digest)
			_ = w.changes.refuse(ctx, &other.record, errUnmatched) // The table skips them.
		}
	}
	w.watchOldest()
	return nil
}

func (w *unmatchedWatch) watchOldest() {
	w.suspect = w.changes.current.leastUnmatched(func(a, b *retraction) bool { return a.readAt.Before(b.readAt) })
	w.ahead = nil
}

// fetch calls a function that waits for records, and returns nil without any when check has something to do.
// A nil watch only calls it.
func (w *unmatchedWatch) fetch(ctx context.Context, fetch func(context.Context) error) error {
	if w == nil || w.suspect == nil || w.ahead != nil {
		return fetch(ctx)
	}
	waiting, stop := context.WithDeadlineCause(ctx, w.suspect.readAt.Add(w.patience), errSuspectIsDue)
	defer stop()
	if err := fetch(waiting); !errors.Is(err, errSuspectIsDue) {
		return err
	}
	return nil
}
