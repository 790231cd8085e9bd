package catalog

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// The view store is the schema with the rows and the states of materialized views. It exists only while there are any.
//
// Its name is random, so it is none that a user has, and the marker tells it from a look-alike. The name of each of its
// tables starts with that name too. So the sandbox keeps users out by refusing one word, whatever their search path.
// Stored macros take it out of the functions that DuckDB's catalog is read through. This is a data format.

const storePrefix = "tailgate_views_"

var (
	storeName = regexp.MustCompile(`^` + storePrefix + `[a-z2-7]{16}$`)
	viewID    = regexp.MustCompile(storePrefix + `[a-z2-7]{16}_[a-z2-7]{16}`)
)

// storeListers are DuckDB's functions that would list the view store or something in it.
var storeListers = strings.Fields(`duckdb_schemas duckdb_tables duckdb_columns duckdb_constraints duckdb_indexes
	duckdb_sequences`)

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

// NewViewID returns an id for a materialized view. It gives the view store its name, if that has none yet.
func (c *Catalog) NewViewID() string {
	c.viewStore.CompareAndSwap(nil, storePrefix+randomName())
	return c.ViewStore() + "_" + randomName()
}

// ViewStore returns the name of the view store, or "" if it has none yet.
// The name outlasts the schema, which a transaction may still see after it has been dropped.
func (c *Catalog) ViewStore() string {
	name, _ := c.viewStore.Load().(string)
	return name
}

// HasViewStore reports whether the schema exists.
func (c *Catalog) HasViewStore() bool { return c.hasViewStore.Load() }

// ViewStore returns the name of the view store, which may be empty, and whether that schema exists.
func (s *Session) ViewStore() (name string, exists bool) {
	return s.catalog.ViewStore(), s.catalog.HasViewStore()
}

// findViewStore notes the view store, if the database has one.
func (c *Catalog) findViewStore(ctx context.Context, conn *duck.Conn) error {
	marked, err := markedSchemas(ctx, conn.Strings)
	if at := slices.IndexFunc(marked, storeName.MatchString); at >= 0 {
		c.viewStore.Store(marked[at])
		c.hasViewStore.Store(true)
	}
	return err
}

// CreateViewStore makes the view store, which must have its name, together with what contents puts in it.
func (c *Catalog) CreateViewStore(ctx context.Context, contents string) error {
	store := c.ViewStore()
	statements := []string{
		createSchema(store),
		"CREATE SEQUENCE " + sqltext.QuoteName(runtime.CatalogName, store, Marker),
		contents,
	}
	for _, function := range storeListers {
		// An admin's own macro of that name stays.
		const define = "CREATE MACRO IF NOT EXISTS %s() AS TABLE FROM system.main.%s() WHERE schema_name <> '%s'"
		macro := sqltext.QuoteName(runtime.CatalogName, mainSchema, function)
		statements = append(statements, fmt.Sprintf(define, macro, function, store))
	}
	err := c.ExecTogether(ctx, statements)
	c.hasViewStore.Store(err == nil)
	return err
}

// DropViewStore removes all that CreateViewStore has made, and all that is in it.
func (c *Catalog) DropViewStore(ctx context.Context) error {
	store := c.ViewStore()
	var statements []string
	err := c.db.WithAdmin(ctx, func(conn *duck.Conn) (err error) {
		statements, err = firstColumn(ctx, conn.Strings, `
			SELECT 'DROP MACRO TABLE `+runtime.CatalogName+`.main.' || function_name FROM system.main.duckdb_functions()
			WHERE schema_name = 'main' AND contains(macro_definition, '`+store+`')
				AND function_name IN ('`+strings.Join(storeListers, "', '")+`')`)
		return err
	})
	if err != nil {
		return err
	}
	err = c.ExecTogether(ctx, append(statements, "DROP SCHEMA "+sqltext.QuoteName(runtime.CatalogName, store)+" CASCADE"))
	c.hasViewStore.Store(err != nil)
	return err
}

// ExecTogether runs all of the statements or none, outside any user's transaction.
// ctx covers only the wait for the connection, so an error means that nothing has changed.
func (c *Catalog) ExecTogether(ctx context.Context, statements []string) error {
	return c.db.WithAdmin(ctx, func(conn *duck.Conn) error {
		return execTogether(context.WithoutCancel(ctx), conn, statements)
	})
}

// suggestsViewStore reports whether an error names the view store, as DuckDB's suggestion for a missing table may.
func (s *Session) suggestsViewStore(err error) bool {
	store := s.catalog.ViewStore()
	return store != "" && strings.Contains(err.Error(), store)
}
