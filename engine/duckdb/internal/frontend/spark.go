package frontend

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/sandbox"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/sparksql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// differencesFromSpark returns a line for the log if Spark may give a statement another answer, or else nothing.
func differencesFromSpark(statement Statement) string {
	if !statement.mayMeanSpark {
		return ""
	}
	found := sparksql.Differences(statement.Tokens)
	if found == nil {
		return ""
	}
	return "Spark can give another answer for: " + strings.Join(found, "; ") + ". For Spark's, SET tailgate.dialect=spark."
}

// isDeclaration reports whether a statement declares a table in Flink's syntax, which no dialect changes.
func isDeclaration(statement sqltext.Tokens) bool {
	r := statement.Reader()
	if !r.Accept("CREATE") {
		return false
	}
	r.Accept("OR", "REPLACE")
	r.AcceptAny("TEMP", "TEMPORARY")
	if !r.Accept("TABLE") {
		return false
	}
	r.Accept("IF", "NOT", "EXISTS")
	return r.Path() != nil && flinkddl.IsDeclaration(r.Rest())
}

// translateSpark gives the main statement of a script Spark's meaning.
func (s *Session) translateSpark(ctx context.Context, script hivesql.Script, isReadOnly bool) (hivesql.Script, error) {
	sql, err := runtime.Spell(script.Main)
	if err != nil {
		return script, err
	}
	sql, err = sparksql.Translate(ctx, sql, sparkDatabase{s, script.Before, isReadOnly})
	if err != nil {
		return script, err
	}
	translated := sqltext.DuckDB.Scan(sql)
	if err := s.checkTokenCount(translated); err != nil {
		return script, err
	}
	if err := s.checkPlanningMemory(ctx, translated, 0); err != nil {
		return script, err
	}
	script.Main = translated.Tokens().Trim()
	return script, nil
}

// sparkDatabase answers the questions of one statement's translation.
type sparkDatabase struct {
	session *Session
	// before has the statements that will run before that one.
	before     []string
	isReadOnly bool
}

func (d sparkDatabase) Parse(ctx context.Context, query string) (tree syntax.Node, _ error) {
	err := d.session.runtime.WithConnection(ctx, func(conn *duck.Conn) (err error) {
		tree, err = syntax.Parse(ctx, conn, query)
		return err
	})
	if !errors.Is(err, syntax.ErrNoTree) {
		return tree, err
	}
	parsed, err := d.session.parse(ctx, query)
	if err != nil {
		return nil, err
	}
	problem := cmp.Or(parsed.ErrorMessage, "a query is missing")
	err = &engine.Error{Class: engine.Invalid, SQLState: "42601", Message: "Parser Error: " + problem}
	return nil, d.session.AdviseOnReservedWords(ctx, runtime.Script{SQL: query}, err)
}

func (d sparkDatabase) Spell(ctx context.Context, query syntax.Node) (sql string, _ error) {
	err := d.session.runtime.WithConnection(ctx, func(conn *duck.Conn) (err error) {
		sql, err = syntax.SpellQuery(ctx, conn, query)
		return err
	})
	return sql, err
}

// checked takes a query through every check that a statement gets, since binding alone opens files.
func (d sparkDatabase) checked(ctx context.Context, query string) (runtime.Script, error) {
	script, err := d.session.guarded(ctx, hivesql.Script{Main: sqltext.DuckDB.Scan(query).Tokens().Trim()})
	if err != nil || !d.isReadOnly {
		return script, err
	}
	return d.session.runtime.AsReadOnly(ctx, script)
}

func (d sparkDatabase) Row(ctx context.Context, query string) ([]string, error) {
	script, err := d.checked(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := d.session.runtime.Strings(ctx, script.SQL)
	return slices.Concat(rows...), err
}

func (d sparkDatabase) Describe(ctx context.Context, query string) (columns []sparksql.Column, _ error) {
	s := d.session
	script, err := d.checked(ctx, query)
	if err != nil {
		return nil, err
	}
	binding, err := s.catalog.Bind(ctx, script)
	if err != nil {
		return nil, err
	}
	_, err = binding.Run(ctx, func() (engine.Result, error) {
		withHeaders, changed, err := s.addHeaders(ctx, script, false)
		if err != nil {
			return nil, err
		}
		if !changed {
			withHeaders = script
		}
		rows, err := s.runtime.Describe(ctx, withHeaders)
		for _, row := range rows {
			columns = append(columns, sparksql.Column{Name: row[0], Type: row[1]})
		}
		return nil, err
	})
	return columns, err
}

func (d sparkDatabase) InsertColumns(ctx context.Context, table, names []string) ([]sparksql.Column, error) {
	// The table that an overwrite fills is yet to be made.
	for _, sql := range d.before {
		if query, ok := strings.CutPrefix(sql, "CREATE TEMP TABLE "+strings.Join(table, ".")+" AS "); ok {
			return d.Describe(ctx, query)
		}
	}
	// This comes first, since it gives a topic its view, and has the usual error for a missing table.
	all, err := d.Describe(ctx, "SELECT * FROM "+sqltext.QuoteName(table...))
	if err != nil {
		return nil, err
	}
	found, _, err := d.session.catalog.Find(ctx, table)
	if err != nil {
		return nil, err
	}
	var columns []sparksql.Column
	if found.Stream != nil {
		fields, err := d.session.clusters.InsertedFields(*found.Stream, names)
		for _, field := range fields {
			columns = append(columns, sparksql.Column{Name: field.Name, Type: field.Type.SQL()})
		}
		return columns, err
	}
	if names == nil {
		stored, err := d.session.catalog.HiveTables().Inspect(ctx, table)
		for _, column := range stored.Columns {
			if !column.IsGenerated {
				columns = append(columns, sparksql.Column{Name: column.Name, Type: column.Type})
			}
		}
		return columns, err
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(c sparksql.Column) bool { return strings.EqualFold(c.Name, name) })
		if i < 0 {
			return nil, engine.Errorf(engine.Invalid, "The table %s has no column %s", strings.Join(table, "."), name)
		}
		columns = append(columns, all[i])
	}
	return columns, nil
}

func (d sparkDatabase) IsBuiltIn(ctx context.Context, name string) (bool, error) {
	return d.session.frontend.isBuiltIn(ctx, sandbox.Function, name)
}

func (d sparkDatabase) TimeZone() string { return d.session.runtime.TimeZone() }
