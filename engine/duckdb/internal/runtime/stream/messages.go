package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/format"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

const (
	// The first skipped messages get a log line each. After them there is a count now and then.
	skipsLoggedSingly = 10
	skipCountInterval = 10 * time.Second
)

// messages is a consumer of a table's topics, and makes rows of its records.
type messages struct {
	located
	Env
	consumer               *kafka.Consumer
	rows                   *column.Vector
	keepsTombstones        bool
	decodeKey, decodeValue format.Decoder

	skipped, reported int64
	reportedAt        time.Time
}

// located is a table whose offsets have been fixed.
type located struct {
	*kafkaTable
	from   Cluster
	extent *kafka.Extent
}

func (k *kafkaTable) locate(ctx context.Context, env Env, end kafka.Point) (l located, err error) {
	l.kafkaTable = k
	if l.from, err = k.findCluster(); err != nil {
		return l, err
	}
	wanted := k.wanted
	wanted.End, wanted.Wanted = end, env.Wanted
	if l.extent, err = l.from.Locate(ctx, wanted); err == nil && !k.isLookup() {
		l.extent.LogOpenTransactions(env.Log)
	}
	return l, err
}

func (l located) consume(ctx context.Context, env Env) *messages {
	k := l.kafkaTable
	m := &messages{located: l, Env: env, keepsTombstones: k.isLookup(), rows: column.NewRows(k.fields)}
	formatEnv := m.from.formatEnv(env.Log)
	m.decodeValue = k.value.NewDecoder(formatEnv, format.Target{Fields: pick(k.fields, k.inValue), Columns: pick(m.rows.Children, k.inValue)})
	if k.key.Format != nil {
		m.decodeKey = k.key.NewDecoder(formatEnv, format.Target{Fields: k.keyFields(), Columns: pick(m.rows.Children, k.inKey)})
	}
	m.consumer = l.extent.Consume(ctx, env.Log, &env.Meter.Lag)
	return m
}

// add appends a record's row, if it has one. A lookup table's tombstone has one that holds its key.
func (m *messages) add(ctx context.Context, record *kafka.Record) (added bool, _ error) {
	// A tombstone is otherwise no row, as in Flink.
	if record.Value == nil && !m.keepsTombstones && !format.IsRaw(m.value.Format) {
		return false, nil
	}
	row := m.rows.Len()
	failed, err := m.decode(ctx, record, row)
	if err == nil {
		m.rows.EndRow()
		return true, nil
	}
	m.rows.Truncate(row)
	if _, notTheMessage := errors.AsType[*engine.Error](err); notTheMessage || ctx.Err() != nil {
		return false, err
	} else if errors.Is(err, format.ErrNoRow) {
		return false, nil
	}
	place := fmt.Sprintf("topic %q, partition %d, offset %d", record.Topic, record.Index, record.Offset)
	if !failed.skips {
		return false, engine.Errorf(engine.Data, "Malformed message at %s: %w. To skip such messages, declare the table with '%s'='true'", place, err, failed.skipOption)
	}
	m.Meter.Skipped.Add(1)
	if m.skipped++; m.skipped <= skipsLoggedSingly {
		m.reported = m.skipped
		m.Log(fmt.Sprintf("Skipped a malformed message (%d so far) at %s: %v", m.skipped, place, err))
	}
	return false, nil
}

// decode takes a field that is in both parts from the key. It returns the part that has failed.
func (m *messages) decode(ctx context.Context, record *kafka.Record, row int) (*part, error) {
	for i, key := range m.metadata {
		appendMetadata(m.rows.Children[i], key, record)
	}
	if record.Key == nil && m.keepsTombstones {
		return &m.key, errors.New("it has no key")
	} else if record.Key != nil && m.decodeKey != nil {
		if err := m.decodeKey(ctx, record.Topic, record.Key, row); err != nil {
			return &m.key, fmt.Errorf("in its key: %w", err)
		}
	}
	if record.Value != nil {
		if err := m.decodeValue(ctx, record.Topic, record.Value, row); err != nil {
			return &m.value, err
		}
	}
	for i, values := range m.rows.Children {
		switch {
		case values.Len() > row:
		case m.fields[i].NotNull && record.Value != nil:
			return &m.key, fmt.Errorf("it has no key, and the column %s is NOT NULL", m.fields[i].Name)
		case m.fields[i].NotNull && !m.keepsTombstones:
			return &m.value, fmt.Errorf("it has no value, and the column %s is NOT NULL", m.fields[i].Name)
		default:
			values.AppendNull()
		}
	}
	return nil, nil
}

// reportSkipped logs the count if it has grown, and unless it is the last time, only now and then.
func (m *messages) reportSkipped(last bool) {
	if m.skipped > m.reported && (last || time.Since(m.reportedAt) > skipCountInterval) {
		m.reported, m.reportedAt = m.skipped, time.Now()
		m.Log(fmt.Sprintf("Skipped %d malformed messages so far in topic %q.", m.skipped, m.label()))
	}
}

func (m *messages) Close() {
	m.consumer.Close()
	m.reportSkipped(true)
}
