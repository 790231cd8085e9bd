package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

const (
	// The first skipped messages get a log line each. After them there is a count at most once in an interval.
	skipsLoggedSingly = 10
	skipCountInterval = 10 * time.Second
)

// rowDecoder makes rows of a table's records, and deals with the malformed ones.
type rowDecoder struct {
	table *kafkaTable
	env   Env
	// rows has a child for each of the table's fields.
	rows *column.Vector
	// isLookup is the table's. Its records must have keys, and its tombstones get a row that holds only the key.
	isLookup bool
	// decodeKey is nil for a table that reads no key.
	decodeKey, decodeValue format.Decoder

	// record is the one that is being decoded.
	record *kafka.Record

	// skipped counts the malformed messages, and reported those that the log has told of.
	skipped, reported int64
	reportedAt        time.Time
}

func newRowDecoder(k *kafkaTable, cluster Cluster, env Env) *rowDecoder {
	d := &rowDecoder{table: k, env: env, rows: column.NewRows(k.Fields), isLookup: k.isLookup()}
	formatEnv := cluster.formatEnv(env.Log)
	formatEnv.Headers = func() []kmsg.Header { return d.record.Headers }
	valueColumns := formatColumns(k.valueFields(), pick(d.rows.Children, k.value.positions))
	d.decodeValue = k.value.format.NewDecoder(formatEnv, valueColumns)
	if k.hasKey() {
		keyColumns := formatColumns(k.keyFields(), pick(d.rows.Children, k.key.positions))
		d.decodeKey = k.key.format.NewDecoder(formatEnv, keyColumns)
	}
	return d
}

// formatColumns pairs fields with the vectors that a format's decoder is to fill, at every depth.
func formatColumns(fields []sqltype.Field, vectors []*column.Vector) []format.Column {
	columns := make([]format.Column, len(fields))
	for i, field := range fields {
		children := formatColumns(field.Type.Fields, vectors[i].Children)
		columns[i] = format.Column{Field: field, Values: vectors[i], Children: children}
	}
	return columns
}

// add appends a record's row to rows, if it has one.
func (d *rowDecoder) add(ctx context.Context, record *kafka.Record) (added bool, _ error) {
	// A tombstone is no row of an event table, as in Flink, unless the format is raw.
	if record.Value == nil && !d.isLookup && !format.IsRaw(d.table.value.format) {
		return false, nil
	}
	d.record = record
	row := d.rows.Len()
	failed, err := d.decode(ctx, record, row)
	if err == nil {
		d.rows.EndRow()
		return true, nil
	}
	d.rows.Truncate(row)
	_, isOtherFault := errors.AsType[*engine.Error](err)
	switch {
	case isOtherFault || ctx.Err() != nil:
		return false, err
	case errors.Is(err, format.ErrNoRow):
		return false, nil
	}
	return false, d.skipOrFail(record, failed, err)
}

// decode appends a record's values to the columns. With an error it returns the part that is at fault.
// A column that is in both parts is taken from the key, since that is decoded first.
func (d *rowDecoder) decode(ctx context.Context, record *kafka.Record, row int) (failed *part, _ error) {
	k := d.table
	for i, key := range k.Metadata {
		if key != "" {
			appendMetadata(d.rows.Children[i], key, record)
		}
	}
	if record.Key == nil && d.isLookup {
		return &k.key, errors.New("it has no key")
	}
	if record.Key != nil && d.decodeKey != nil {
		if err := d.decodeKey(ctx, record.Topic, record.Key, row); err != nil {
			return &k.key, fmt.Errorf("in its key: %w", err)
		}
	}
	if record.Value != nil {
		if err := d.decodeValue(ctx, record.Topic, record.Value, row); err != nil {
			return &k.value, err
		}
	}
	return d.fillAbsentParts(record, row)
}

// fillAbsentParts gives a NULL to the columns of a key or a value that the record does not have.
func (d *rowDecoder) fillAbsentParts(record *kafka.Record, row int) (failed *part, _ error) {
	k := d.table
	for i, values := range d.rows.Children {
		if values.Len() > row {
			continue
		}
		field := &k.Fields[i]
		switch {
		case field.NotNull && record.Value != nil:
			return &k.key, fmt.Errorf("it has no key, and the column %s is NOT NULL", field.Name)
		case field.NotNull && !d.isLookup:
			return &k.value, fmt.Errorf("it has no value, and the column %s is NOT NULL", field.Name)
		}
		values.AppendNull()
	}
	return nil, nil
}

// skipOrFail counts and logs a malformed message if the table skips those, and otherwise returns the user's error.
func (d *rowDecoder) skipOrFail(record *kafka.Record, failed *part, cause error) error {
	place := fmt.Sprintf("topic %q, partition %d, offset %d", record.Topic, record.Index, record.Offset)
	if !failed.skipsMalformed {
		return engine.Errorf(engine.Data, "Malformed message at %s: %w. "+
			"To skip such messages, declare the table with '%s'='true'", place, cause, failed.skipOption)
	}
	d.env.Meter.Skipped.Add(1)
	d.skipped++
	if d.skipped <= skipsLoggedSingly {
		d.reported = d.skipped
		d.env.Log(fmt.Sprintf("Skipped a malformed message (%d so far) at %s: %v", d.skipped, place, cause))
	}
	return nil
}

// reportSkipped logs the count of skipped messages, if it has grown.
func (d *rowDecoder) reportSkipped() {
	if d.skipped == d.reported {
		return
	}
	d.reported = d.skipped
	d.reportedAt = time.Now()
	d.env.Log(fmt.Sprintf("Skipped %d malformed messages so far in topic %q.", d.skipped, d.table.label()))
}

// reportSkippedIfDue is reportSkipped, at most once in skipCountInterval.
func (d *rowDecoder) reportSkippedIfDue() {
	if d.skipped > d.reported && time.Since(d.reportedAt) > skipCountInterval {
		d.reportSkipped()
	}
}
