package wire

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// ChangelogComment is the comment of a changelog's column op, by which a client tells it from a table's column.
const ChangelogComment = "tailgate.changelog"

// typeID returns the protocol's ID for the first word of a type's name. A type that it lacks is a STRING.
func typeID(base string) tcli.TTypeId {
	id, err := tcli.TTypeIdFromString(base + "_TYPE")
	if err != nil {
		return tcli.TTypeId_STRING_TYPE
	}
	return id
}

// describeType returns the type that clients see for a field, with its length or its precision and scale.
func describeType(field arrow.Field) *tcli.TPrimitiveTypeEntry {
	base, arguments := hivetype.Parse(hivetype.OfField(field))
	id := typeID(base)
	entry := &tcli.TPrimitiveTypeEntry{Type: id}
	if names := qualifierNames[id]; len(names) > 0 && len(names) == len(arguments) {
		entry.TypeQualifiers = &tcli.TTypeQualifiers{Qualifiers: map[string]*tcli.TTypeQualifierValue{}}
		for i, name := range names {
			entry.TypeQualifiers.Qualifiers[name] = &tcli.TTypeQualifierValue{I32Value: &arguments[i]}
		}
	}
	return entry
}

// qualifierNames names the numbers that follow a type's name.
var qualifierNames = map[tcli.TTypeId][]string{
	tcli.TTypeId_DECIMAL_TYPE: {"precision", "scale"},
	tcli.TTypeId_VARCHAR_TYPE: {"characterMaximumLength"},
	tcli.TTypeId_CHAR_TYPE:    {"characterMaximumLength"},
}

// DescribeSchema returns the result metadata for schema. Every column, a complex one too,
// gets a single primitive entry, because that is all that clients read.
func DescribeSchema(schema *arrow.Schema) *tcli.TTableSchema {
	columns := make([]*tcli.TColumnDesc, schema.NumFields())
	for i, field := range schema.Fields() {
		columns[i] = &tcli.TColumnDesc{
			ColumnName: field.Name,
			TypeDesc:   &tcli.TTypeDesc{Types: []*tcli.TTypeEntry{{PrimitiveEntry: describeType(field)}}},
			Position:   int32(i + 1),
		}
		if hivetype.IsOpField(field) {
			columns[i].Comment = new(ChangelogComment)
		}
	}
	return &tcli.TTableSchema{Columns: columns}
}
