package stream

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// Sink writes the rows of an INSERT to a table's topic.
type Sink struct {
	table   *kafkaTable
	cluster Cluster
	topic   string
	// given are the positions of the fields that get a value, in the order of the INSERT's columns.
	given []int
	// encodeKey is nil for a table that has no key.
	encodeKey, encodeValue format.Encoder
	// writer is nil until the first rows have been encoded.
	writer *kafka.Writer
}

// OpenSink returns a sink for the columns that an INSERT lists, or for nil all that can be written.
// It touches no broker.
func (c Clusters) OpenSink(ctx context.Context, d Definition, names []string, log func(string)) (*Sink, error) {
	k, err := c.writableTable(d)
	if err != nil {
		return nil, err
	}
	cluster, err := k.findCluster()
	if err != nil {
		return nil, err
	}
	given, err := k.insertedFields(names)
	if err != nil {
		return nil, err
	}
	s := &Sink{table: k, cluster: cluster, topic: k.wanted.Topics[0], given: given}
	s.encodeValue, err = s.newEncoder(ctx, k.value, k.valueFields(), log)
	if err != nil {
		return nil, err
	}
	if k.hasKey() {
		s.encodeKey, err = s.newEncoder(ctx, k.key, k.keyFields(), log)
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// InsertedFields returns the fields that an INSERT into a stream fills: the named ones, or with nil the usual ones.
func (c Clusters) InsertedFields(d Definition, names []string) ([]sqltype.Field, error) {
	k, err := c.writableTable(d)
	if err != nil {
		return nil, err
	}
	given, err := k.insertedFields(names)
	if err != nil {
		return nil, err
	}
	return (&Sink{table: k, given: given}).Fields(), nil
}

// writableTable returns a definition's table, if that is over exactly one topic.
func (c Clusters) writableTable(d Definition) (*kafkaTable, error) {
	t, err := d.table()
	if err != nil {
		return nil, err
	}
	if t.isGenerated() {
		return nil, engine.Errorf(engine.Unsupported, "A table of the connector '%s' takes no rows", datagenConnector)
	}
	k, err := newKafkaTable(t, c)
	if err != nil {
		return nil, err
	}
	if len(k.wanted.Topics) != 1 {
		return nil, engine.Errorf(engine.Unsupported,
			"A table of several topics takes no rows; declare one for the topic to write to")
	}
	return k, nil
}

// insertedFields returns the positions of the named fields, or for nil of all that can be written.
func (k *kafkaTable) insertedFields(names []string) ([]int, error) {
	writable := k.writableFields()
	if names == nil {
		return writable, nil
	}
	var given []int
	for _, name := range names {
		at := slices.IndexFunc(writable, func(i int) bool { return strings.EqualFold(k.Fields[i].Name, name) })
		if at < 0 || slices.Contains(given, writable[at]) {
			return nil, engine.Errorf(engine.Invalid,
				"The column %s is listed twice, or is none that can be written", name)
		}
		given = append(given, writable[at])
	}
	for _, i := range writable {
		if k.isRequired(i) && !slices.Contains(given, i) {
			return nil, engine.Errorf(engine.Invalid, "The column %s needs a value", k.Fields[i].Name)
		}
	}
	return given, nil
}

// writableFields returns the positions of the message's fields, and of the timestamp and the headers unless those
// are VIRTUAL.
func (k *kafkaTable) writableFields() []int {
	var positions []int
	for i, key := range k.Metadata {
		at := slices.IndexFunc(k.Columns, func(c flinkddl.Column) bool { return c.Name == k.Fields[i].Name })
		isSetByProducer := key == flinkddl.MetadataTimestamp || key == flinkddl.MetadataHeaders
		if key == "" || isSetByProducer && !k.Columns[at].Virtual {
			positions = append(positions, i)
		}
	}
	return positions
}

// isRequired reports whether an INSERT must give the field at a position a value that is not NULL.
func (k *kafkaTable) isRequired(position int) bool {
	field := k.Fields[position]
	return field.NotNull || slices.Contains(k.PrimaryKey, field.Name)
}

// newEncoder returns the encoder of the key or the value, whose fields are given.
func (s *Sink) newEncoder(
	ctx context.Context, p part, fields []sqltype.Field, log func(string),
) (format.Encoder, error) {
	env := s.cluster.formatEnv(log)
	for i, position := range p.positions {
		if !slices.Contains(s.given, position) {
			env.Omitted = append(env.Omitted, fields[i].Name)
		}
	}
	return p.format.NewEncoder(ctx, env, s.topic, fields)
}

// Fields returns the columns that Write takes.
func (s *Sink) Fields() []sqltype.Field {
	fields := pick(s.table.Fields, s.given)
	for i, position := range s.given {
		fields[i].NotNull = s.table.isRequired(position)
	}
	return fields
}

// Write returns once the brokers have acknowledged the rows. If one of them cannot be encoded, none is sent.
func (s *Sink) Write(ctx context.Context, rows arrow.RecordBatch) error {
	fields := s.Fields()
	records := make([]kafka.Record, rows.NumRows())
	for row := range records {
		record, err := s.encodeRow(rows, row, fields)
		if err != nil {
			return engine.Errorf(engine.Data, "Row %d cannot be written: %w", s.Written()+int64(row)+1, err)
		}
		records[row] = record
	}
	if s.writer == nil {
		writer, err := s.cluster.OpenWriter(ctx, s.topic)
		if err != nil {
			return err
		}
		s.writer = writer
	}
	return s.writer.Write(ctx, records)
}

// encodeRow makes a record of one row, whose columns are the given fields.
func (s *Sink) encodeRow(rows arrow.RecordBatch, row int, fields []sqltype.Field) (record kafka.Record, err error) {
	// values has one for each of the table's fields. Those that the INSERT does not list stay nil.
	values := make([]any, len(s.table.Fields))
	for i, position := range s.given {
		values[position], err = format.Value(rows.Column(i), row, fields[i])
		if err != nil {
			return record, err
		}
	}
	record = s.recordWithMetadata(values)
	if record.Time.UnixMilli() <= 0 {
		return record, errors.New("a record's timestamp must be after 1970")
	}
	record.Value, err = s.encodeValue(pick(values, s.table.value.positions))
	if err != nil || s.encodeKey == nil {
		return record, err
	}
	record.Key, err = s.encodeKey(pick(values, s.table.key.positions))
	return record, err
}

// recordWithMetadata returns a record with the row's headers and its timestamp, which by default is the present.
func (s *Sink) recordWithMetadata(values []any) kafka.Record {
	record := kafka.Record{Time: time.Now()}
	for i, key := range s.table.Metadata {
		switch key {
		case flinkddl.MetadataTimestamp:
			if moment, isGiven := values[i].(time.Time); isGiven {
				record.Time = moment
			}
		case flinkddl.MetadataHeaders:
			if headers, isGiven := values[i].(map[string]any); isGiven {
				record.Headers = headersOf(headers)
			}
		}
	}
	return record
}

// Written counts the rows that have been acknowledged.
func (s *Sink) Written() int64 {
	if s.writer == nil {
		return 0
	}
	return s.writer.Written
}

// Close closes the sockets.
func (s *Sink) Close() {
	if s.writer != nil {
		s.writer.Close()
	}
}
