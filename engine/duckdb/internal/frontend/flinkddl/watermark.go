package flinkddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Watermark is a table's WATERMARK FOR column AS expression.
type Watermark struct {
	// Column is spelled as in its declaration.
	Column string
	// Expression is DuckDB's SQL over the table's columns, computed ones too.
	Expression string
}

// Watermark checks and returns the table's watermark, or nil if it has none.
// Parse does not check it, since only a live window needs it, and tables have been stored with any text there.
func (t *Table) Watermark() (*Watermark, error) {
	if len(t.watermarks) == 0 {
		return nil, nil //nolint:nilnil // Having none is no error.
	}
	if len(t.watermarks) > 1 {
		return nil, engine.Errorf(engine.Invalid, "it is declared more than once")
	}
	r := t.watermarks[0].Reader()
	name := r.Next()
	if !name.IsName() || !r.Accept("AS") || r.Done() {
		return nil, engine.Errorf(engine.Invalid, "it is not of the form WATERMARK FOR column AS expression")
	}
	at := slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name.Value) })
	if at < 0 {
		return nil, engine.Errorf(engine.Invalid, "it is for %s, which is no column of the table", name.Value)
	}
	expression, err := withDuckDBIntervals(withDuckDBTypes(r.Rest())).Standard()
	if err != nil {
		return nil, err
	}
	return &Watermark{Column: t.Columns[at].Name, Expression: expression}, nil
}

// withDuckDBIntervals respells the literals of intervals, since DuckDB takes neither SECOND(1) nor MINUTE TO SECOND.
func withDuckDBIntervals(expression sqltext.Tokens) (respelled sqltext.Tokens) {
	for len(expression) > 0 {
		r := expression.Reader()
		if expression[0].Is("INTERVAL") {
			if length, err := ReadInterval(&r); err == nil {
				respelled = append(respelled, sqltext.Verbatim(fmt.Sprintf("to_milliseconds(%d) ", length.Milliseconds())))
				expression = r.Rest()
				continue
			}
		}
		respelled = append(respelled, expression[0])
		expression = expression[1:]
	}
	return respelled
}
