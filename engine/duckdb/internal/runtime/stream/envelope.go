package stream

import (
	"encoding/binary"
	"slices"
	"strconv"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// envelopeFields are those of Debezium's envelope that METADATA columns show.
var envelopeFields = []sqltype.Field{
	{Name: "source", Type: sqltype.MapOf(sqltype.Type{Kind: sqltype.String})},
	{Name: "ts_ms", Type: sqltype.Type{Kind: sqltype.BigInt}},
}

// sourceProperties has the entry of the field source that each of these keys shows as text.
var sourceProperties = map[string]string{
	flinkddl.MetadataSourceDatabase: "db",
	flinkddl.MetadataSourceSchema:   "schema",
	flinkddl.MetadataSourceTable:    "table",
}

// envelope fills the METADATA columns that come from the envelope of Debezium's events.
// It is nil for a table that has none.
type envelope struct {
	// metadata is the table's.
	metadata []string
	// fields has the current event's envelopeFields.
	fields *column.Vector
}

func newEnvelope(k *kafkaTable) *envelope {
	if !slices.ContainsFunc(k.Metadata, flinkddl.IsEventMetadata) {
		return nil
	}
	return &envelope{metadata: k.Metadata, fields: column.NewRows(envelopeFields)}
}

// columns returns format.Event.Envelope.
func (e *envelope) columns() []format.Column {
	if e == nil {
		return nil
	}
	return formatColumns(envelopeFields, e.fields.Children)
}

func (e *envelope) clear() {
	if e != nil {
		e.fields.Truncate(0)
	}
}

// fill gives the event's metadata to each of its rows.
func (e *envelope) fill(rows *column.Vector, event *format.Event) {
	if e == nil {
		return
	}
	for position, key := range e.metadata {
		for values := rows.Children[position]; values.Len() < rows.Len(); {
			e.appendValue(values, key, event)
		}
	}
}

func (e *envelope) appendValue(values *column.Vector, key string, event *format.Event) {
	source, processed := e.fields.Children[0], e.fields.Children[1]
	switch key {
	case flinkddl.MetadataSchema:
		format.AppendAsText(values, event.Schema)
	case flinkddl.MetadataSourceProperties:
		values.AppendRow(source, 0)
	case flinkddl.MetadataIngestionTimestamp:
		appendMillis(values, int64(binary.LittleEndian.Uint64(processed.Data)), !processed.Nulls[0])
	case flinkddl.MetadataSourceTimestamp:
		millis, err := strconv.ParseInt(string(entryOf(source, "ts_ms")), 10, 64)
		appendMillis(values, millis, err == nil)
	default:
		format.AppendAsText(values, entryOf(source, sourceProperties[key]))
	}
}

// appendMillis appends a time, or NULL if it is not known or is beyond what every timestamp holds.
func appendMillis(values *column.Vector, millis int64, isKnown bool) {
	const lastMilli = (1<<63 - 1) / int64(time.Millisecond)
	if isKnown && millis < lastMilli {
		appendTimestamp(values, time.UnixMilli(millis))
	} else {
		values.AppendNull()
	}
}

// entryOf returns the text that the only row of a map has for a name, or nil.
func entryOf(entries *column.Vector, name string) []byte {
	names, texts := entries.Children[0], entries.Children[1]
	for i := range names.Len() {
		if string(names.Data[names.Offset(i):names.Offset(i+1)]) == name && !texts.Nulls[i] {
			return texts.Data[texts.Offset(i):texts.Offset(i+1)]
		}
	}
	return nil
}
