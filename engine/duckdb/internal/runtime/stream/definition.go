package stream

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// table parses the definition, and applies its hint.
func (d Definition) table() (t *table, err error) {
	switch {
	case d.Demo != "":
		return nil, engine.Errorf(engine.Unsupported, "demo.%s takes no options and no rows", d.Demo)
	case d.DDL == "":
		t = untypedTable(d.Cluster, d.Topic)
	default:
		if t, err = parseTable(d.DDL); err != nil {
			return nil, err
		} else if len(t.fields) == 0 {
			return nil, engine.Errorf(engine.Invalid, "The table has no columns")
		}
	}
	if d.Hint == "" {
		return t, nil
	}
	p := newParser("OPTIONS", d.Hint+")")
	hinted := p.options()
	// A new mode does away with the arguments of the old one.
	for _, end := range []string{startPrefix, endPrefix} {
		if _, replaced := hinted[end+modeSuffix]; replaced {
			delete(t.options, end+timestampSuffix)
			delete(t.options, end+offsetsSuffix)
		}
	}
	for key := range hinted {
		if t.cluster != "" && !strings.HasPrefix(key, "scan.") && key != groupOption && key != resetOption {
			p.fail(engine.Unsupported, "The option '%s' needs a CREATE TABLE; a topic without one takes only the options of its start and its bound", key)
		}
	}
	maps.Copy(t.options, hinted)
	return t, p.err
}

// untypedTable is a topic that is read without DDL.
func untypedTable(cluster, topic string) *table {
	t := &table{
		cluster: cluster,
		fields: []column.Field{
			field("partition", column.Int), field("offset", column.BigInt), field("timestamp", column.TimestampZoned),
			field("key", column.String), field("value", column.String),
		},
		metadata: []string{"partition", "offset", "timestamp", "", ""},
		options: map[string]string{
			connectorOption: "kafka", topicOption: topic, "key.format": "raw", "value.format": "raw", keyFieldsOption: "key", includeOption: "except_key",
		},
	}
	for i, f := range t.fields {
		t.columns = append(t.columns, tableColumn{name: f.Name, virtual: t.metadata[i] != ""})
	}
	return t
}

// SelectList is what the stream's view selects from its fields: all of them, with the computed columns in their places.
func (d Definition) SelectList() string {
	t, err := d.table()
	if err != nil || !slices.ContainsFunc(t.columns, func(c tableColumn) bool { return c.expression != "" }) {
		return "*"
	}
	list := make([]string, len(t.columns))
	for i, c := range t.columns {
		if list[i] = sqltext.QuoteName(c.name); c.expression != "" {
			list[i] = "(" + c.expression + ") AS " + list[i]
		}
	}
	return strings.Join(list, ", ")
}

// Comments returns those of the DDL by column, and the table's own under the empty name.
func (d Definition) Comments() map[string]string {
	t, err := d.table()
	if err != nil {
		return nil
	}
	return t.comments
}

// PrimaryKey names its columns, if the DDL has one.
func (d Definition) PrimaryKey() []string {
	t, err := d.table()
	if err != nil {
		return nil
	}
	return t.primaryKey
}

// Provider is the name of the connector.
func (d Definition) Provider() string {
	t, err := d.table()
	if err != nil {
		return "demo"
	}
	return t.connector()
}
