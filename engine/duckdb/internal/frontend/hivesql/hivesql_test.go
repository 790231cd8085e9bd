package hivesql

import (
	"context"
	"slices"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

type fakeCatalog struct{}

func (fakeCatalog) CurrentSchema(context.Context) (string, error) { return "s", nil }

func (fakeCatalog) StoredColumns(context.Context, []string) ([]string, error) {
	return []string{"a"}, nil
}

// No statement may panic or lose its start, and a variable must not change which parts of one are strings.
func FuzzRewrite(f *testing.F) {
	f.Add("CREATE TABLE t (a ARRAY<STRUCT<b:MAP<INT,DECIMAL(1,2)> COMMENT 'c'>> COMMENT 'd', ) COMMENT 'e' "+
		"ROW FORMAT DELIMITED NULL DEFINED AS '' AS SELECT 1", "x")
	f.Add("WITH w AS (SELECT map(1, array()), named_struct('a', 1)) "+
		"INSERT OVERWRITE TABLE t (a, b) SELECT '${v}', `${v}`", `\' --`)
	f.Add("ALTER TABLE t ADD COLUMNS (a INT COMMENT 'b',, c)", "")
	f.Add("DROP TABLE t PURGE", "'")
	f.Add("FOR SYSTEM_TIME AS OF t", "")
	f.Add("FROM TABLE(HOP((TABLE t), DESCRIPTOR(a), INTERVAL '1:2' HOUR TO MINUTE, SIZE => INTERVAL '.5 days'))", "")
	f.Fuzz(func(t *testing.T, sql, value string) {
		statements, err := sqltext.Parse(sql)
		if err != nil {
			return
		}
		for _, statement := range statements {
			script, err := Rewrite(t.Context(), statement, fakeCatalog{})
			if err == nil && (len(script.Main) == 0 || script.Main[0].IsBlank()) {
				t.Fatalf("%q became %q", sql, script.Main.Text())
			}
		}
		quoted := sqltext.Hive.Scan("SELECT '${v}', `${v}`, " + sqltext.Hive.QuoteString(sql))
		substituted, err := Substitute(sqltext.Hive, quoted, func(string) (string, bool) { return value, true })
		after := sqltext.Hive.Scan(substituted)
		sameKind := func(a, b sqltext.Token) bool { return a.Kind == b.Kind }
		if err == nil && after.Err() == nil && !slices.EqualFunc(quoted.Tokens(), after.Tokens(), sameKind) {
			t.Fatalf("%q became %q", quoted.Text(), substituted)
		}
	})
}
