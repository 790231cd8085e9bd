package hivesql

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// fakeSession has any table that is asked for, with the columns a, p and q. It is partitioned by the last two.
type fakeSession struct{ isSpark bool }

func (fakeSession) Place(_ context.Context, path []string, _ bool) ([]string, error) {
	return []string{"c", "s", path[len(path)-1]}, nil
}

func (s fakeSession) Locate(ctx context.Context, path []string) (Table, bool, error) {
	table, err := s.Inspect(ctx, path)
	return table, true, err
}

func (s fakeSession) Inspect(ctx context.Context, path []string) (Table, error) {
	layout, err := s.Layout(ctx, path)
	columns := []Column{{Name: "a", Type: "MAP(VARCHAR, INTEGER)"}, {Name: "p", Type: textType}, {Name: "q", Type: "DATE"}}
	return Table{Path: []string{"c", "s", path[len(path)-1]}, Layout: layout, Columns: columns}, err
}

func (fakeSession) Layout(context.Context, []string) (Layout, error) {
	return ReadLayout(`{"partitioned_by":["p","q"],"added":["p=1/q=1"]}`), nil
}

func (fakeSession) MayBePartitioned(context.Context, string) (bool, error) { return true, nil }
func (fakeSession) Query(context.Context, string) ([][]string, error)      { return [][]string{{"1"}}, nil }
func (fakeSession) Files(context.Context, string) ([]string, error)        { return []string{"a"}, nil }
func (fakeSession) Setting(string) string                                  { return "" }
func (fakeSession) Parses(context.Context, sqltext.Tokens) (bool, error)   { return false, nil }
func (fakeSession) HasMacro(context.Context, string, string) (bool, error) { return false, nil }
func (s fakeSession) IsSpark() bool                                        { return s.isSpark }

// isBalanced reports whether each kind of bracket closes in its turn.
func isBalanced(statement sqltext.Tokens) bool {
	closers := map[string]string{"(": ")", "[": "]", "{": "}", "CASE": "END"}
	var due []string
	for _, token := range statement {
		switch {
		case token.IsAny("(", "[", "{", "CASE"):
			due = append(due, closers[strings.ToUpper(token.Text)])
		case len(due) > 0 && token.Is(due[len(due)-1]):
			due = due[:len(due)-1]
		case token.IsAny(")", "]", "}", "END", "."):
			return false
		}
	}
	return len(due) == 0
}

// checkBrackets wants each call that an operator becomes to be closed, and no operand to be lost or moved.
func checkBrackets(t *testing.T, statement sqltext.Tokens) {
	t.Helper()
	literals := func(tokens sqltext.Tokens) sqltext.Tokens {
		isOther := func(token sqltext.Token) bool { return token.Kind != sqltext.String && token.Kind != sqltext.Number }
		return slices.DeleteFunc(slices.Clone(tokens), isOther)
	}
	rewritten := AsNullSafe(rewriteOperators(statement, false))
	if !isBalanced(rewritten) || !slices.Equal(literals(rewritten), literals(statement)) {
		t.Fatalf("%q became %q", statement.Text(), rewritten.Text())
	}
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
	f.Add("CREATE TABLE t (p INT, a INT) USING a.b PARTITIONED BY (p, q INT COMMENT 'c') TBLPROPERTIES (a.b 1, 'c')", "")
	f.Add("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1; CREATE TABLE IF NOT EXISTS u LIKE t STORED AS orc", "")
	f.Add("INSERT OVERWRITE t PARTITION (p = NULL, q) (a, q) VALUES (1, 2); TRUNCATE TABLE t PARTITION (p = -01)", "")
	f.Add("ALTER TABLE t DROP IF EXISTS PARTITION (p = 'a'), PARTITION (q = DATE '1'); ALTER VIEW t RENAME TO s.u", "")
	f.Add("ALTER TABLE t ADD COLUMNS b INT, c INT; ALTER TABLE t UNSET TBLPROPERTIES ('a'); ALTER TABLE t DROP p", "")
	f.Add("LOAD DATA LOCAL INPATH 'a' OVERWRITE INTO TABLE t PARTITION (p = 1, q = 2); MSCK REPAIR TABLE t", "")
	f.Add("MERGE INTO t USING (SELECT 1) s ON true WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *", "")
	f.Add("SELECT -a * 1e-3 DIV (b + 1) div c, CASE WHEN a || b NOT RLIKE c.d[1] THEN x = y <=> z END regexp 'a' e", "")
	f.Add("UPDATE t SET a = int(b) <=> string(5), c = trunc(d, 'MM') AT TIME ZONE 'Z' DIV INTERVAL 1 DAY", "")
	f.Add("FROM t LATERAL VIEW OUTER json_tuple(j, 'a') u AS a, b LATERAL VIEW posexplode(m) LEFT SEMI JOIN v "+
		"SELECT sum(a) OVER (CLUSTER BY b) DISTRIBUTE BY (a), offset SORT BY b", "")
	f.Fuzz(func(t *testing.T, sql, value string) {
		statements, err := sqltext.Parse(sql)
		if err != nil {
			return
		}
		for _, statement := range statements {
			if isBalanced(statement) {
				checkBrackets(t, statement)
			}
			script, err := Rewrite(t.Context(), statement, fakeSession{isSpark: len(value)%2 == 0})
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
