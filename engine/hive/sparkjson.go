package hive

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
)

// Spark's text for a nested value escapes nothing, so no reader can tell ["a","b"] from one string with quotes in it.
// A query with such a column is therefore put inside one that has Spark write JSON.

const (
	sparkServerName = "Spark SQL"
	jsonOptions     = "map('ignoreNullFields', 'false', 'dateFormat', 'yyyy-MM-dd', " +
		"'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS', 'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS')"
)

// sparkColumn is a column of a query, with Spark's name for its type.
type sparkColumn struct{ name, typeName string }

func (c sparkColumn) isNested() bool { return strings.Contains(c.typeName, "<") }

// runWithJSON runs a statement that is no query, or has no nested column, as it is.
func (l *link) runWithJSON(ctx context.Context, request engine.Request) (engine.Result, error) {
	if l.NestedValues == asSent {
		return l.run(ctx, request)
	}
	query, paging := soleQuery(request.SQL)
	columns, err := l.nestedColumnsOf(ctx, query)
	if fatal := pool.Fatal(ctx, err); fatal != nil {
		return nil, pool.WithNotRun(fatal, true)
	} else if err != nil || columns == nil {
		// The query itself has the better error.
		return l.runAsText(ctx, request)
	}
	expressions, declared := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		expressions[i], declared[i] = column.spell(alias(i), request.Log)
	}
	request.SQL = "SELECT " + strings.Join(expressions, ", ") + " FROM " + aliased(query, len(columns)) + " " + paging
	started, err := l.run(ctx, request)
	if r, hasRows := started.(*result); hasRows && r.schema.NumFields() == len(columns) {
		fields := r.schema.Fields()
		for i := range fields {
			if fields[i].Name = columns[i].name; declared[i] != "" {
				fields[i] = hivetype.Field(columns[i].name, fields[i].Type, declared[i])
			}
			if strings.Contains(declared[i], "decimal(") {
				r.withDecimals = append(r.withDecimals, i)
			}
		}
		r.schema = arrow.NewSchema(fields, nil)
	}
	return started, err
}

// runAsText calls a nested column of Spark's a STRING, so that no client takes it for JSON.
func (l *link) runAsText(ctx context.Context, request engine.Request) (engine.Result, error) {
	started, err := l.run(ctx, request)
	if r, hasRows := started.(*result); hasRows && l.knownAsSpark() {
		fields := r.schema.Fields()
		for i, field := range fields {
			if slices.Contains([]string{"ARRAY", "MAP", "STRUCT"}, hivetype.Declared(field)) {
				fields[i] = hivetype.Field(field.Name, field.Type, "STRING")
				request.Log("The column " + field.Name + " is a STRING in Spark's own text, since only a plain query can be made to give JSON.")
			}
		}
		r.schema = arrow.NewSchema(fields, nil)
	}
	return started, err
}

// soleQuery returns the text of a query without its semicolon, and nothing for any other statement.
// paging is a LIMIT and OFFSET taken off its end: in a subquery Spark would run every partition for those.
func soleQuery(sql string) (query, paging string) {
	if first := (sqltext.Tokens{sqltext.FirstToken(sql)}); !first.Contains("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(") {
		return "", ""
	}
	statements, _ := sqltext.Parse(sql)
	if len(statements) != 1 {
		return "", ""
	}
	statement, end := statements[0], len(statements[0])
	for r := statement.Reader(); !r.Done(); r.Next() {
		if ahead := r; ahead.Accept("INSERT", "INTO") || ahead.Accept("INSERT", "OVERWRITE") || ahead.Accept("MERGE", "INTO") {
			return "", ""
		} else if end == len(statement) && isPaging(r) {
			end -= len(r.Rest())
		}
	}
	// A LIMIT that stayed behind would come before the OFFSET, and a pipe's steps are not clauses.
	if statement[:end].Outermost().Contains("ORDER", "LIMIT") || strings.Contains(sql, "|>") {
		end = len(statement)
	}
	return statement[:end].Text(), statement[end:].Text()
}

func isPaging(r sqltext.Reader) bool {
	if r.Accept("LIMIT") && r.Next().Kind != sqltext.Number {
		return false
	}
	return r.Accept("OFFSET") && r.Next().Kind == sqltext.Number && r.Done()
}

func alias(i int) string { return "tailgate_" + strconv.Itoa(i) }

func aliased(query string, width int) string {
	names := make([]string, width)
	for i := range names {
		names[i] = alias(i)
	}
	return "(" + query + "\n) AS tailgate_rows (" + strings.Join(names, ", ") + ")"
}

// nestedColumnsOf returns all the query's columns if the server is Spark and any of them needs JSON, and otherwise nil.
func (l *link) nestedColumnsOf(ctx context.Context, query string) (columns []sparkColumn, _ error) {
	if query == "" {
		return nil, nil
	} else if isSpark, err := l.isSpark(ctx); !isSpark {
		return nil, err
	}
	rows, err := l.ask(ctx, "DESCRIBE QUERY "+query)
	needed, abridged := false, false
	for _, r := range rows {
		column := sparkColumn{r["COL_NAME"], r["DATA_TYPE"]}
		columns = append(columns, column)
		needed = needed || column.isNested() || column.typeName == "variant"
		abridged = abridged || strings.Contains(column.typeName, " more field")
	}
	if err != nil || !needed {
		return nil, err
	}
	if !abridged {
		return columns, nil
	}
	calls := make([]string, len(columns))
	for i := range calls {
		calls[i] = fmt.Sprintf("typeof(first(%s)) AS %[1]s", alias(i))
	}
	rows, err = l.ask(ctx, "SELECT "+strings.Join(calls, ", ")+" FROM (SELECT * FROM "+aliased(query, len(columns))+" LIMIT 0)")
	for i := 0; len(rows) == 1 && i < len(columns); i++ {
		columns[i].typeName = rows[0][strings.ToUpper(alias(i))]
	}
	return columns, err
}

var (
	// to_json writes a key as Spark stores it: a date as a number of days, and bytes as their address.
	castKey  = regexp.MustCompile(`map<(date|timestamp\w*|interval[a-z ]*|decimal\(\d+,\d+\)),`)
	otherKey = regexp.MustCompile(`map<(binary,|array<|struct<|map<)`)
	// Spark does not quote the names in a type, so only those without its punctuation can be told from it.
	fieldName = regexp.MustCompile("([<,])([^<>,:`$\\\\]+):")
	typeWords = regexp.MustCompile(`^(?:(?:array|map|struct)<|[>,]|(?:decimal\(\d+,\d+\)|(?:var)?char\(\d+\)|[\w ]+))*$`)
)

// withStringKeys returns a type that can be cast to, or nothing.
func withStringKeys(typeName string) string {
	if bare := fieldName.ReplaceAllString(typeName, "$1"); !typeWords.MatchString(bare) {
		return ""
	}
	return fieldName.ReplaceAllString(castKey.ReplaceAllString(typeName, "map<string,"), "$1`$2`:")
}

// spell returns the expression for the column, and the type that clients are told, or nothing for the one that Spark gives.
func (c sparkColumn) spell(name string, log func(string)) (expression, declared string) {
	needsCast := castKey.MatchString(c.typeName)
	switch {
	case !c.isNested() && c.typeName != "variant":
		return name, ""
	case otherKey.MatchString(c.typeName) || needsCast && withStringKeys(c.typeName) == "":
		log("Spark has no JSON for the keys of a map in the column " + c.name + ", so it is a STRING in Spark's own text. map_entries() gives JSON.")
		return name, "STRING"
	case needsCast:
		name = "CAST(" + name + " AS " + withStringKeys(c.typeName) + ")"
	}
	if c.isNested() {
		declared = c.typeName
	}
	return "to_json(" + name + ", " + jsonOptions + ")", declared
}

var stringOrTinyNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\d(?:\.\d+)?E-\d\d?\b`)

// withoutExponents writes out the small decimals in a JSON text, which Java spells as 0E-18 or 1.00E-8.
func withoutExponents(json string) string {
	if !strings.Contains(json, "E-") {
		return json
	}
	return stringOrTinyNumber.ReplaceAllStringFunc(json, func(token string) string {
		digits, exponent, _ := strings.Cut(token, "E-")
		shift, err := strconv.Atoi(exponent)
		if token[0] == '"' || err != nil || shift == 0 {
			return token
		}
		return "0." + strings.Repeat("0", shift-1) + strings.Replace(digits, ".", "", 1)
	})
}
