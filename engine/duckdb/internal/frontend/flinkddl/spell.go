package flinkddl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// Spell returns a declaration that Parse reads, for a table whose columns were inferred.
// The primary key and the comment may be empty.
func Spell(fields []sqltype.Field, primaryKey []string, comment string, options map[string]string) string {
	quote := sqltext.Hive.QuoteString
	var elements []string
	for _, field := range fields {
		elements = append(elements, spellField(field))
	}
	if len(primaryKey) > 0 {
		names := make([]string, len(primaryKey))
		for i, name := range primaryKey {
			names[i] = sqltext.Hive.QuoteName(name)
		}
		elements = append(elements, "PRIMARY KEY ("+strings.Join(names, ", ")+") NOT ENFORCED")
	}
	commentClause := ""
	if comment != "" {
		commentClause = "COMMENT " + quote(comment) + " "
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(options)) {
		pairs = append(pairs, quote(key)+" = "+quote(options[key]))
	}
	return fmt.Sprintf("(\n  %s\n) %sWITH (\n  %s\n)",
		strings.Join(elements, ",\n  "), commentClause, strings.Join(pairs, ",\n  "))
}

func spellField(f sqltype.Field) string {
	return sqltext.Hive.QuoteName(f.Name) + " " + spellType(f.Type)
}

// flinkNames has the scalar types that Flink spells otherwise than DuckDB.
var flinkNames = map[sqltype.Kind]string{
	sqltype.String:         "STRING",
	sqltype.Bytes:          "BYTES",
	sqltype.Int:            "INT",
	sqltype.Time:           "TIME(3)",
	sqltype.Timestamp:      "TIMESTAMP(6)",
	sqltype.TimestampNanos: "TIMESTAMP(9)",
	sqltype.TimestampZoned: "TIMESTAMP_LTZ(6)",
}

func spellType(t sqltype.Type) string {
	switch t.Kind {
	case sqltype.List:
		return "ARRAY<" + spellType(t.Element().Type) + ">"
	case sqltype.Map:
		return "MAP<" + spellType(t.Fields[0].Type) + ", " + spellType(t.Element().Type) + ">"
	case sqltype.Struct:
		members := make([]string, len(t.Fields))
		for i, member := range t.Fields {
			members[i] = spellField(member)
		}
		return "ROW<" + strings.Join(members, ", ") + ">"
	}
	return cmp.Or(flinkNames[t.Kind], t.SQL())
}
