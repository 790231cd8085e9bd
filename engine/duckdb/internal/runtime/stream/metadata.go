package stream

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/format"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

var metadataTypes = map[string]struct {
	kinds []column.Kind
	names string
}{
	"topic":          {[]column.Kind{column.String}, "STRING"},
	"partition":      {[]column.Kind{column.Int, column.BigInt}, "INT or BIGINT"},
	"offset":         {[]column.Kind{column.BigInt}, "BIGINT"},
	"timestamp":      {[]column.Kind{column.Timestamp, column.TimestampNanos, column.TimestampZoned}, "TIMESTAMP or TIMESTAMP_LTZ"},
	"timestamp-type": {[]column.Kind{column.String}, "STRING"},
	"leader-epoch":   {[]column.Kind{column.Int}, "INT"},
	"headers":        {[]column.Kind{column.Map}, "MAP<STRING, BYTES> or MAP<STRING, STRING>"},
}

func checkMetadata(key string, f column.Field) error {
	wanted, known := metadataTypes[key]
	if !known {
		return fmt.Errorf("The metadata key '%s' of %s is not one of topic, partition, offset, timestamp, timestamp-type, leader-epoch and headers", key, f.Name)
	}
	fits := slices.Contains(wanted.kinds, f.Type.Kind)
	if fits && f.Type.Kind == column.Map {
		item := f.Type.Fields[1].Type.Kind
		fits = item == column.Bytes || item == column.String
	}
	if !fits {
		return fmt.Errorf("The column %s must be %s to hold the metadata '%s'", f.Name, wanted.names, key)
	}
	return nil
}

func appendMetadata(values *column.Vector, key string, record *kafka.Record) {
	switch key {
	case "topic":
		values.AppendBytes([]byte(record.Topic))
	case "partition":
		values.AppendInt(int64(record.Index))
	case "offset":
		values.AppendInt(record.Offset)
	case "timestamp":
		appendRecordTime(values, record)
	case "timestamp-type":
		values.AppendBytes([]byte(map[bool]string{false: "CreateTime", true: "LogAppendTime"}[record.StampedByBroker]))
	case "leader-epoch":
		values.AppendInt(int64(record.LeaderEpoch))
	case "headers":
		appendHeaders(values, record.Headers)
	}
}

// appendHeaders keeps the last of a repeated header, since a map's keys are unique.
func appendHeaders(values *column.Vector, headers []kmsg.Header) {
	last := make(map[string]int, len(headers))
	for i, header := range headers {
		last[header.Key] = i
	}
	keys, items := values.Children[0], values.Children[1]
	for i, header := range headers {
		if last[header.Key] != i {
			continue
		}
		format.AppendAsText(keys, append([]byte{}, header.Key...))
		if items.Type.Kind == column.Bytes && header.Value != nil {
			items.AppendBytes(header.Value)
		} else {
			format.AppendAsText(items, header.Value)
		}
	}
	values.EndRow()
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
