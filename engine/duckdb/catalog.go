package duckdb

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
)

const temporaryCatalog = "temp"

// schemaNames leaves out DuckDB's own `main` while it is empty.
func (s *session) schemaNames(ctx context.Context) ([]string, error) {
	rows, err := s.lookUp(ctx, `
		SELECT schema_name FROM duckdb_schemas() WHERE database_name = '`+catalogName+`' AND NOT internal
		UNION SELECT table_schema FROM information_schema.tables WHERE table_catalog = '`+catalogName+`'`)
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row[0]
	}
	return names, err
}

func (s *session) Schemas(ctx context.Context) ([]engine.Schema, error) {
	names, err := s.schemaNames(ctx)
	schemas := make([]engine.Schema, len(names))
	for i, name := range names {
		schemas[i] = engine.Schema{Catalog: catalogName, Name: name}
	}
	return schemas, err
}

func tableNameIn(row []string) engine.TableName {
	return engine.TableName{Catalog: row[0], Schema: row[1], Name: row[2]}
}

// relation is a table, a view, a stream or a topic.
type relation struct {
	engine.Table
	// sql is DuckDB's definition, which a topic lacks. stream is nil for a table or a view.
	sql    string
	stream *stream.Definition
	// declared has the comments of a stream's DDL, by column.
	declared map[string]string
}

func (s *session) Tables(ctx context.Context, filter engine.Filter) ([]engine.Table, error) {
	found, err := s.relations(ctx, filter)
	tables := make([]engine.Table, len(found))
	for i, table := range found {
		tables[i] = table.Table
	}
	return tables, err
}

// relations takes topics from their brokers, not from the views of those that were once read.
func (s *session) relations(ctx context.Context, filter engine.Filter) (found []relation, _ error) {
	rows, err := s.lookUp(ctx, `
		SELECT database_name, schema_name, table_name, comment, sql, false FROM duckdb_tables() WHERE NOT internal
		UNION ALL SELECT database_name, schema_name, view_name, comment, sql, true FROM duckdb_views() WHERE NOT internal`)
	if err != nil {
		return nil, err
	}
	taken := map[engine.TableName]bool{}
	for _, row := range rows {
		table := relation{Table: engine.Table{TableName: tableNameIn(row), Comment: row[3]}, sql: row[4]}
		if !filter.Matches(table.TableName) {
			continue
		}
		if table.stream = definitionIn(table.sql); table.stream == nil {
			table.IsView = row[5] == "true"
		} else if table.stream.Topic != "" {
			continue
		} else {
			table.declared = table.stream.Comments()
			table.Comment = cmp.Or(table.Comment, table.declared[""])
		}
		found, taken[table.TableName] = append(found, table), true
	}
	topics, err := s.topics(ctx, filter)
	return append(found, slices.DeleteFunc(topics, func(topic relation) bool { return taken[topic.TableName] })...), err
}

func (s *session) topics(ctx context.Context, filter engine.Filter) (topics []relation, _ error) {
	for schema, cluster := range s.clusters {
		if !filter.Catalog.Matches(catalogName) || !filter.Schema.Matches(schema) {
			continue
		}
		names, err := cluster.Topics(ctx)
		if err != nil && !filter.Schema.Matches(defaultSchema) {
			return nil, err
		} else if err != nil {
			// A cluster that is down must not hide every other table from a tool that lists them all.
			s.engine.logger.Warn("a listing left out a cluster's topics", "error", err)
		}
		for _, topic := range names {
			if name := (engine.TableName{Catalog: catalogName, Schema: schema, Name: topic}); filter.Matches(name) {
				topics = append(topics, relation{Table: engine.Table{TableName: name, Comment: "Kafka topic"}, stream: &stream.Definition{Cluster: schema, Topic: topic}})
			}
		}
	}
	return topics, nil
}

func (s *session) Columns(ctx context.Context, filter engine.Filter) ([]engine.Column, error) {
	tables, err := s.relations(ctx, filter)
	if err != nil {
		return nil, err
	}
	return s.columnsOf(ctx, tables)
}

func (s *session) columnsOf(ctx context.Context, tables []relation) (columns []engine.Column, err error) {
	stored := map[engine.TableName]relation{}
	var topics []engine.TableName
	for _, table := range tables {
		if table.sql == "" {
			topics = append(topics, table.TableName)
		} else {
			stored[table.TableName] = table
		}
	}
	err = s.withConnection(ctx, func(conn *connection) error {
		if columns, err = storedColumns(ctx, conn, stored); err != nil || topics == nil {
			return err
		}
		topicSchema, err := schemaOf(ctx, conn, selectStream(stream.Definition{Cluster: "any", Topic: "any"})+" LIMIT 0")
		if err != nil {
			return err
		}
		for _, topic := range topics {
			for _, field := range topicSchema.Fields() {
				columns = append(columns, engine.Column{Table: topic, Name: field.Name, Type: field.Type, Nullable: true})
			}
		}
		return nil
	})
	return columns, err
}

func storedColumns(ctx context.Context, conn *connection, tables map[engine.TableName]relation) (columns []engine.Column, _ error) {
	rows, err := conn.Strings(ctx, `SELECT database_name, schema_name, table_name, column_name, data_type, is_nullable, comment, column_default, is_generated
		FROM duckdb_columns() WHERE NOT internal ORDER BY column_index`)
	types := map[string]arrow.DataType{}
	for _, row := range rows {
		table, wanted := tables[tableNameIn(row)]
		if !wanted {
			continue
		}
		if types[row[4]] == nil {
			types[row[4]] = arrowType(ctx, conn, row[4])
		}
		column := engine.Column{
			Table: table.TableName, Name: row[3], Type: types[row[4]], Nullable: row[5] == "true",
			Comment: cmp.Or(row[6], table.declared[row[3]]), Generated: row[8] == "true",
		}
		if !column.Generated {
			column.Default = row[7]
		}
		columns = append(columns, column)
	}
	return columns, cmp.Or(err, context.Cause(ctx))
}

// arrowType falls back to a string for a type that DuckDB cannot read back, such as that of a view that no longer binds.
func arrowType(ctx context.Context, conn *connection, duckDBType string) arrow.DataType {
	schema, err := schemaOf(ctx, conn, "SELECT NULL::"+withTextTypes(duckDBType))
	if err != nil {
		return arrow.BinaryTypes.String
	}
	return schema.Field(0).Type
}

func schemaOf(ctx context.Context, conn *connection, sql string) (*arrow.Schema, error) {
	statement, err := conn.Prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	rows, err := statement.Run(ctx)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return rows.Schema(), nil
}

func (s *session) Functions(ctx context.Context) ([]engine.Function, error) {
	return s.functions(ctx, "true")
}

// functions leaves out operators, and lists each name once.
func (s *session) functions(ctx context.Context, condition string) ([]engine.Function, error) {
	rows, err := s.lookUp(ctx, `SELECT function_name, max(description), bool_and(function_type LIKE 'table%') FROM duckdb_functions()
		WHERE function_type <> 'pragma' AND regexp_matches(function_name, '^\pL') AND NOT starts_with(function_name, '`+hivesql.HelperPrefix+`')
		AND `+condition+` GROUP BY 1 ORDER BY 1`)
	functions := make([]engine.Function, len(rows))
	for i, row := range rows {
		functions[i] = engine.Function{Name: row[0], Comment: row[1], ReturnsTable: row[2] == "true"}
	}
	return functions, err
}

func (s *session) Keys(ctx context.Context, filter engine.Filter) ([]engine.Key, error) {
	rows, err := s.lookUp(ctx, `SELECT database_name, schema_name, table_name, constraint_name, referenced_table,
			to_json(constraint_column_names), to_json(referenced_column_names)
		FROM duckdb_constraints() WHERE constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')`)
	if err != nil {
		return nil, err
	}
	keys, err := s.streamKeys(ctx, filter)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		key := engine.Key{Table: tableNameIn(row), Name: row[3]}
		if !filter.Matches(key.Table) {
			continue
		}
		if row[4] != "" {
			// DuckDB keeps a foreign key within one schema.
			key.References = &engine.TableName{Catalog: row[0], Schema: row[1], Name: row[4]}
		}
		if err := cmp.Or(json.Unmarshal([]byte(row[5]), &key.Columns), json.Unmarshal([]byte(row[6]), &key.ReferencedColumns)); err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (s *session) streamKeys(ctx context.Context, filter engine.Filter) (keys []engine.Key, _ error) {
	rows, err := s.lookUp(ctx, "SELECT database_name, schema_name, view_name, sql FROM duckdb_views() WHERE NOT internal")
	for _, row := range rows {
		if definition := definitionIn(row[3]); definition != nil && filter.Matches(tableNameIn(row)) && definition.PrimaryKey() != nil {
			keys = append(keys, engine.Key{Table: tableNameIn(row), Name: row[2] + "_pkey", Columns: definition.PrimaryKey()})
		}
	}
	return keys, err
}
