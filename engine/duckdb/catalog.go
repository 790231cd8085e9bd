package duckdb

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/stream"
	"github.com/tailgate-sql/tailgate/internal/sqltext"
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

func (s *session) Tables(ctx context.Context, filter engine.Filter) ([]engine.Table, error) {
	stored, topics, err := s.tablesAndTopics(ctx, filter)
	return append(stored, topics...), err
}

// tablesAndTopics takes topics from their brokers, not from the views of those that were once read.
func (s *session) tablesAndTopics(ctx context.Context, filter engine.Filter) (stored, topics []engine.Table, err error) {
	rows, err := s.lookUp(ctx, `
		SELECT database_name, schema_name, table_name, comment, '' FROM duckdb_tables() WHERE NOT internal
		UNION ALL SELECT database_name, schema_name, view_name, comment, sql FROM duckdb_views() WHERE NOT internal`)
	if err != nil {
		return nil, nil, err
	}
	taken := map[engine.TableName]bool{}
	for _, row := range rows {
		name, definition := tableNameIn(row), definitionIn(row[4])
		if filter.Matches(name) && (definition == nil || definition.Topic == "") {
			stored = append(stored, engine.Table{TableName: name, Comment: row[3], IsView: row[4] != "" && definition == nil})
			taken[name] = true
		}
	}
	for schema, cluster := range s.engine.clusters {
		if !filter.Catalog.Matches(catalogName) || !filter.Schema.Matches(schema) {
			continue
		}
		names, err := cluster.Topics(ctx)
		if err != nil && !filter.Schema.Matches(defaultSchema) {
			return nil, nil, err
		} else if err != nil {
			// A cluster that is down must not hide every other table from a tool that lists them all.
			s.engine.logger.Warn("a listing left out a cluster's topics", "error", err)
		}
		for _, topic := range names {
			if name := (engine.TableName{Catalog: catalogName, Schema: schema, Name: topic}); filter.Matches(name) && !taken[name] {
				topics = append(topics, engine.Table{TableName: name, Comment: "Kafka topic"})
			}
		}
	}
	return stored, topics, nil
}

func (s *session) Columns(ctx context.Context, filter engine.Filter) (columns []engine.Column, err error) {
	stored, topics, err := s.tablesAndTopics(ctx, filter)
	if err != nil {
		return nil, err
	}
	wanted := map[engine.TableName]bool{}
	for _, table := range stored {
		wanted[table.TableName] = true
	}
	err = s.withConnection(ctx, func(conn *connection) error {
		rows, err := conn.Strings(ctx, `SELECT database_name, schema_name, table_name, column_name, data_type, is_nullable, comment
			FROM duckdb_columns() WHERE NOT internal ORDER BY column_index`)
		if err != nil {
			return err
		}
		types := map[string]arrow.DataType{}
		for _, row := range rows {
			if table := tableNameIn(row); wanted[table] {
				if types[row[4]] == nil {
					types[row[4]] = arrowType(ctx, conn, row[4])
				}
				columns = append(columns, engine.Column{Table: table, Name: row[3], Type: types[row[4]], Nullable: row[5] == "true", Comment: row[6]})
			}
		}
		if len(topics) == 0 {
			return nil
		}
		topicSchema, err := schemaOf(ctx, conn, selectStream(stream.Definition{})+" LIMIT 0")
		if err != nil {
			return err
		}
		for _, topic := range topics {
			for _, field := range topicSchema.Fields() {
				columns = append(columns, engine.Column{Table: topic.TableName, Name: field.Name, Type: field.Type, Nullable: true})
			}
		}
		return nil
	})
	return columns, err
}

// arrowType falls back to a string for a type that has to be cast to one.
func arrowType(ctx context.Context, conn *connection, duckDBType string) arrow.DataType {
	schema, err := schemaOf(ctx, conn, "SELECT NULL::"+duckDBType)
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
	if err := statement.CheckTypes(); err != nil {
		return nil, err
	}
	rows, err := statement.Run(ctx)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return rows.Schema(), nil
}

func (s *session) Functions(ctx context.Context) ([]engine.Function, error) {
	rows, err := s.lookUp(ctx, `SELECT function_name, max(description), bool_and(function_type LIKE 'table%') FROM duckdb_functions()
		WHERE function_type <> 'pragma' AND function_name <> `+sqltext.QuoteString(streamFunction)+` GROUP BY function_name`)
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
	var keys []engine.Key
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
