package stream

import (
	"context"
	"fmt"
	"io"
	"maps"
	"sync/atomic"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

const (
	// keyOverhead is what a key takes in the index beside its bytes.
	keyOverhead = 64
	scanRows    = 2048
	// A wait for the topic that lasts this long is logged.
	longWait = 5 * time.Second
)

// LookupMemory is the limit that the lookup tables of all queries share.
type LookupMemory struct {
	Limit int64
	used  atomic.Int64
}

// Lookup keeps the latest row for each key of a topic. It is an epoch.Lookup.
type Lookup struct {
	*messages
	ends    *kafka.Ends
	applied kafka.Offsets
	waiting *time.Timer

	// index finds a key's row. A row that has been replaced stays where it is, marked as dead, until half of them are.
	index    map[string]int
	dead     []bool
	keyBytes int64
	charged  int64
	key      []byte
}

func (k *kafkaTable) follow(ctx context.Context, env Env) (*Lookup, error) {
	l, err := k.locate(ctx, env, kafka.Point{})
	if err != nil {
		return nil, err
	}
	return l.newLookup(ctx, env), nil
}

func (l located) newLookup(ctx context.Context, env Env) *Lookup {
	m := l.consume(ctx, env)
	return &Lookup{messages: m, ends: m.consumer.WatchEnds(), applied: maps.Clone(m.consumer.Start), index: map[string]int{}}
}

// Receive waits for the next records.
func (l *Lookup) Receive(ctx context.Context) (apply func() error, _ error) {
	batch, err := l.consumer.Next(ctx)
	return func() error { return l.apply(ctx, batch) }, err
}

// Mark asks the brokers where the topic ends.
func (l *Lookup) Mark(ctx context.Context) (reached func() bool, _ error) {
	ends, err := l.ends.Now(ctx)
	reached = func() bool {
		maps.DeleteFunc(ends, func(partition kafka.Partition, end int64) bool { return l.applied[partition] >= end })
		if len(ends) == 0 {
			l.stopWaiting()
		}
		return len(ends) == 0
	}
	if err == nil && !reached() {
		l.startWaiting()
	}
	return reached, err
}

func (l *Lookup) startWaiting() {
	l.waiting = time.AfterFunc(longWait, func() {
		l.Log(fmt.Sprintf("Waiting for the lookup table's topic %q to be read to its end. A transaction that is open there holds that up.", l.label()))
	})
}

func (l *Lookup) stopWaiting() {
	if l.waiting != nil {
		l.waiting.Stop()
	}
}

func (l *Lookup) apply(ctx context.Context, batch kafka.Batch) error {
	for i := range batch.Records {
		if added, err := l.add(ctx, &batch.Records[i]); err != nil {
			return err
		} else if added {
			l.upsertLast(batch.Records[i].Value == nil)
			l.Meter.Rows.Add(1)
		}
	}
	if l.needsCompacting() {
		l.compact()
	}
	maps.Copy(l.applied, batch.Reached)
	l.reportSkipped(false)
	if memory := l.from.Lookups; l.charge(l.size()) > memory.Limit && len(batch.Records) > 0 {
		return engine.Errorf(engine.Exhausted, "The lookup table of topic %q has reached %d rows in %s, and all lookup tables together are over lookup_memory, which is %s",
			l.label(), len(l.index), bytesize.Bytes(l.charged), bytesize.Bytes(memory.Limit))
	}
	return nil
}

func (l *Lookup) size() int64 { return l.rows.Size() + int64(cap(l.dead)) + l.keyBytes }

// needsCompacting holds once half the rows are dead and that is worth the work, or before any would count towards a refusal.
func (l *Lookup) needsCompacting() bool {
	const worthwhileBytes = 1 << 20
	dead, size, memory := len(l.dead)-len(l.index), l.size(), l.from.Lookups
	return dead > len(l.index) && (dead > scanRows || size > worthwhileBytes) ||
		dead > 0 && size > l.charged && memory.used.Load()+size-l.charged > memory.Limit
}

// charge returns what all lookup tables hold, or nothing if this one has not grown.
func (l *Lookup) charge(size int64) int64 {
	growth := size - l.charged
	if l.charged = size; growth <= 0 {
		l.from.Lookups.used.Add(growth)
		return 0
	}
	return l.from.Lookups.used.Add(growth)
}

// upsertLast compares keys by their columns' values, since JSON can spell one key in several ways.
func (l *Lookup) upsertLast(isTombstone bool) {
	row := l.rows.Len() - 1
	l.key = l.key[:0]
	for _, i := range l.inKey {
		l.key = l.rows.Children[i].AppendKey(l.key, row)
	}
	old, existed := l.index[string(l.key)]
	if existed {
		l.dead[old] = true
		l.keyBytes -= int64(len(l.key) + keyOverhead)
	}
	if isTombstone {
		l.rows.Truncate(row)
		delete(l.index, string(l.key))
		return
	}
	l.index[string(l.key)], l.dead = row, append(l.dead, false)
	l.keyBytes += int64(len(l.key) + keyOverhead)
}

func (l *Lookup) compact() {
	live, places := column.NewRows(l.fields), make([]int, len(l.dead))
	for row, isDead := range l.dead {
		if places[row] = live.Len(); !isDead {
			live.AppendRow(l.rows, row)
		}
	}
	// A map keeps the room of its deleted keys.
	index := make(map[string]int, len(l.index))
	for key, row := range l.index {
		index[key] = places[row]
	}
	l.index, l.dead = index, make([]bool, live.Len())
	// The decoders hold on to the columns themselves.
	for i, values := range l.rows.Children {
		*values = *live.Children[i]
	}
	live.Children = l.rows.Children
	*l.rows = *live
}

// Scan returns a function that gives the rows, and then io.EOF. The table must not change meanwhile.
func (l *Lookup) Scan() func() (*column.Vector, error) {
	next := 0
	var live *column.Vector
	return func() (*column.Vector, error) {
		if next == 0 && len(l.index) == len(l.dead) && len(l.dead) > 0 {
			next = len(l.dead)
			return l.rows, nil
		} else if live == nil {
			live = column.NewRows(l.fields)
		}
		for live.Truncate(0); next < len(l.dead) && live.Len() < scanRows; next++ {
			if !l.dead[next] {
				live.AppendRow(l.rows, next)
			}
		}
		if live.Len() == 0 {
			return nil, io.EOF
		}
		return live, nil
	}
}

// Close gives the memory back.
func (l *Lookup) Close() {
	l.stopWaiting()
	l.messages.Close()
	l.ends.Close()
	l.charge(0)
}
