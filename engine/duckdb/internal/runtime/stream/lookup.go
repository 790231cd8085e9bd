package stream

import (
	"context"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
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

	// add applies a record to latest.
	add    func(ctx context.Context, record *kafka.Record) error
	memory reservation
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
	l := newLookup(ctx, located, env, decoder, newLatestRows(decoder.rows))
	l.add = l.upsert
	return l
}

// newLookup starts to read. The caller sets add.
func newLookup(ctx context.Context, located locatedTable, env Env, decoder *rowDecoder, latest *latestRows) *Lookup {
	consumer := located.extent.Consume(ctx, env.Log, &env.Meter.Lag)
	return &Lookup{
		table:    located.table,
		env:      env,
		consumer: consumer,
		ends:     consumer.WatchEnds(),
		decoder:  decoder,
		latest:   latest,
		applied:  maps.Clone(consumer.Start),
		memory:   reservation{table: located.table, memory: located.cluster.Lookups},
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
		if err := l.add(ctx, &batch.Records[i]); err != nil {
			return err
		}
	}
	maps.Copy(l.applied, batch.Reached)
	l.decoder.reportSkippedIfDue()
	if len(batch.Records) == 0 {
		return nil
	}
	return l.memory.fit(l.latest)
}

// upsert is add for a topic whose records each replace or delete the row of their key.
func (l *Lookup) upsert(ctx context.Context, record *kafka.Record) error {
	added, err := l.decoder.add(ctx, record)
	if added {
		l.latest.upsertLast(l.decoder.keys.Children, record.Value == nil)
		l.env.Meter.Rows.Add(1)
	}
	return err
}

// Scan returns a function that gives the table's rows, and then io.EOF. The table must not change meanwhile.
func (l *Lookup) Scan() func() (*column.Vector, error) { return l.latest.scan() }

// Close stops reading, and gives the memory back.
func (l *Lookup) Close() {
	l.stopWaitTimer()
	l.consumer.Close()
	l.decoder.reportSkipped()
	l.ends.Close()
	l.memory.resize(0)
}
