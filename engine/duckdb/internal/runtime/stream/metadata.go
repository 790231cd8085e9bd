package stream

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// appendMetadata appends the part of a record that a METADATA key names. The parser has checked the column's type.
func appendMetadata(values *column.Vector, key string, record *kafka.Record) {
	switch key {
	case flinkddl.MetadataTopic:
		values.AppendBytes([]byte(record.Topic))
	case flinkddl.MetadataPartition:
		values.AppendInt(int64(record.Index))
	case flinkddl.MetadataOffset:
		values.AppendInt(record.Offset)
	case flinkddl.MetadataTimestamp:
		appendTimestamp(values, record.Time)
	case flinkddl.MetadataTimestampType:
		values.AppendBytes([]byte(timestampType(record)))
	case flinkddl.MetadataLeaderEpoch:
		values.AppendInt(int64(record.LeaderEpoch))
	case flinkddl.MetadataHeaders:
		if values.Type.Kind == sqltype.List {
			appendHeaderList(values, record.Headers)
		} else {
			appendHeaderMap(values, record.Headers)
		}
	}
}

// appendTimestamp appends a record's time, or NULL for a record that has none.
func appendTimestamp(values *column.Vector, moment time.Time) {
	switch {
	case moment.UnixMilli() < 0:
		values.AppendNull()
	case values.Type.Kind == sqltype.TimestampNanos:
		values.AppendInt(moment.UnixNano())
	default:
		values.AppendInt(moment.UnixMicro())
	}
}

// timestampType returns Kafka's name for the clock that stamped a record.
func timestampType(record *kafka.Record) string {
	if record.StampedByBroker {
		return "LogAppendTime"
	}
	return "CreateTime"
}

// appendHeaderList appends all the headers in their order, each as a struct of its key and its value.
func appendHeaderList(values *column.Vector, headers []kmsg.Header) {
	pairs := values.Children[0]
	for _, header := range headers {
		format.AppendAsText(pairs.Children[0], []byte(header.Key))
		format.AppendAsText(pairs.Children[1], header.Value)
		pairs.EndRow()
	}
	values.EndRow()
}

// appendHeaderMap appends headers as a map. Of a repeated header it keeps the last, since a map's keys are unique.
func appendHeaderMap(values *column.Vector, headers []kmsg.Header) {
	last := make(map[string]int, len(headers))
	for i, header := range headers {
		last[header.Key] = i
	}
	keys, items := values.Children[0], values.Children[1]
	for i, header := range headers {
		if last[header.Key] != i {
			continue
		}
		format.AppendAsText(keys, []byte(header.Key))
		if items.Type.Kind == sqltype.Bytes && header.Value != nil {
			items.AppendBytes(header.Value)
		} else {
			format.AppendAsText(items, header.Value)
		}
	}
	values.EndRow()
}

// headersOf is the reverse of appendHeaderMap, for a map as format.Value gives it. The headers are sorted by name.
func headersOf(entries map[string]any) []kmsg.Header {
	var headers []kmsg.Header
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		header := kmsg.Header{Key: name}
		switch value := entries[name].(type) {
		case []byte:
			header.Value = value
		case string:
			header.Value = []byte(value)
		}
		headers = append(headers, header)
	}
	return headers
}
