package filecheck

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/fileread"
)

var integerType = regexp.MustCompile(`^U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)$`)

// copyOptions are those of COPY that decide where a value is found, and that the readers take too.
var copyOptions = map[fileread.Format][]string{
	fileread.CSV: {
		"delim", "delimiter", "sep", "separator", "quote", "escape", "new_line", "comment", "skip", "header",
		"auto_detect", "compression", "encoding", "strict_mode", "null_padding", "max_line_size", "maximum_line_size",
	},
	fileread.JSON: {"compression", "maximum_object_size"},
}

// CheckCopy refuses a COPY FROM that would round a fraction into a column of whole numbers, as PostgreSQL does.
// Other types say how much of a value they keep. described is DuckDB's description of the target's columns.
// An error means that the files are unchecked.
func CheckCopy(ctx context.Context, conn *duck.Conn, read fileread.Read, described [][]string) (Report, error) {
	columns := columnsIn(described)
	fractions := make([]string, len(columns))
	var a aggregates
	for i, c := range columns {
		if integerType.MatchString(c.duckDBType) {
			text := withDecimalPoint(textOf(c), read)
			hasFraction := fmt.Sprintf("CASE WHEN contains(%[1]s, '.') OR contains(%[1]s, '-') "+
				"THEN TRY_CAST(%[1]s AS DOUBLE) %% 1 <> 0 END", text)
			a.example(textOf(c), hasFraction, &fractions[i])
		}
	}
	if a.expressions == nil {
		return Report{}, nil
	}
	files, err := list(ctx, conn, read)
	if err != nil {
		return Report{}, err
	}
	// A malformed line is left to the statement, which fails or passes over it as its options say.
	asText := read.Only(copyOptions[read.Format]...).With(
		fileread.Option{Name: "columns", Value: columnsOption(namesOf(columns), "VARCHAR")})
	if read.Format == fileread.CSV {
		asText = asText.With(fileread.Option{Name: "ignore_errors", Value: "true"})
	}
	if err := a.run(ctx, conn, asText); err != nil {
		return Report{}, err
	}
	i := slices.IndexFunc(fractions, func(value string) bool { return value != "" })
	if i < 0 {
		return Report{}, nil
	}
	return Report{Refusal: engine.Errorf(engine.Data, "In %s, %.60q would be rounded to fit the %s column %s. "+
		"Give the column another type, or round with INSERT ... SELECT", files, fractions[i], columns[i].duckDBType,
		columns[i].name)}, nil
}
