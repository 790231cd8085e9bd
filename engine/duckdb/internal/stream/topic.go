package stream

import (
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/kafka"
)

const (
	maxBatchRows = 16 << 10
	// The first skipped messages get a log line each. After them there is a count now and then.
	skipsLoggedSingly = 10
	skipCountInterval = 10 * time.Second
)

// topicFields are the columns of a topic that is read without DDL.
var topicFields = []column.Field{
	field("partition", column.Int),
	field("offset", column.BigInt),
	field("timestamp", column.Timestamp),
	field("key", column.String),
	field("value", column.String),
}

// topicSource looks for its cluster only when it is read, so that its view can still be listed and dropped.
func topicSource(clusters Clusters, clusterName, topic string) Source {
	return Source{
		Name:   fmt.Sprintf("topic %q", topic),
		Fields: topicFields,
		Open: func(ctx context.Context, log func(string)) (Reader, error) {
			cluster, err := clusters.named(clusterName)
			if err != nil {
				return nil, err
			}
			reader := &topicReader{topic: topic, rows: newRows(topicFields), decode: decodeUntyped, log: log}
			return reader.open(ctx, cluster, kafka.Range{})
		},
	}
}

func decodeUntyped(rows *column.Vector, record *kafka.Record) error {
	columns := rows.Children
	columns[0].AppendInt(int64(record.Partition))
	columns[1].AppendInt(record.Offset)
	appendRecordTime(columns[2], record)
	appendAsText(columns[3], record.Key)
	appendAsText(columns[4], record.Value)
	rows.EndRow()
	return nil
}

func appendRecordTime(values *column.Vector, record *kafka.Record) {
	switch {
	case record.Time.UnixMilli() < 0:
		values.AppendNull()
	case values.Type.Kind == column.TimestampNanos:
		values.AppendInt(record.Time.UnixNano())
	default:
		values.AppendInt(record.Time.UnixMicro())
	}
}

// appendAsText shows each byte that is not UTF-8 as \xNN, so that any topic can be looked at.
func appendAsText(values *column.Vector, raw []byte) {
	if raw == nil {
		values.AppendNull()
		return
	}
	text := raw
	if !utf8.Valid(raw) {
		text = nil
		for len(raw) > 0 {
			r, size := utf8.DecodeRune(raw)
			if r == utf8.RuneError && size == 1 {
				text = fmt.Appendf(text, `\x%02X`, raw[0])
			} else {
				text = append(text, raw[:size]...)
			}
			raw = raw[size:]
		}
	}
	values.AppendBytes(text)
}

// topicReader decodes a consumer's records into rows.
type topicReader struct {
	topic string
	rows  *column.Vector
	// decode adds a row, or none. On an error it may leave one unfinished.
	decode        func(rows *column.Vector, record *kafka.Record) error
	skipMalformed bool
	log           func(line string)

	consumer          *kafka.Consumer
	pending           []kafka.Record
	err               error
	skipped, reported int64
	reportedAt        time.Time
}

func (r *topicReader) open(ctx context.Context, cluster kafka.Cluster, wanted kafka.Range) (_ Reader, err error) {
	if r.consumer, err = kafka.Open(ctx, cluster, r.topic, wanted, r.log); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *topicReader) Read(ctx context.Context) (*column.Vector, error) {
	r.rows.Truncate(0)
	for r.rows.Len() == 0 && r.err == nil {
		if len(r.pending) == 0 {
			r.pending = nil
			r.pending, r.err = r.consumer.Next(ctx)
		}
		r.decodePending()
		if r.err != nil || time.Since(r.reportedAt) > skipCountInterval {
			r.reportSkipped()
		}
	}
	if r.rows.Len() == 0 {
		return nil, r.err
	}
	return r.rows, nil
}

func (r *topicReader) decodePending() {
	for ; len(r.pending) > 0 && r.rows.Len() < maxBatchRows && r.err == nil; r.pending = r.pending[1:] {
		record := &r.pending[0]
		err := r.decode(r.rows, record)
		if err == nil {
			continue
		}
		r.rows.Truncate(r.rows.Len())
		if !r.skipMalformed {
			r.err = engine.Errorf(engine.Data, "Malformed message at %s: %w. To skip such messages, declare the table with '%s'='true'",
				r.place(record), err, skipOption)
		} else if r.skipped++; r.skipped <= skipsLoggedSingly {
			r.reported = r.skipped
			r.log(fmt.Sprintf("Skipped a malformed message (%d so far) at %s: %v", r.skipped, r.place(record), err))
		}
	}
}

func (r *topicReader) place(record *kafka.Record) string {
	return fmt.Sprintf("topic %q, partition %d, offset %d", r.topic, record.Partition, record.Offset)
}

func (r *topicReader) reportSkipped() {
	if r.skipped > r.reported {
		r.reported, r.reportedAt = r.skipped, time.Now()
		r.log(fmt.Sprintf("Skipped %d malformed messages so far in topic %q.", r.skipped, r.topic))
	}
}

func (r *topicReader) Close() {
	r.consumer.Close()
	r.reportSkipped()
}
