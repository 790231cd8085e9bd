package hivesql

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// LayoutPrefix and a table's name make the name of the sequence whose comment is that table's Layout in JSON.
// DuckDB has no place for it in the table, and a sequence beside the table shares its transactions and its schema's
// fate. The scripts that create, rename and drop a table see to the rest. This is a data format.
const LayoutPrefix = "tailgate_layout_of_"

// Layout is what Hive knows about a table and DuckDB does not. Most tables have none.
type Layout struct {
	// Using is Spark's provider, and StoredAs is Hive's file format. Both are in lower case.
	Using    string `json:"using,omitempty"`
	StoredAs string `json:"stored_as,omitempty"`
	// RowFormat has the strings of ROW FORMAT DELIMITED, by the words before them. It is nil without that clause.
	RowFormat  map[string]string `json:"row_format,omitzero"`
	Properties map[string]string `json:"properties,omitempty"`
	// PartitionedBy names the partition columns.
	PartitionedBy []string `json:"partitioned_by,omitempty"`
	// Added names the partitions that exist even while they have no rows.
	Added []string `json:"added,omitempty"`

	// stored is the text that it was read from.
	stored string
}

// ReadLayout reads a layout from its sequence's comment. A text that is none gives an empty one.
func ReadLayout(stored string) Layout {
	var layout Layout
	if err := json.Unmarshal([]byte(stored), &layout); err != nil {
		layout = Layout{}
	}
	layout.stored = stored
	return layout
}

// isHiveFormat reports whether Spark would keep the table in one of Hive's formats, and not as a data source.
func (l Layout) isHiveFormat() bool {
	return l.StoredAs != "" || l.RowFormat != nil || l.Using == "hive"
}

// CanMerge reports whether the provider is one that has MERGE in Spark. dbt keeps snapshots only in those.
func (l Layout) CanMerge() bool { return l.Using == "hudi" || l.keepsColumnOrder() }

// keepsColumnOrder reports whether the partition columns stay where they are declared. Otherwise they come last.
func (l Layout) keepsColumnOrder() bool { return l.Using == "delta" || l.Using == "iceberg" }

// Clauses returns those of a CREATE that give a table this layout, in Hive's SQL.
func (l Layout) Clauses() (clauses []string) {
	if l.Using != "" {
		clauses = append(clauses, "USING "+spellFormat(l.Using))
	}
	if l.PartitionedBy != nil {
		var names []string
		for _, name := range l.PartitionedBy {
			names = append(names, sqltext.Hive.QuoteName(name))
		}
		clauses = append(clauses, "PARTITIONED BY ("+strings.Join(names, ", ")+")")
	}
	if l.RowFormat != nil {
		clauses = append(clauses, "ROW FORMAT DELIMITED")
	}
	for _, words := range rowFormatParts {
		if text, ok := l.RowFormat[words]; ok {
			clauses = append(clauses, "  "+words+" "+sqltext.Hive.QuoteString(text))
		}
	}
	if l.StoredAs != "" {
		clauses = append(clauses, "STORED AS "+spellFormat(l.StoredAs))
	}
	var properties []string
	for _, key := range slices.Sorted(maps.Keys(l.Properties)) {
		properties = append(properties, sqltext.Hive.QuoteString(key)+" = "+sqltext.Hive.QuoteString(l.Properties[key]))
	}
	if properties != nil {
		clauses = append(clauses, "TBLPROPERTIES (\n  "+strings.Join(properties, ",\n  ")+")")
	}
	return clauses
}

// spellFormat quotes a format's name unless it is a plain word.
func spellFormat(name string) string {
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == "" {
		return name
	}
	return sqltext.Hive.QuoteName(name)
}

// layoutSequence returns the name of the sequence for a table's name of three parts.
func layoutSequence(table []string) string {
	last := len(table) - 1
	return sqltext.QuoteName(slices.Concat(table[:last], []string{LayoutPrefix + table[last]})...)
}

// storeLayout returns the statements that put a layout in place of an old one. If both are empty, there are none.
func storeLayout(table []string, old, layout Layout) []string {
	encoded, _ := json.Marshal(layout) // Strings always have an encoding.
	sequence := layoutSequence(table)
	switch {
	case string(encoded) != "{}":
		create := "CREATE OR REPLACE SEQUENCE "
		if strings.EqualFold(table[0], temporaryCatalog) {
			create = "CREATE OR REPLACE TEMP SEQUENCE "
		}
		return []string{
			create + sequence,
			"COMMENT ON SEQUENCE " + sequence + " IS " + sqltext.QuoteString(string(encoded)),
		}
	case old.stored != "":
		return []string{"DROP SEQUENCE IF EXISTS " + sequence}
	}
	return nil
}

// changeLayout returns the statements that give a table a layout which was made from its present one.
// They fail if that has changed since it was read, since the other change would be lost.
func (t Table) changeLayout(layout Layout) []string {
	const check = "SELECT error(%s) FROM (SELECT coalesce(max(comment), '') AS stored " +
		"FROM system.main.duckdb_sequences() WHERE database_name = %s AND schema_name = %s " +
		"AND lower(sequence_name) = lower(%s)) WHERE stored <> %s"
	quote := sqltext.QuoteString
	message := "Another statement has just changed the partitions or properties of " + t.name() + ". Send this one again"
	unchanged := fmt.Sprintf(check,
		quote(message), quote(t.Path[0]), quote(t.Path[1]), quote(LayoutPrefix+t.Path[2]), quote(t.Layout.stored))
	return append([]string{unchanged}, storeLayout(t.Path, t.Layout, layout)...)
}

// keepPartitions returns the statements that make names the table's Added partitions, if they are not yet.
func (t Table) keepPartitions(names []string) []string {
	layout := t.Layout
	layout.Added = slices.Compact(slices.Sorted(slices.Values(names)))
	if slices.Equal(layout.Added, t.Layout.Added) {
		return nil
	}
	return t.changeLayout(layout)
}
