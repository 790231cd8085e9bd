package hivesql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// dropAsOf blanks out Flink's FOR SYSTEM_TIME AS OF, since every join sees a table as it is at that moment.
// It returns the columns that those clauses name, but for the ones that the statement itself makes of PROCTIME().
func dropAsOf(statement sqltext.Tokens) (columns []string, err error) {
	if !statement.Contains("SYSTEM_TIME") {
		return columns, nil
	}
	var processingTimes []string
	for r := statement.Reader(); !r.Done(); {
		start := r.Rest()
		switch {
		case r.Accept("PROCTIME", "(", ")", "AS"):
			processingTimes = append(processingTimes, strings.ToLower(r.Next().Value))
		case r.Accept("FOR", "SYSTEM_TIME", "AS", "OF"):
			if !r.Accept("PROCTIME", "(", ")") {
				column, err := readAsOfColumn(&r)
				if err != nil {
					return nil, err
				}
				columns = append(columns, column)
			}
			blankOut(start[:len(start)-len(r.Rest())])
		default:
			r.Next()
		}
	}
	isProcessingTime := func(name string) bool { return slices.Contains(processingTimes, strings.ToLower(name)) }
	return slices.DeleteFunc(columns, isProcessingTime), nil
}

// readAsOfColumn reads the column after AS OF, and refuses a literal, a call or a sum there.
func readAsOfColumn(r *sqltext.Reader) (string, error) {
	path := r.Path()
	next := r.Peek()
	if path == nil || next.Kind == sqltext.String || next.IsAny("(", "+", "-") {
		return "", unsupported("FOR SYSTEM_TIME AS OF a past time", "name a column that is declared AS PROCTIME()")
	}
	return path[len(path)-1], nil
}
