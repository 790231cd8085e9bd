package enginetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
)

func checkCatalog(ctx context.Context, s *subject) error {
	catalog, isCatalog := s.session.(engine.Catalog)
	hasTable := s.Table.Name != ""
	if isCatalog != hasTable {
		return errors.New("Fixture.Table must be set exactly when the session is an engine.Catalog")
	}
	if !isCatalog {
		return errNotOffered
	}
	if err := checkSchemas(ctx, catalog, s.Table); err != nil {
		return err
	}
	if err := checkTables(ctx, catalog, s.Table); err != nil {
		return err
	}
	return checkColumns(ctx, catalog, s.Table, s.TableColumns)
}

func checkSchemas(ctx context.Context, catalog engine.Catalog, table engine.TableName) error {
	schemas, err := catalog.Schemas(ctx)
	if err != nil || !slices.Contains(schemas, engine.Schema{Catalog: table.Catalog, Name: table.Schema}) {
		return errors.Join(err, fmt.Errorf("Schemas gave %v, without that of %v", schemas, table))
	}
	return nil
}

// checkTables tries filters that match the table and filters that do not. No answer may hold a table that its filter
// does not match.
func checkTables(ctx context.Context, catalog engine.Catalog, table engine.TableName) error {
	afterFirstLetter := string([]rune(table.Name)[1:])
	filters := []engine.Filter{
		{},
		exactly(table),
		{Table: "%"},
		{Table: "_" + engine.Literal(strings.ToUpper(afterFirstLetter))},
		{Table: engine.Literal(table.Name) + "_"},
		{Schema: "no such schema"},
	}
	for _, filter := range filters {
		tables, err := catalog.Tables(ctx, filter)
		listed := slices.ContainsFunc(tables, func(t engine.Table) bool { return t.TableName == table })
		stray := slices.ContainsFunc(tables, func(t engine.Table) bool { return !filter.Matches(t.TableName) })
		if err != nil || stray || listed != filter.Matches(table) {
			return errors.Join(err, fmt.Errorf("Tables(%+v) gave %v", filter, tables))
		}
	}
	return nil
}

func checkColumns(ctx context.Context, catalog engine.Catalog, table engine.TableName, names []string) error {
	columns, err := catalog.Columns(ctx, exactly(table))
	same := func(c engine.Column, name string) bool { return c.Name == name && c.Table == table && c.Type != nil }
	if err != nil || !slices.EqualFunc(columns, names, same) {
		return errors.Join(err, fmt.Errorf("Columns gave %v, want %v", columns, names))
	}
	return nil
}

// exactly returns the filter that matches only the table.
func exactly(table engine.TableName) engine.Filter {
	return engine.Filter{
		Catalog: engine.Literal(table.Catalog),
		Schema:  engine.Literal(table.Schema),
		Table:   engine.Literal(table.Name),
	}
}
