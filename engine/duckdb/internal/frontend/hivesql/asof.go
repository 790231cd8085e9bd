package hivesql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// dropAsOf blanks out Flink's FOR SYSTEM_TIME AS OF, since every join sees a table as it is now.
// It returns the columns that those clauses name, but for the ones that the statement itself makes of PROCTIME().
func dropAsOf(statement sqltext.Tokens) (columns []string, _ error) {
	if !statement.Contains("SYSTEM_TIME") {
		return nil, nil
	}
	var own []string
	for r := statement.Reader(); !r.Done(); {
		clause := r.Rest()
		if r.Accept("PROCTIME", "(", ")", "AS") {
			own = append(own, strings.ToLower(r.Next().Value))
			continue
		} else if !r.Accept("FOR", "SYSTEM_TIME", "AS", "OF") {
			r.Next()
			continue
		}
		if !r.Accept("PROCTIME", "(", ")") {
			path := r.Path()
			if next := r.Peek(); path == nil || next.Kind == sqltext.String || (sqltext.Tokens{next}).Contains("(", "+", "-") {
				return nil, unsupported("FOR SYSTEM_TIME AS OF a past time", "name a column that is declared AS PROCTIME()")
			}
			columns = append(columns, path[len(path)-1])
		}
		for i := range len(clause) - len(r.Rest()) {
			clause[i].Kind = sqltext.Space
		}
	}
	return slices.DeleteFunc(columns, func(name string) bool { return slices.Contains(own, strings.ToLower(name)) }), nil
}
