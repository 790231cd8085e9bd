package hivesql

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// rewriteInsert rewrites INSERT OVERWRITE and INSERT INTO TABLE. It leaves any other statement as it is.
func rewriteInsert(ctx context.Context, statement sqltext.Tokens, catalog Catalog) (Script, error) {
	r := statement.Reader()
	isExplained := r.Accept("EXPLAIN")
	skipWith(&r)
	with := readSoFar(statement, r)
	switch {
	case !isExplained && r.Accept("INSERT", "OVERWRITE"):
		return rewriteOverwrite(ctx, with, r, catalog)
	case r.Accept("INSERT", "INTO") && r.Peek().Is("TABLE"):
		head := readSoFar(statement, r)
		r.Next()
		return Script{Main: slices.Concat(head, r.Rest())}, nil
	}
	return Script{Main: statement}, nil
}

const stagingTable = "temp.main.tailgate_overwrite"

// rewriteOverwrite makes a script that replaces a table's rows. r is past INSERT OVERWRITE.
// The new rows go into a staging table first, since their query may read the table that they replace.
func rewriteOverwrite(ctx context.Context, with sqltext.Tokens, r sqltext.Reader, catalog Catalog) (Script, error) {
	if startsWithDirectory(r) {
		return Script{}, unsupported("INSERT OVERWRITE DIRECTORY", "use COPY (query) TO 'path'")
	}
	r.Accept("TABLE")
	path := r.Path()
	if path == nil {
		return Script{}, engine.Errorf(engine.Invalid, "INSERT OVERWRITE takes the name of a table")
	}
	names := readNames(&r)
	if err := refuseOverwriteClause(r); err != nil {
		return Script{}, err
	}
	if names == nil {
		var err error
		names, err = catalog.StoredColumns(ctx, path)
		if err != nil {
			return Script{}, err
		}
	}
	for i, name := range names {
		names[i] = sqltext.QuoteName(name)
	}
	table := sqltext.QuoteName(path...)
	columns := strings.Join(names, ", ")
	noRows := "SELECT " + columns + " FROM " + table + " LIMIT 0"
	return Script{
		Replaces: path,
		Before:   []string{"CREATE TEMP TABLE " + stagingTable + " AS " + noRows},
		Main:     splice(with, "INSERT INTO "+stagingTable+" ", r.Rest()),
		After: []string{
			"DELETE FROM " + table,
			"INSERT INTO " + table + " (" + columns + ") SELECT * FROM " + stagingTable,
			"DROP TABLE " + stagingTable,
		},
	}, nil
}

// startsWithDirectory reports whether Hive's DIRECTORY 'path' comes next, and not a table of that name.
func startsWithDirectory(r sqltext.Reader) bool {
	return r.Accept("LOCAL", "DIRECTORY") || r.Accept("DIRECTORY") && r.Peek().Kind == sqltext.String
}

// refuseOverwriteClause returns an error for what would not work through the staging table. r is past the columns.
func refuseOverwriteClause(r sqltext.Reader) error {
	switch {
	case r.Accept("PARTITION"):
		return unsupported("PARTITION",
			"tables have no partitions here, so DELETE the old rows and INSERT the new ones")
	case r.Accept("BY", "NAME") || r.Rest().Contains("DEFAULT", "RETURNING"):
		return unsupported("INSERT OVERWRITE with BY NAME, DEFAULT or RETURNING", "list the columns that get a value")
	}
	return nil
}
