package filecheck

import (
	"context"
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// These are DuckDB's regular expressions, as they stand in a string of SQL.
const (
	// typedNumber matches a number as people and spreadsheets write it: (1,234.50), 1.234,5 €, −7.
	typedNumber = `^[-+−(\pZ\p{Sc}]*\p{Nd}[\p{Nd}.,''\pZ]*[-)%\pZ\p{Sc}]*$`
	plainNumber = `^\s*[-+]?\d+(\.\d+)?\s*$`
	// twoMonths matches a date whose first two numbers could both be a month.
	twoMonths = `^\s*(0?\d|1[0-2])\D(0?\d|1[0-2])\D`
	// dayNumber matches what a spreadsheet stores for a date from 1982 to 2064.
	dayNumber = `^[3-5]\d{4}(\.\d+)?$`
	blanks    = `^\s+$`
	separator = `[,;\t|]`
)

// textSurvey is what one pass over the text of CSV files has found.
type textSurvey struct {
	rows, emptyRows int
	// rowsWithSeparator is counted if there is only one column.
	rowsWithSeparator int
	// hasQuotes means that values are in quotes, though the first of several files has none.
	hasQuotes bool
	columns   []columnSurvey
}

// columnSurvey is about the values of a column that are not NULL. Only what matters for its type is looked for.
type columnSurvey struct {
	values, blanks, typedNumbers, withLeadingSpace, withTwoMonths, dayNumbers int
	// oddValue is no plain number, and changedValue is one that the column's type would change.
	oddValue, changedValue string
}

// aggregates is a query's list of them, with what takes each result.
type aggregates struct {
	expressions []string
	receivers   []func(result string)
}

func (a *aggregates) add(expression string, receive func(result string)) {
	a.expressions = append(a.expressions, expression)
	a.receivers = append(a.receivers, receive)
}

// count has the rows counted for which a condition holds.
func (a *aggregates) count(condition string, into *int) {
	a.add("count(CASE WHEN "+condition+" THEN 1 END)", func(result string) { *into = number(result) })
}

// example has a value found for which a condition holds.
func (a *aggregates) example(value, condition string, into *string) {
	a.add("any_value(CASE WHEN "+condition+" THEN "+value+" END)", func(result string) { *into = result })
}

// run computes all the aggregates in one pass.
func (a *aggregates) run(ctx context.Context, conn *duck.Conn, read fileread.Read) error {
	rows, err := conn.Strings(ctx, "SELECT "+strings.Join(a.expressions, ", ")+" FROM "+read.SQL())
	if err != nil {
		return err
	}
	for i, receive := range a.receivers {
		receive(rows[0][i])
	}
	return nil
}

func matches(text, pattern string) string { return "regexp_matches(" + text + ", '" + pattern + "')" }

// textOf returns the SQL for a column's text. The cast is for one whose type the user has named, which it keeps.
func textOf(c column) string { return sqltext.QuoteName(c.name) + "::VARCHAR" }

// survey passes once over the files, which asText must read as text. It holds no rows.
func (c csvCheck) survey(ctx context.Context, conn *duck.Conn, asText fileread.Read) (textSurvey, error) {
	s := textSurvey{columns: make([]columnSurvey, len(c.columns))}
	var a aggregates
	a.count("true", &s.rows)
	mayMissQuotes := c.files.count > 1 && c.layout.quote == "" && !c.read.Has("quote")
	texts := make([]string, len(c.columns))
	for i, column := range c.columns {
		texts[i] = textOf(column)
		c.surveyColumn(&a, column, &s.columns[i])
		if mayMissQuotes && column.duckDBType == "VARCHAR" {
			a.add("bool_or("+matches(texts[i], `^".*"$`)+")", func(result string) {
				s.hasQuotes = s.hasQuotes || result == "true"
			})
		}
	}
	if len(texts) == 1 {
		a.count(matches(texts[0], separator)+" AND NOT "+matches(texts[0], blanks), &s.rowsWithSeparator)
	} else {
		a.count("coalesce("+strings.Join(texts, ", ")+") IS NULL", &s.emptyRows)
	}
	err := a.run(ctx, conn, asText)
	return s, err
}

// surveyColumn adds the aggregates that matter for a column.
func (c csvCheck) surveyColumn(a *aggregates, column column, s *columnSurvey) {
	text := textOf(column)
	a.count(text+" IS NOT NULL", &s.values)
	switch {
	case column.duckDBType == "VARCHAR":
		a.count(matches(text, blanks), &s.blanks)
		a.count(matches(text, typedNumber), &s.typedNumbers)
		a.count("starts_with("+text+", ' ')", &s.withLeadingSpace)
		a.example(text, "NOT "+matches(text, plainNumber), &s.oddValue)
	case c.formatWithDayAndMonth(column) != "":
		a.count(matches(text, twoMonths), &s.withTwoMonths)
	case dateName.MatchString(column.name):
		a.count(matches(text, dayNumber), &s.dayNumbers)
	}

	if changes := c.changesTo(column); changes != nil {
		isGuessed := "typeof(" + sqltext.QuoteName(column.name) + ") = 'VARCHAR'"
		a.example(text, isGuessed+" AND ("+strings.Join(changes, " OR ")+")", &s.changedValue)
	}
}

// changesTo returns an SQL condition for each way in which a column's type could change a value.
func (c csvCheck) changesTo(column column) (conditions []string) {
	text := textOf(column)
	if c.isReadByFormat(column) {
		conditions = append(conditions, matches(text, "^"+dateWord+"$"))
	}
	// The user's own format says what becomes of a zone or a fraction.
	if strings.HasPrefix(column.duckDBType, "TIMESTAMP") && c.read.Has("timestampformat", "timestamp_format") {
		return conditions
	}
	if column.duckDBType == "DOUBLE" {
		text = withDecimalPoint(text, c.read)
	}
	if isChanged := isChangedAs(column.duckDBType, text); isChanged != "" {
		conditions = append(conditions, isChanged)
	}
	return conditions
}

// isReadByFormat reports whether a column has dates or timestamps that DuckDB does not read by a plain cast.
func (c csvCheck) isReadByFormat(column column) bool {
	if column.duckDBType == "DATE" {
		isISO := c.layout.dateFormat == "" || c.layout.dateFormat == "%Y-%m-%d"
		return !isISO || c.read.Has("dateformat", "date_format")
	}
	return strings.HasPrefix(column.duckDBType, "TIMESTAMP") && c.layout.timestampFormat != ""
}

// withDecimalPoint returns the SQL for a number's text without the separators that the read's options name.
func withDecimalPoint(text string, read fileread.Read) string {
	if thousands, ok := read.Option("thousands"); ok {
		text = fmt.Sprintf("replace(%s, %s, '')", text, thousands)
	}
	if point, ok := read.Option("decimal_separator"); ok {
		text = fmt.Sprintf("replace(%s, %s, '.')", text, point)
	}
	return text
}
