package hivesql

import (
	"slices"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// No statement may panic, and a variable must not change which parts of one are strings.
func FuzzRewrite(f *testing.F) {
	f.Add("CREATE TABLE t (a ARRAY<STRUCT<b:MAP<INT,DECIMAL(1,2)> COMMENT 'c'>> COMMENT 'd', ) COMMENT 'e' ROW FORMAT DELIMITED NULL DEFINED AS '' AS SELECT 1", "x")
	f.Add("WITH w AS (SELECT map(1, array()), named_struct('a', 1)) INSERT OVERWRITE TABLE t (a, b) SELECT '${v}', `${v}`", `\' --`)
	f.Add("ALTER TABLE t ADD COLUMNS (a INT COMMENT 'b',, c)", "")
	f.Add("DROP TABLE t PURGE", "'")
	f.Fuzz(func(t *testing.T, sql, value string) {
		statements, err := sqltext.Parse(sql)
		if err != nil {
			return
		}
		for _, statement := range statements {
			_, _ = Plan(Expressions(statement), Catalog{
				CurrentSchema: func() (string, error) { return "s", nil },
				StoredColumns: func([]string) ([]string, error) { return []string{"a"}, nil },
			})
		}
		quoted := "SELECT '${v}', `${v}`, " + sqltext.Hive.QuoteString(sql)
		substituted, err := Substitute(sqltext.Hive, quoted, func(string) (string, bool) { return value, true })
		before, _ := sqltext.Lex(quoted)
		after, lexErr := sqltext.Lex(substituted)
		if err == nil && lexErr == nil && !slices.EqualFunc(before, after, func(a, b sqltext.Token) bool { return a.Kind == b.Kind }) {
			t.Fatalf("%q became %q", quoted, substituted)
		}
	})
}
