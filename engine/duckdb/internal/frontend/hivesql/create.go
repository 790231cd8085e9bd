package hivesql

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// hiveByDefaultKey is Spark's setting that gives a table with no clause on its format one of Hive's.
const hiveByDefaultKey = "spark.sql.legacy.createHiveTableByDefault"

// creation is a CREATE of a table, a view or a schema, taken apart.
type creation struct {
	clauses
	// path has three parts for a table or a view. head is all up to the end of the name.
	path []string
	head sqltext.Tokens
	// columns is the list in brackets, with those. rest follows the clauses.
	columns, rest sqltext.Tokens
}

// rewriteCreate moves the comments and the layout of a CREATE into statements of their own. r is past CREATE.
func rewriteCreate(ctx context.Context, statement sqltext.Tokens, r sqltext.Reader, session Session) (Script, error) {
	r.Accept("OR", "REPLACE")
	isTemporary := r.AcceptAny("TEMP", "TEMPORARY")
	if err := refuseClause(r); err != nil {
		return Script{}, err
	}
	kind := r.Next()
	onlyIfNew := r.Accept("IF", "NOT", "EXISTS")
	path := r.Path()
	if path == nil || !kind.IsAny("TABLE", "VIEW", "SCHEMA") {
		return Script{Main: statement}, nil
	}
	c := creation{head: readSoFar(statement, r)}
	var like []string
	if kind.Is("TABLE") && r.Accept("LIKE") {
		like = r.Path()
	}
	start := len(readSoFar(statement, r))
	r.Group()
	c.columns = readSoFar(statement, r)[start:]
	var err error
	if c.clauses, err = readClauses(&r, kind); err != nil {
		return Script{}, err
	}
	c.rest = r.Rest()
	if c.partitions != nil && (like != nil || !kind.Is("TABLE")) {
		return Script{}, invalid("PARTITIONED BY goes only with a table's own columns, or with its query")
	}
	if kind.Is("SCHEMA") {
		return Script{Main: c.main(), Ignored: c.ignored}, nil
	}
	if c.path, err = session.Place(ctx, path, isTemporary); err != nil {
		return Script{}, err
	}
	script, err := c.script(ctx, kind, like, session)
	if onlyIfNew && script.After != nil {
		script.IfNew = c.path
	}
	return script, err
}

func (c *creation) main() sqltext.Tokens {
	return splice(slices.Concat(c.head, c.columns), " ", c.rest)
}

// columnElements returns the columns and the constraints in the list.
func (c *creation) columnElements() []sqltext.Tokens {
	r := c.columns.Reader()
	list, _ := r.Group()
	return list.Elements()
}

// script returns the script for a table or a view. like names the table whose columns it gets, or is nil.
func (c *creation) script(ctx context.Context, kind sqltext.Token, like []string, session Session) (Script, error) {
	script := Script{Ignored: c.ignored}
	var err error
	switch {
	case like != nil:
		err = c.copyColumns(ctx, like, &script, session)
	case c.partitions != nil:
		err = c.partition(&script)
		if strings.EqualFold(session.Setting(hiveByDefaultKey), "true") && !c.hasFormat() {
			c.layout.StoredAs = textFile
		}
	}
	if err != nil {
		return Script{}, err
	}
	for _, column := range c.columnElements() {
		script.moveColumnComment(c.path, column)
	}
	for _, comment := range c.comments {
		script.After = append(script.After, commentOn(kind.Text, c.path, comment))
	}
	// The old layout is that of the table which this one replaces.
	old, err := session.Layout(ctx, c.path)
	script.After = append(script.After, storeLayout(c.path, old, c.layout)...)
	script.Main = c.main()
	return script, err
}

func (c *creation) hasFormat() bool { return c.layout.Using != "" || c.layout.isHiveFormat() }

// copyColumns gives the table the columns, the partition columns and the format of another, as Spark's LIKE does.
func (c *creation) copyColumns(ctx context.Context, like []string, script *Script, session Session) error {
	if len(c.columns)+len(c.rest) > 0 {
		return invalid("CREATE TABLE ... LIKE takes neither columns nor a query")
	}
	source, err := session.Inspect(ctx, like)
	if err != nil {
		return err
	}
	if source.Columns == nil {
		return unsupported("LIKE with a topic", "use CREATE TABLE name AS SELECT * FROM topic LIMIT 0")
	}
	var definitions []string
	for _, column := range source.Columns {
		definition := sqltext.QuoteName(column.Name) + " " + column.Type
		if column.Default != "" {
			definition += " DEFAULT (" + column.Default + ")"
		}
		if column.IsRequired {
			definition += " NOT NULL"
		}
		definitions = append(definitions, definition)
		if column.Comment != "" {
			script.After = append(script.After, commentOnColumn(c.path, column.Name, column.Comment))
		}
	}
	c.columns = sqltext.Tokens{sqltext.Verbatim(" (" + strings.Join(definitions, ", ") + ")")}
	c.layout.PartitionedBy = source.Layout.PartitionedBy
	if !c.hasFormat() {
		c.layout.Using, c.layout.StoredAs = source.Layout.Using, source.Layout.StoredAs
		c.layout.RowFormat = source.Layout.RowFormat
	}
	script.IsNative = true
	return nil
}
