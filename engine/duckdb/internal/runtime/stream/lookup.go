package stream

import (
	"context"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

// longWait is how long a lookup table may wait for its topic before the user is told.
const longWait = 5 * time.Second

// LookupMemory is the limit that the lookup tables of all queries share.
type LookupMemory struct {
	limit int64
	// Nobody waits for bytes: a table that does not fit fails.
	bytes Semaphore
}

// Semaphore hands out the bytes of a limit.
type Semaphore interface {
	TryAcquire(bytes int64) bool
	Release(bytes int64)
}

// NewLookupMemory takes the limit in bytes.
func NewLookupMemory(limit int64) *LookupMemory {
	return &LookupMemory{limit: limit, bytes: semaphore.NewWeighted(limit)}
}

// ShareThrough makes the tables take their bytes from a semaphore that other processes use too.
// It must be called before any table is read.
func (m *LookupMemory) ShareThrough(bytes Semaphore) { m.bytes = bytes }

// Lookup keeps the latest row for each key of a topic, in memory. It is an epoch.Lookup.
type Lookup struct {
	table    *kafkaTable
	env      Env
	consumer *kafka.Consumer
	ends     *kafka.Ends
	decoder  *rowDecoder
	latest   *latestRows
	// applied has the offsets up to which the records are in latest.
	applied kafka.Offsets

	memory *LookupMemory
	// reserved is how much of memory the table holds.
	reserved int64
	// waitTimer logs a long wait. It is nil before the first wait.
	waitTimer *time.Timer
}

// follow is Source.Follow.
func (k *kafkaTable) follow(ctx context.Context, env Env) (*Lookup, error) {
	located, err := k.locate(ctx, env, kafka.Point{Mode: kafka.Open})
	if err != nil {
		return nil, err
	}
	return startLookup(ctx, located, env), nil
}

func startLookup(ctx context.Context, located locatedTable, env Env) *Lookup {
	decoder := newRowDecoder(located.table, located.cluster, env)
	consumer := located.extent.Consume(ctx, env.Log, &env.Meter.Lag)
	return &Lookup{
		table:    located.table,
		env:      env,
		consumer: consumer,
		ends:     consumer.WatchEnds(),
		decoder:  decoder,
		latest:   newLatestRows(decoder.rows),
		applied:  maps.Clone(consumer.Start),
		memory:   located.cluster.Lookups,
	}
}

// Receive waits for the next records, and returns a function that applies them to the table.
func (l *Lookup) Receive(ctx context.Context) (apply func() error, _ error) {
	batch, err := l.consumer.Next(ctx)
	if err != nil {
		return nil, err
	}
	return func() error { return l.apply(ctx, batch) }, nil
}

// Mark asks the brokers where the topic ends. reached reports whether the records up to there have been applied.
func (l *Lookup) Mark(ctx context.Context) (reached func() bool, _ error) {
	ahead, err := l.ends.Now(ctx)
	if err != nil {
		return nil, err
	}
	reached = func() bool {
		maps.DeleteFunc(ahead, func(p kafka.Partition, end int64) bool { return l.applied[p] >= end })
		if len(ahead) > 0 {
			return false
		}
		l.stopWaitTimer()
		return true
	}
	if !reached() {
		l.startWaitTimer()
	}
	return reached, nil
}

func (l *Lookup) startWaitTimer() {
	l.waitTimer = time.AfterFunc(longWait, func() {
		l.env.Log(fmt.Sprintf("Waiting for the lookup table's topic %q to be read to its end. "+
			"A transaction that is open there holds that up.", l.table.label()))
	})
}

func (l *Lookup) stopWaitTimer() {
	if l.waitTimer != nil {
		l.waitTimer.Stop()
	}
}

func (l *Lookup) apply(ctx context.Context, batch kafka.Batch) error {
	l.decoder.batch = batch.Records
	defer func() { l.decoder.batch = nil }()
	for i := range batch.Records {
		record := &batch.Records[i]
		added, err := l.decoder.add(ctx, record)
		if err != nil {
			return err
		}
		if added {
			l.latest.upsertLast(l.decoder.keys.Children, record.Value == nil)
			l.env.Meter.Rows.Add(1)
		}
	}
	maps.Copy(l.applied, batch.Reached)
	l.decoder.reportSkippedIfDue()
	if len(batch.Records) == 0 {
		return nil
	}
	return l.fitMemory()
}

// fitMemory reserves what the table takes, or fails. Replaced rows never count towards a failure.
func (l *Lookup) fitMemory() error {
	if l.latest.isWorthCompacting() {
		l.latest.compact()
	}
	fits := l.tryReserve(l.latest.size())
	if !fits && l.latest.deadCount() > 0 {
		l.latest.compact()
		fits = l.tryReserve(l.latest.size())
	}
	if fits {
		return nil
	}
	return engine.Errorf(engine.Exhausted, "The lookup table of topic %q has reached %d rows in %s, "+
		"and all lookup tables together are over lookup_memory, which is %s",
		l.table.label(), l.latest.liveCount(), bytesize.Bytes(l.latest.size()), bytesize.Bytes(l.memory.limit))
}

// tryReserve changes the table's reservation to size, and reports whether there was room for that.
func (l *Lookup) tryReserve(size int64) bool {
	growth := size - l.reserved
	if growth <= 0 {
		l.memory.bytes.Release(-growth)
	} else if !l.memory.bytes.TryAcquire(growth) {
		return false
	}
	l.reserved = size
	return true
}

// Scan returns a function that gives the table's rows, and then io.EOF. The table must not change meanwhile.
func (l *Lookup) Scan() func() (*column.Vector, error) { return l.latest.scan() }

// Close stops reading, and gives the memory back.
func (l *Lookup) Close() {
	l.stopWaitTimer()
	l.consumer.Close()
	l.decoder.reportSkipped()
	l.ends.Close()
	l.tryReserve(0)
}
