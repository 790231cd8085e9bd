package hivesql

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// overwriteModeKey is Spark's setting for what an overwrite of a data source's partitions replaces.
const overwriteModeKey = "spark.sql.sources.partitionOverwriteMode"

// rewriteInsert rewrites INSERT OVERWRITE, INSERT INTO TABLE, and an INSERT into partitions.
// It leaves any other statement as it is.
func rewriteInsert(ctx context.Context, statement sqltext.Tokens, session Session) (Script, error) {
	r := statement.Reader()
	isExplained := r.Accept("EXPLAIN")
	skipWith(&r)
	with := readSoFar(statement, r)
	if !isExplained && r.Accept("INSERT", "OVERWRITE") {
		if startsWithDirectory(r) {
			return Script{}, unsupported("INSERT OVERWRITE DIRECTORY", "use COPY (query) TO 'path'")
		}
		return stageInsert(ctx, with, r, true, session)
	}
	if !r.Accept("INSERT", "INTO") {
		return Script{Main: statement}, nil
	}
	head, target := readSoFar(statement, r), r
	script := Script{Main: statement}
	if r.Accept("TABLE") {
		script.Main = slices.Concat(head, r.Rest())
	}
	path := r.Path()
	if isExplained || path == nil {
		return script, nil
	}
	if r.Accept("PARTITION", "(") {
		return stageInsert(ctx, with, target, false, session)
	}
	table, _, err := findPartitioned(ctx, path, session)
	// Nothing can follow a statement whose result is still open.
	if err == nil && table.Path != nil && !statement.Contains("RETURNING") {
		script.After = table.nullEmptyPartitions()
	}
	return script, err
}

// startsWithDirectory reports whether Hive's DIRECTORY 'path' comes next, and not a table of that name.
func startsWithDirectory(r sqltext.Reader) bool {
	return r.Accept("LOCAL", "DIRECTORY") || r.Accept("DIRECTORY") && r.Peek().Kind == sqltext.String
}

// stageInsert rewrites an INSERT whose rows go through the staging table. r is past INSERT INTO or INSERT OVERWRITE.
func stageInsert(
	ctx context.Context, with sqltext.Tokens, r sqltext.Reader, overwrites bool, session Session,
) (Script, error) {
	r.Accept("TABLE")
	w, err := readWrite(ctx, &r, session)
	if err != nil {
		return Script{}, err
	}
	w.overwrites = overwrites
	onlyIfNew := r.Accept("IF", "NOT", "EXISTS")
	if names := r.Names(); names != nil {
		w.columns = names
	}
	if r.Accept("BY", "NAME") || r.Rest().Contains("DEFAULT", "RETURNING") {
		return Script{}, unsupported("INSERT OVERWRITE or PARTITION with BY NAME, DEFAULT or RETURNING",
			"list the columns that get a value")
	}
	if onlyIfNew {
		if !overwrites || w.spec.static == nil || !w.spec.isWhole(w.table) {
			return Script{}, invalid("IF NOT EXISTS goes only with INSERT OVERWRITE of one partition")
		}
		existing, err := w.table.Partitions(ctx, w.spec, session)
		if err != nil || len(existing) > 0 {
			return loggedNoOp("The partition " + w.spec.name() + " exists, so nothing was written."), err
		}
	}
	return w.script(splice(with, "INSERT INTO "+stagingTable+" ", r.Rest()), session)
}

// stagingTable takes the new rows first, since their query may read the table that they replace.
const stagingTable = "temp.main.tailgate_overwrite"

// write is the way of new rows from the staging table into their own.
type write struct {
	table Table
	spec  PartitionSpec
	// columns are those of the staging table.
	columns    []string
	overwrites bool
}

// readWrite reads a table's name, and the PARTITION after it if there is one.
func readWrite(ctx context.Context, r *sqltext.Reader, session Session) (write, error) {
	path := r.Path()
	if path == nil {
		return write{}, invalid("The name of a table is missing")
	}
	table, err := session.Inspect(ctx, path)
	if err != nil {
		return write{}, err
	}
	if table.Columns == nil {
		return write{}, invalid("%s is a topic, which takes only a plain INSERT INTO", table.name())
	}
	spec, err := ReadPartitionSpec(ctx, r, table, session)
	if err != nil {
		return write{}, err
	}
	w := write{table: table, spec: spec}
	if err := w.checkSpec(); err != nil {
		return write{}, err
	}
	w.columns = slices.DeleteFunc(table.storedColumns(), w.isStatic)
	return w, nil
}

func (w write) isStatic(column string) bool {
	return hasName(w.table.Layout.PartitionedBy[:len(w.spec.static)], column)
}

// dynamicColumns returns the partition columns whose values come from the rows.
func (w write) dynamicColumns() []string { return w.table.Layout.PartitionedBy[len(w.spec.static):] }

// checkSpec wants all of the partition columns or none, and those with values first, as Spark does.
func (w write) checkSpec() error {
	all := w.table.Layout.PartitionedBy
	if named := len(w.spec.static) + len(w.spec.dynamic); named > 0 && named < len(all) {
		return invalid("PARTITION must name each partition column of %s: %s", w.table.name(), strings.Join(all, ", "))
	}
	if at := slices.IndexFunc(w.spec.dynamic, w.isStatic); at >= 0 {
		return invalid("The partition column %s needs a value, since a later one has a value", w.spec.dynamic[at])
	}
	return nil
}

// script returns the script around a statement that fills the staging table.
func (w write) script(fill sqltext.Tokens, session Session) (Script, error) {
	if at := slices.IndexFunc(w.columns, w.isStatic); at >= 0 {
		return Script{}, invalid("%s has its value from PARTITION, and cannot be among the columns", w.columns[at])
	}
	for _, name := range w.dynamicColumns() {
		if !hasName(w.columns, name) {
			return Script{}, invalid("The partition column %s must be among the columns, or get a value in PARTITION", name)
		}
	}
	table, columns := w.table.quoted(), quoteNames(w.columns)
	script := Script{
		Replaces: w.table.Path,
		Before:   []string{"CREATE TEMP TABLE " + stagingTable + " AS SELECT " + columns + " FROM " + table + " LIMIT 0"},
		Main:     fill,
	}
	staged := w.table
	staged.Path = strings.Split(stagingTable, ".")
	staged.Layout.PartitionedBy = w.dynamicColumns()
	script.After = staged.nullEmptyPartitions()
	if w.overwrites {
		if err := w.deleteOldRows(&script, session); err != nil {
			return Script{}, err
		}
	}
	values := "*"
	for _, value := range w.spec.static {
		columns += ", " + sqltext.QuoteName(value.column.Name)
		values += ", " + value.sql()
	}
	script.After = append(script.After,
		"INSERT INTO "+table+" ("+columns+") SELECT "+values+" FROM "+stagingTable,
		"DROP TABLE "+stagingTable)
	if w.spec.static != nil && w.spec.isWhole(w.table) {
		script.IfEmpty = w.table.addPartitions([]PartitionSpec{w.spec}).After
	}
	return script, nil
}

// deleteOldRows adds the statements that delete the partitions which Spark would replace.
// Those have the values of the PARTITION clause. If the overwrite is dynamic, they must also get a new row.
func (w write) deleteOldRows(script *Script, session Session) error {
	deletion := "DELETE FROM " + w.table.quoted() + " AS tailgate_old WHERE " + w.spec.condition()
	if w.spec.isWhole(w.table) {
		script.After = append(script.After, deletion)
		return nil
	}
	mode := strings.ToLower(session.Setting(overwriteModeKey))
	switch {
	case w.table.Layout.isHiveFormat() || mode == "dynamic":
		var matches []string
		for _, name := range w.dynamicColumns() {
			matches = append(matches, w.table.samePartition(name))
		}
		script.After = append(script.After, deletion+" AND EXISTS (SELECT 1 FROM "+stagingTable+
			" AS tailgate_new WHERE "+strings.Join(matches, " AND ")+")")
	case mode == "static" || mode == "":
		script.After = append(script.After, deletion)
		untouched := slices.DeleteFunc(slices.Clone(w.table.Layout.Added), w.spec.covers)
		script.After = append(script.After, w.table.keepPartitions(untouched)...)
		script.Notes = append(script.Notes, "As in Spark, this overwrite also drops the partitions that get no new rows. "+
			"To keep those, SET "+overwriteModeKey+"=dynamic.")
	default:
		return invalid("%s must be static or dynamic, and is %.100q", overwriteModeKey, mode)
	}
	return nil
}

// samePartition returns the condition that an old and a new row agree in one partition column.
// An UPDATE may have left an empty string among the old rows, which belongs to NULL's partition.
func (t Table) samePartition(name string) string {
	old := "tailgate_old." + sqltext.QuoteName(name)
	if column, _ := t.column(name); column.Type == textType && t.Layout.Using != "iceberg" {
		old = "nullif(" + old + ", '')"
	}
	return old + " IS NOT DISTINCT FROM tailgate_new." + sqltext.QuoteName(name)
}
