package parsed

import (
	"runtime"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestClassification(t *testing.T) {
	query := classification{kind: Query, expectsRows: true}
	write := classification{kind: Write, mayWrite: true}
	for text, want := range map[string]classification{
		"/* a */ select 'insert'":             query,
		"(VALUES (1))":                        query,
		"FROM t":                              query,
		"WITH a AS (SELECT `update`) TABLE a": query,
		"WITH a AS (DELETE FROM t RETURNING *) FROM a": {kind: Query, expectsRows: true, mayWrite: true},
		"WITH a AS (SELECT 1) INSERT INTO t FROM a":    write,
		"FROM a INSERT OVERWRITE TABLE t SELECT *":     write,
		"INSERT INTO t VALUES ('RETURNING')":           write,
		"UPDATE t SET a = 1 RETURNING a":               {kind: Write, expectsRows: true, mayWrite: true},
		"DESC t":                                       {kind: Describe, expectsRows: true},
		"EXPLAIN ANALYZE DELETE FROM t":                {kind: Explain, expectsRows: true, mayWrite: true},
		"SET path=/data/*.csv":                         {kind: Set, mayWrite: true},
		"rollback;":                                    {kind: EndTransaction, mayWrite: true},
		"CREATE TABLE t AS SELECT 1":                   {kind: Other, mayWrite: true},
		"":                                             {kind: Other, mayWrite: true},
	} {
		if got := New(text).class; got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestSetting(t *testing.T) {
	for text, want := range map[string]sqltext.Setting{
		"SET":                       {},
		"reset a.b;":                {Key: "a.b", Reset: true},
		"SET a.b = c  d /* e */ ;;": {Key: "a.b", Value: "c  d", Assign: true},
		`SET 'a' = 'it\'s'`:         {Key: "a", Value: "it's", Assign: true, Quoted: true},
		"SET a=":                    {Key: "a", Assign: true},
		"SET a = /data/*.csv;":      {Key: "a", Value: "/data/*.csv", Assign: true, Raw: true},
	} {
		got, ok := New(text).Setting()
		if !ok || got != want {
			t.Errorf("%s: got %+v and %v, want %+v", text, got, ok, want)
		}
	}
	for _, text := range []string{
		"SET TIME ZONE 'UTC'", "SET =1", "RESET a=1", "SET a=1; SET b=2", "SET a='b", "SET a=it's; b", "UPDATE t SET a=1",
	} {
		if got, ok := New(text).Setting(); ok {
			t.Errorf("%s was read as %+v", text, got)
		}
	}
}

func TestTheContextCarriesAStatementOnlyForItsOwnText(t *testing.T) {
	sent := New("SELECT 1")
	ctx := NewContext(t.Context(), sent)
	testkit.Equal(t, From(ctx, "SELECT 1") == sent, true)
	testkit.Equal(t, From(ctx, "DELETE FROM t").Kind(), Write)
	testkit.Equal(t, From(t.Context(), "SELECT 1").Kind(), Query)
}

func TestTextIsScannedAgainOnlyWhereRulesDiffer(t *testing.T) {
	plain := New("SELECT 'a', `b` -- c")
	for _, rules := range []sqltext.Rules{sqltext.DuckDB, sqltext.Trino, sqltext.Flink} {
		testkit.Equal(t, plain.Scanned(rules) == plain.Scanned(sqltext.Hive), true)
	}
	quoted := New(`"a"`)
	testkit.Equal(t, quoted.Scanned(sqltext.Hive).Tokens()[0].Kind, sqltext.String)
	testkit.Equal(t, quoted.Scanned(sqltext.DuckDB).Tokens()[0].Kind, sqltext.QuotedName)
}

func TestALongStatementTakesASmallMultipleOfItsSize(t *testing.T) {
	text := "INSERT INTO api_keys VALUES " + strings.Repeat("(1,'a'),", 100_000) + "(1,'a')"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	statement := New(text)
	brief := statement.Brief(1000)
	runtime.ReadMemStats(&after)

	testkit.Equal(t, statement.Scanned(sqltext.DuckDB).Count(), 4+6*100_000+5)
	testkit.Contains(t, brief, "INSERT INTO api_keys")
	if times := int(after.TotalAlloc-before.TotalAlloc) / len(text); times > 6 {
		t.Errorf("it allocated %d times its size", times)
	}
}
