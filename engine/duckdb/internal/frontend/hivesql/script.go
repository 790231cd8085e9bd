package hivesql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Script is what one statement becomes. Its parts take effect together or not at all.
type Script struct {
	// Before and After are DuckDB's SQL. Main gives the result.
	Before []string
	Main   sqltext.Tokens
	After  []string
	// IfNew names a table that Main leaves alone if it exists. After must not run then.
	IfNew []string
	// Replaces names the table whose rows the script replaces.
	Replaces []string
	// Ignored names the clauses that have no meaning here.
	Ignored []string
	// AsOf names the columns of FOR SYSTEM_TIME AS OF. The script is right only if they are processing times.
	AsOf []string
}

// Catalog answers what few statements need to know.
type Catalog struct {
	CurrentSchema func() (string, error)
	// StoredColumns leaves out the generated ones.
	StoredColumns func(table []string) ([]string, error)
}

// Plan rewrites a statement that has been through Expressions.
func Plan(statement sqltext.Tokens, catalog Catalog) (Script, error) {
	asOf, err := dropAsOf(statement)
	if err != nil {
		return Script{}, err
	}
	script, err := planByKind(statement.Trim(), catalog)
	script.AsOf = asOf
	return script, err
}

func planByKind(statement sqltext.Tokens, catalog Catalog) (Script, error) {
	r := statement.Reader()
	switch {
	case r.Accept("CREATE"):
		return planCreate(statement, r, catalog)
	case r.Accept("ALTER", "TABLE"):
		return planAlter(statement, r), nil
	case r.Accept("DROP") && r.AcceptAny("TABLE", "VIEW") && len(r.Rest()) > 1 && statement[len(statement)-1].Is("PURGE") && !statement[len(statement)-2].Is("."):
		return Script{Main: statement[:len(statement)-1].Trim()}, nil
	}
	return planInsert(statement, catalog)
}

// upTo returns what r has read of the statement.
func upTo(statement sqltext.Tokens, r sqltext.Reader) sqltext.Tokens {
	return statement[:len(statement)-len(r.Rest())]
}

func joined(head sqltext.Tokens, sql string, tail sqltext.Tokens) sqltext.Tokens {
	return slices.Concat(head, sqltext.Tokens{sqltext.Verbatim(sql)}, tail)
}

func planInsert(statement sqltext.Tokens, catalog Catalog) (Script, error) {
	r := statement.Reader()
	explained := r.Accept("EXPLAIN")
	skipWith(&r)
	head := upTo(statement, r)
	switch {
	case !explained && r.Accept("INSERT", "OVERWRITE"):
		return planOverwrite(head, r, catalog)
	case r.Accept("INSERT", "INTO") && r.Peek().Is("TABLE"):
		head = upTo(statement, r)
		r.Next()
		return Script{Main: slices.Concat(head, r.Rest())}, nil
	}
	return Script{Main: statement}, nil
}

const stagingTable = "temp.main.tailgate_overwrite"

// planOverwrite computes the new rows first, since the query may read the table that it replaces.
func planOverwrite(head sqltext.Tokens, r sqltext.Reader, catalog Catalog) (Script, error) {
	if ahead := r; ahead.Accept("LOCAL", "DIRECTORY") || ahead.Accept("DIRECTORY") && ahead.Peek().Kind == sqltext.String {
		return Script{}, unsupported("INSERT OVERWRITE DIRECTORY", "use COPY (query) TO 'path'")
	}
	r.Accept("TABLE")
	path := r.Path()
	if path == nil {
		return Script{}, engine.Errorf(engine.Invalid, "INSERT OVERWRITE takes the name of a table")
	}
	names := readNames(&r)
	switch ahead := r; {
	case ahead.Accept("PARTITION"):
		return Script{}, unsupported("PARTITION", "tables have no partitions here, so DELETE the old rows and INSERT the new ones")
	case ahead.Accept("BY", "NAME") || r.Rest().Contains("DEFAULT", "RETURNING"):
		return Script{}, unsupported("INSERT OVERWRITE with BY NAME, DEFAULT or RETURNING", "list the columns that get a value")
	}
	if names == nil {
		var err error
		if names, err = catalog.StoredColumns(path); err != nil {
			return Script{}, err
		}
	}
	for i, name := range names {
		names[i] = sqltext.QuoteName(name)
	}
	table, columns := sqltext.QuoteName(path...), strings.Join(names, ", ")
	return Script{
		Replaces: path,
		Before:   []string{"CREATE TEMP TABLE " + stagingTable + " AS SELECT " + columns + " FROM " + table + " LIMIT 0"},
		Main:     joined(head, "INSERT INTO "+stagingTable+" ", r.Rest()),
		After:    []string{"DELETE FROM " + table, "INSERT INTO " + table + " (" + columns + ") SELECT * FROM " + stagingTable, "DROP TABLE " + stagingTable},
	}, nil
}

// readNames reads (a, b), if that comes next.
func readNames(r *sqltext.Reader) (names []string) {
	ahead := *r
	inside, _ := ahead.Group()
	for _, element := range inside.Elements() {
		if len(element) != 1 || !element[0].IsName() {
			return nil
		}
		names = append(names, element[0].Value)
	}
	if names != nil {
		*r = ahead
	}
	return names
}

func unsupported(what, advice string) error {
	return engine.Errorf(engine.Unsupported, "The embedded engine does not support %s: %s", what, advice)
}
