package views

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// The registry is a table in the view store, with a row for each view. It is a data format.

// definition is what a view was created as. It does not change while the view runs.
type definition struct {
	catalog.MaterializedView
	Owner string `json:"owner"`
	// SearchPath and TimeZone are those of the session that created the view.
	SearchPath string `json:"search_path"`
	TimeZone   string `json:"time_zone"`
	// Sources must stay as they are.
	Sources []catalog.Object `json:"sources"`
	// RowsQuery reads the rows from the view store.
	RowsQuery string `json:"rows_query"`
}

// status says whether a view runs.
type status struct {
	state upkeep.State
	// cause is why the view has failed, or is retrying.
	cause          string
	skipsMalformed bool
}

// progress is what a view's last step has recorded.
type progress struct {
	checkpoint string
	rows       int64
	// updatedAt is zero before the first step.
	updatedAt time.Time
}

// entry is a row of the registry.
type entry struct {
	definition
	status
	progress
}

// registry spells the SQL for the registry in the view store of this name.
type registry string

func (m *Manager) registry() registry { return registry(m.Catalog.ViewStore()) }

func (r registry) table() string {
	return sqltext.QuoteName(runtime.CatalogName, string(r), string(r)+"_registry")
}

func (r registry) create() string {
	return "CREATE TABLE " + r.table() + " (id VARCHAR, definition VARCHAR, " +
		"state VARCHAR, cause VARCHAR, skips_malformed BOOLEAN, checkpoint VARCHAR, row_count BIGINT, updated_us BIGINT)"
}

// insert adds a running view that has made no step.
func (r registry) insert(d definition, checkpoint string) string {
	encoded, _ := json.Marshal(d) // Strings always marshal.
	return fmt.Sprintf("INSERT INTO %s VALUES (%s, %s, '%s', '', false, %s, 0, NULL)", r.table(),
		sqltext.QuoteString(d.ID), sqltext.QuoteString(string(encoded)), upkeep.Running, sqltext.QuoteString(checkpoint))
}

func hasID(id string) string { return "id = " + sqltext.QuoteString(id) }

func (r registry) delete(id string) string { return "DELETE FROM " + r.table() + " WHERE " + hasID(id) }

func (r registry) setStatus(id string, s status) string {
	return fmt.Sprintf("UPDATE %s SET state = '%s', cause = %s, skips_malformed = %t WHERE %s",
		r.table(), s.state, sqltext.QuoteString(s.cause), s.skipsMalformed, hasID(id))
}

func (r registry) setProgress(id string, p progress) string {
	return fmt.Sprintf("UPDATE %s SET checkpoint = %s, row_count = %d, updated_us = %d WHERE %s",
		r.table(), sqltext.QuoteString(p.checkpoint), p.rows, p.updatedAt.UnixMicro(), hasID(id))
}

// readEntries returns the rows of the registry that meet an SQL condition. It leaves out one that it cannot read.
func (m *Manager) readEntries(ctx context.Context, condition string) (entries []entry, _ error) {
	if !m.Catalog.HasViewStore() {
		return nil, nil
	}
	rows, err := m.query(ctx, "SELECT definition, state, cause, skips_malformed, checkpoint, row_count, updated_us "+
		"FROM "+m.registry().table()+" WHERE "+condition)
	for _, row := range rows {
		e := entry{status: status{state: upkeep.State(row[1]), cause: row[2], skipsMalformed: row[3] == "true"}}
		if err := json.Unmarshal([]byte(row[0]), &e.definition); err != nil {
			m.Logger.Warn("the definition of a materialized view cannot be read", "error", err)
			continue
		}
		e.checkpoint = row[4]
		e.rows, _ = strconv.ParseInt(row[5], 10, 64) // The column is a BIGINT.
		if micros, err := strconv.ParseInt(row[6], 10, 64); err == nil {
			e.updatedAt = time.UnixMicro(micros)
		}
		entries = append(entries, e)
	}
	return entries, err
}

// readEntry returns one view's row of the registry.
func (m *Manager) readEntry(ctx context.Context, id string) (entry, error) {
	entries, err := m.readEntries(ctx, hasID(id))
	if err != nil {
		return entry{}, err
	}
	if len(entries) != 1 {
		return entry{}, fmt.Errorf("the materialized view has %d rows in the registry", len(entries))
	}
	return entries[0], nil
}

// query runs a statement on the engine's own connection.
func (m *Manager) query(ctx context.Context, sql string) (rows [][]string, err error) {
	err = m.DB.WithAdmin(ctx, func(conn *duck.Conn) error {
		rows, err = conn.Strings(ctx, sql)
		return err
	})
	return rows, err
}

// storeStatus writes the status of a view that is not running. A cancel would leave in doubt whether it was written.
func (m *Manager) storeStatus(ctx context.Context, v *view, s status) error {
	_, err := m.query(context.WithoutCancel(ctx), m.registry().setStatus(v.ID, s))
	return err
}

// dropStoreIfEmpty leaves a database without views as if it had never had any. One that stays does no harm.
func (m *Manager) dropStoreIfEmpty(ctx context.Context) {
	if !m.Catalog.HasViewStore() || len(m.all()) > 0 {
		return
	}
	rows, err := m.query(ctx, "SELECT id FROM "+m.registry().table())
	if err == nil && len(rows) == 0 {
		err = m.Catalog.DropViewStore(ctx)
	}
	if err != nil {
		m.Logger.Warn("the empty schema of the materialized views could not be dropped", "error", err)
	}
}

// storedName returns the name of the view that readers use, as DuckDB spells it.
func (d definition) storedName() string {
	return sqltext.QuoteName(runtime.CatalogName, d.Schema, d.Name)
}

// dropStatements returns the statements that remove all that is stored of a view.
func (m *Manager) dropStatements(ctx context.Context, d definition) ([]string, error) {
	store := m.Catalog.ViewStore()
	tables, err := m.query(ctx, "SELECT table_name FROM system.main.duckdb_tables() WHERE schema_name = "+
		sqltext.QuoteString(store)+" AND starts_with(table_name, "+sqltext.QuoteString(d.ID)+")")
	statements := []string{"DROP VIEW IF EXISTS " + d.storedName(), m.registry().delete(d.ID)}
	for _, row := range tables {
		statements = append(statements, "DROP TABLE "+sqltext.QuoteName(runtime.CatalogName, store, row[0]))
	}
	return statements, err
}
