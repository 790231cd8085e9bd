package hive

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestOnlyNumbersLoseTheirExponents(t *testing.T) {
	testkit.Equal(t, withoutExponents(`{"1E-2 \" 1E-2":[0E-3,-1.00E-8,1.0E20,4.9E-324]}`),
		`{"1E-2 \" 1E-2":[0.000,-0.0000000100,1.0E20,4.9E-324]}`)
}

func TestOnlyASoleQueryIsWrapped(t *testing.T) {
	for sql, want := range map[string]string{
		"/* a */ (select t.merge) ; -- b":                    "(select t.merge)|",
		"WITH w AS (SELECT 1) INSERT INTO t SELECT * FROM w": "|",
		"SELECT 1; SELECT 2":                                 "|", "SELECT 'open": "|", "SHOW TABLES": "|",
		"TABLE t LIMIT 2 OFFSET 1":    "TABLE t |LIMIT 2 OFFSET 1",
		"TABLE t ORDER BY a OFFSET 1": "TABLE t ORDER BY a OFFSET 1|",
		"TABLE t |> LIMIT 2 OFFSET 1": "TABLE t |> LIMIT 2 OFFSET 1|",
		"TABLE t LIMIT ALL OFFSET 1":  "TABLE t LIMIT ALL OFFSET 1|",
	} {
		query, ok := wrappableQuery(parsed.New(sql))
		testkit.Equal(t, query.body+"|"+query.paging, want)
		testkit.Equal(t, ok, want != "|")
	}
}

func TestAColumnIsConvertedOnlyIfSparkCanWriteItsKeys(t *testing.T) {
	toJSON := func(value string) string { return "to_json(" + value + ", " + jsonOptions + ")" }
	for _, c := range []struct{ typeName, expression, declared string }{
		{"int", "a", ""},
		{"variant", toJSON("a"), ""},
		{"array<int>", toJSON("a"), "array<int>"},
		{"map<date,struct<b c:int>>", toJSON("CAST(a AS map<string,struct<`b c`:int>>)"), "map<date,struct<b c:int>>"},
		{"map<date,struct<b`:int>>", "a", "STRING"},
		{"map<binary,int>", "a", "STRING"},
	} {
		warned := false
		expression, declared := sparkColumn{"c", c.typeName}.convert("a", func(string) { warned = true })
		testkit.Equal(t, expression, c.expression)
		testkit.Equal(t, declared, c.declared)
		testkit.Equal(t, warned, c.declared == "STRING")
	}
}
