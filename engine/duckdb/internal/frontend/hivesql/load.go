package hivesql

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const textFile = "textfile"

// rewriteLoad makes an INSERT of a LOAD DATA, which reads the files in the table's declared format.
// r is past LOAD DATA.
func rewriteLoad(ctx context.Context, r sqltext.Reader, session Session) (Script, error) {
	malformed := invalid("Write LOAD DATA [LOCAL] INPATH 'path' [OVERWRITE] INTO TABLE name [PARTITION (...)]")
	isLocal := r.Accept("LOCAL")
	hasKeyword := r.Accept("INPATH")
	place := r.Next()
	overwrites := r.Accept("OVERWRITE")
	if !hasKeyword || place.Kind != sqltext.String || !r.Accept("INTO", "TABLE") {
		return Script{}, malformed
	}
	w, err := readWrite(ctx, &r, session)
	switch {
	case err != nil:
		return Script{}, err
	case !r.Done():
		return Script{}, malformed
	case w.table.IsView:
		return Script{}, invalid("LOAD DATA takes a table, and %s is a view or a stream", w.table.name())
	case !w.spec.isWhole(w.table):
		return Script{}, w.table.needValues()
	}
	w.overwrites = overwrites
	files, err := listFiles(ctx, place.Value, session)
	if err != nil {
		return Script{}, err
	}
	query, err := w.readFiles(files)
	if err != nil {
		return Script{}, err
	}
	script, err := w.script(lex("INSERT INTO "+stagingTable+" "+query), session)
	script.IsNative = true
	if !isLocal {
		script.Notes = append(script.Notes, "The files were read, and stay where they are. Hive would move them.")
	}
	return script, err
}

// listFiles returns the list, in SQL, of the files that a path, a pattern or a directory means.
// As in Hive, a name that starts with _ or a dot is left out.
func listFiles(ctx context.Context, place string, session Session) (string, error) {
	files, err := session.Files(ctx, place)
	if err != nil {
		return "", err
	}
	if len(files) == 0 {
		if files, err = listDirectory(ctx, strings.TrimSuffix(place, "/"), session); err != nil {
			return "", err
		}
	}
	var quoted []string
	for _, file := range files {
		if isHidden(file) {
			continue
		}
		if strings.ContainsAny(file, "*?[") {
			return "", invalid("LOAD DATA cannot read %.300q, whose name has a wildcard in it", file)
		}
		quoted = append(quoted, sqltext.QuoteString(file))
	}
	if quoted == nil {
		return "", engine.Errorf(engine.NotFound, "LOAD DATA finds no file at %.300q", place)
	}
	return "[" + strings.Join(quoted, ", ") + "]", nil
}

func isHidden(file string) bool { return strings.IndexAny(path.Base(file), "._") == 0 }

// listDirectory returns the files in a directory. It fails if there are more further down, which would be missed.
func listDirectory(ctx context.Context, directory string, session Session) ([]string, error) {
	deeper, err := session.Files(ctx, directory+"/*/*")
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(deeper, func(file string) bool { return !isHidden(path.Dir(file)) }) {
		return nil, invalid("LOAD DATA takes no directory with others in it, as %.300q has. Load each by itself", directory)
	}
	return session.Files(ctx, directory+"/*")
}

// readFiles returns the query for the rows of a list of files. A table with no format has Hive's default, text.
func (w write) readFiles(files string) (string, error) {
	var columns []Column
	for _, name := range w.columns {
		column, _ := w.table.column(name)
		columns = append(columns, column)
	}
	switch format := cmp.Or(w.table.Layout.StoredAs, w.table.Layout.Using, textFile); format {
	case textFile, "hive":
		return readText(files, columns, w.table.Layout)
	case "parquet":
		return readParquet(files, columns), nil
	default:
		return "", unsupported("LOAD DATA into a table of the format "+format,
			"it reads TEXTFILE and PARQUET. For CSV and JSON, use INSERT INTO name SELECT * FROM 'path'")
	}
}

// readParquet takes the columns by name, and refuses a value that its column's type would change.
func readParquet(files string, columns []Column) string {
	const checked = "CASE WHEN CAST(%[1]s AS %[2]s) IS NOT DISTINCT FROM %[1]s THEN CAST(%[1]s AS %[2]s) " +
		"ELSE error(concat(%[3]s, %[1]s)) END"
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = fmt.Sprintf(checked, sqltext.QuoteName(column.Name), column.Type, misfit(column))
	}
	return "SELECT " + strings.Join(values, ", ") +
		" FROM system.main.read_parquet(" + files + ", hive_partitioning = false, union_by_name = true)"
}

// misfit returns the SQL for the start of the error about a value, which follows it.
func misfit(column Column) string {
	return sqltext.QuoteString("LOAD DATA: the column " + column.Name + " of the type " + column.Type + " cannot hold: ")
}
