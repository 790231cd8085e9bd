package stream

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/format"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// Sink writes rows to a table's topic.
type Sink struct {
	*kafkaTable
	to Cluster
	// given are the positions of the fields that get a value.
	given                  []int
	encodeKey, encodeValue format.Encoder
	producer               *kafka.Writer
}

// OpenSink takes the columns that an INSERT lists, or none for all that can be written. It touches no broker.
func (c Clusters) OpenSink(ctx context.Context, d Definition, names []string, log func(string)) (*Sink, error) {
	t, err := d.table()
	if err != nil {
		return nil, err
	} else if t.isGenerated() {
		return nil, engine.Errorf(engine.Unsupported, "A table of the connector '%s' takes no rows", generatedConnector)
	}
	s := &Sink{}
	if s.kafkaTable, err = t.kafkaTable(c); err != nil {
		return nil, err
	} else if len(s.wanted.Topics) != 1 {
		return nil, engine.Errorf(engine.Unsupported, "A table of several topics takes no rows; declare one for the topic to write to")
	}
	if s.to, err = s.findCluster(); err != nil {
		return nil, err
	}
	if err := s.choose(names); err != nil {
		return nil, err
	}
	newEncoder := func(p part, fields []column.Field, positions []int) (format.Encoder, error) {
		env := s.to.formatEnv(log)
		for i, position := range positions {
			if !slices.Contains(s.given, position) {
				env.Omitted = append(env.Omitted, fields[i].Name)
			}
		}
		return p.NewEncoder(ctx, env, s.wanted.Topics[0], fields)
	}
	if s.encodeValue, err = newEncoder(s.value, pick(s.fields, s.inValue), s.inValue); err == nil && s.key.Format != nil {
		s.encodeKey, err = newEncoder(s.key, s.keyFields(), s.inKey)
	}
	return s, err
}

func (s *Sink) choose(names []string) error {
	var writable []int
	for i, f := range s.fields {
		c := s.columns[slices.IndexFunc(s.columns, func(c tableColumn) bool { return c.name == f.Name })]
		if key := s.metadata[i]; key == "" || !c.virtual && (key == "timestamp" || key == "headers") {
			writable = append(writable, i)
		}
	}
	for _, name := range names {
		at := slices.IndexFunc(writable, func(i int) bool { return strings.EqualFold(s.fields[i].Name, name) })
		if at < 0 || slices.Contains(s.given, writable[at]) {
			return engine.Errorf(engine.Invalid, "The column %s is listed twice, or is none that can be written", name)
		}
		s.given = append(s.given, writable[at])
	}
	if names == nil {
		s.given = writable
	}
	for _, i := range writable {
		if s.isRequired(i) && !slices.Contains(s.given, i) {
			return engine.Errorf(engine.Invalid, "The column %s needs a value", s.fields[i].Name)
		}
	}
	return nil
}

func (s *Sink) isRequired(i int) bool {
	return s.fields[i].NotNull || slices.Contains(s.primaryKey, s.fields[i].Name)
}

// Fields are the columns that Write takes.
func (s *Sink) Fields() []column.Field {
	fields := pick(s.fields, s.given)
	for c, i := range s.given {
		fields[c].NotNull = s.isRequired(i)
	}
	return fields
}

// Write returns once the brokers have acknowledged the rows. If one of them cannot be encoded, none is sent.
func (s *Sink) Write(ctx context.Context, rows arrow.RecordBatch) (err error) {
	fields, records := s.Fields(), make([]kafka.Record, rows.NumRows())
	for row := range records {
		values := make([]any, len(s.fields))
		for c := 0; err == nil && c < len(fields); c++ {
			values[s.given[c]], err = format.Value(rows.Column(c), row, fields[c])
		}
		if err == nil {
			records[row], err = s.record(values)
		}
		if err != nil {
			return engine.Errorf(engine.Data, "Row %d cannot be written: %w", s.Written()+int64(row)+1, err)
		}
	}
	if s.producer == nil {
		if s.producer, err = s.to.OpenWriter(ctx, s.wanted.Topics[0]); err != nil {
			return err
		}
	}
	return s.producer.Write(ctx, records)
}

func (s *Sink) record(values []any) (record kafka.Record, err error) {
	record.Time = time.Now()
	for i, key := range s.metadata {
		if moment, isGiven := values[i].(time.Time); key == "timestamp" && isGiven {
			record.Time = moment
		} else if headers, isGiven := values[i].(map[string]any); key == "headers" && isGiven {
			record.Headers = headersOf(headers)
		}
	}
	if record.Time.UnixMilli() <= 0 {
		return record, errors.New("a record's timestamp must be after 1970")
	}
	if record.Value, err = s.encodeValue(pick(values, s.inValue)); err == nil && s.encodeKey != nil {
		record.Key, err = s.encodeKey(pick(values, s.inKey))
	}
	return record, err
}

func headersOf(entries map[string]any) (headers []kmsg.Header) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		value, _ := entries[name].([]byte)
		if text, isText := entries[name].(string); isText {
			value = append([]byte{}, text...)
		}
		headers = append(headers, kmsg.Header{Key: name, Value: value})
	}
	return headers
}

// Written counts the rows that have been acknowledged.
func (s *Sink) Written() int64 {
	if s.producer == nil {
		return 0
	}
	return s.producer.Written
}

// Close drops the sockets.
func (s *Sink) Close() {
	if s.producer != nil {
		s.producer.Close()
	}
}
