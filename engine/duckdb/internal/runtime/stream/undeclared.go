package stream

import (
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// HeadersColumn is the column that a topic without DDL has only if its Definition asks for it.
const HeadersColumn = "headers"

// headersType is a list and no map, since a record may repeat a header's name.
var headersType = sqltype.ListOf(sqltype.StructOf([]sqltype.Field{
	sqltype.NewField("key", sqltype.String),
	sqltype.NewField("value", sqltype.String),
}))

// undeclaredTable returns the table of a topic that is read without DDL: each record's place, key and value.
func undeclaredTable(d Definition) table {
	declared := &flinkddl.Table{
		Fields: []sqltype.Field{
			sqltype.NewField("partition", sqltype.Int),
			sqltype.NewField("offset", sqltype.BigInt),
			sqltype.NewField("timestamp", sqltype.TimestampZoned),
			sqltype.NewField("key", sqltype.String),
			sqltype.NewField("value", sqltype.String),
		},
		Metadata: []string{flinkddl.MetadataPartition, flinkddl.MetadataOffset, flinkddl.MetadataTimestamp, "", ""},
		Options: map[string]string{
			connectorOption: kafkaConnector,
			topicOption:     d.Topic,
			"key.format":    "raw",
			"value.format":  "raw",
			keyFieldsOption: "key",
			includeOption:   exceptKey,
		},
	}
	if d.Headers {
		declared.Fields = append(declared.Fields, sqltype.Field{Name: HeadersColumn, Type: headersType})
		declared.Metadata = append(declared.Metadata, flinkddl.MetadataHeaders)
	}
	if d.Snapshot {
		declared.Options[endPrefix+modeSuffix] = latestMode
	}
	for i, field := range declared.Fields {
		isMetadata := declared.Metadata[i] != ""
		declared.Columns = append(declared.Columns, flinkddl.Column{Name: field.Name, Virtual: isMetadata})
	}
	return table{Table: declared, cluster: d.Cluster}
}

// addAsText is add for a decoder that isAllText. Each record is one row, and none is malformed, so this most usual
// read is spared all that add does about those.
func (d *rowDecoder) addAsText(record *kafka.Record) {
	k, columns := d.table, d.rows.Children
	format.AppendAsText(columns[k.key.positions[0]], record.Key)
	format.AppendAsText(columns[k.value.positions[0]], record.Value)
	for position, metadata := range k.Metadata {
		if metadata != "" {
			appendMetadata(columns[position], metadata, record)
		}
	}
	d.rows.EndRow()
}
