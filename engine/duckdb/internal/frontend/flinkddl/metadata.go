package flinkddl

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// The keys of METADATA columns, which hold the parts of a record beside its key and its value.
const (
	MetadataTopic         = "topic"
	MetadataPartition     = "partition"
	MetadataOffset        = "offset"
	MetadataTimestamp     = "timestamp"
	MetadataTimestampType = "timestamp-type"
	MetadataLeaderEpoch   = "leader-epoch"
	MetadataHeaders       = "headers"
)

// The keys of METADATA columns that hold parts of the envelope of Debezium's events.
const (
	MetadataSchema             = "value.schema"
	MetadataIngestionTimestamp = "value.ingestion-timestamp"
	MetadataSourceTimestamp    = "value.source.timestamp"
	MetadataSourceDatabase     = "value.source.database"
	MetadataSourceSchema       = "value.source.schema"
	MetadataSourceTable        = "value.source.table"
	MetadataSourceProperties   = "value.source.properties"
)

// IsEventMetadata reports whether a key is one of those for Debezium's events.
func IsEventMetadata(key string) bool { return strings.HasPrefix(key, "value.") }

// metadataType has the kinds that a key's column may have, and their names for an error.
type metadataType struct {
	kinds []sqltype.Kind
	names string
}

var (
	textMetadata = metadataType{[]sqltype.Kind{sqltype.String}, "STRING"}
	timeMetadata = metadataType{
		[]sqltype.Kind{sqltype.Timestamp, sqltype.TimestampNanos, sqltype.TimestampZoned}, "TIMESTAMP or TIMESTAMP_LTZ",
	}
)

// metadataTypes has the type of each key.
var metadataTypes = map[string]metadataType{
	MetadataTopic:         textMetadata,
	MetadataPartition:     {[]sqltype.Kind{sqltype.Int, sqltype.BigInt}, "INT or BIGINT"},
	MetadataOffset:        {[]sqltype.Kind{sqltype.BigInt}, "BIGINT"},
	MetadataTimestamp:     timeMetadata,
	MetadataTimestampType: textMetadata,
	MetadataLeaderEpoch:   {[]sqltype.Kind{sqltype.Int}, "INT"},
	MetadataHeaders:       {[]sqltype.Kind{sqltype.Map}, "MAP<STRING, BYTES> or MAP<STRING, STRING>"},

	MetadataSchema:             textMetadata,
	MetadataIngestionTimestamp: timeMetadata,
	MetadataSourceTimestamp:    timeMetadata,
	MetadataSourceDatabase:     textMetadata,
	MetadataSourceSchema:       textMetadata,
	MetadataSourceTable:        textMetadata,
	MetadataSourceProperties:   {[]sqltype.Kind{sqltype.Map}, "MAP<STRING, STRING>"},
}

// metadata reads what follows the word METADATA. The key is the field's own name unless FROM gives another.
func (p *parser) metadata(field sqltype.Field) (key string, virtual bool) {
	key = field.Name
	if p.Accept("FROM") {
		key = p.stringLiteral("a metadata key")
	}
	virtual = p.Accept("VIRTUAL")
	p.checkMetadata(key, field)
	return key, virtual
}

// checkMetadata fails for an unknown key, and for a field whose type cannot hold it.
func (p *parser) checkMetadata(key string, field sqltype.Field) {
	wanted, known := metadataTypes[key]
	if !known {
		p.fail(engine.Invalid, "The metadata key '%s' of %s is not one of "+
			"topic, partition, offset, timestamp, timestamp-type, leader-epoch and headers, "+
			"or for Debezium value.schema, value.ingestion-timestamp and "+
			"value.source.timestamp, .database, .schema, .table and .properties", key, field.Name)
		return
	}
	fits := slices.Contains(wanted.kinds, field.Type.Kind)
	if fits && field.Type.Kind == sqltype.Map {
		name, item := field.Type.Fields[0].Type.Kind, field.Type.Element().Type.Kind
		fits = name == sqltype.String && (item == sqltype.String || item == sqltype.Bytes && key == MetadataHeaders)
	}
	if !fits {
		p.fail(engine.Invalid, "The column %s must be %s to hold the metadata '%s'", field.Name, wanted.names, key)
	}
}
