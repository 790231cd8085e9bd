package dialect

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func respell(rules sqltext.Rules, dialect engine.Dialect, sql string) (string, error) {
	statement, err := Parse(context.Background(), rules, engine.Request{SQL: sql, Dialect: dialect})
	if err != nil {
		return "", err
	}
	return statement.SQL(), nil
}

func TestRespelling(t *testing.T) {
	const hive, native = engine.HiveDialect, engine.NativeDialect
	for _, c := range []struct {
		rules     sqltext.Rules
		dialect   engine.Dialect
		sql, want string
	}{
		{sqltext.Trino, "", "/* tag */ SELECT `a\"b`, 'it''s', x'ff' ; -- end", `/* tag */ SELECT "a""b", 'it''s', x'ff'`},
		{sqltext.Trino, hive, `SELECT 'it\'s', "a\\b", 'c'"d" /* /* ' */ */ + 1`, `SELECT 'it''s', 'a\b', 'c' 'd'   + 1`},
		{sqltext.Trino, hive, `SELECT 'it\'s', "it's" -- don't`, `SELECT 'it''s', 'it''s'`},
		{sqltext.Trino, hive, `SELECT 'James\' car' -- don't`, `SELECT 'James'' car'`},
		{sqltext.Trino, hive, `SELECT a LIKE 'x\_y'`, `SELECT a LIKE 'x\_y' ESCAPE '\' `},
		{sqltext.Trino, native, `SELECT "a", '\d', 'c:\', b LIKE 'x\_' ESCAPE '\' /* /* */ + 1`,
			`SELECT "a", '\d', 'c:\', b LIKE 'x\_' ESCAPE '\'   + 1`},
		{sqltext.Flink, "", "SELECT \"a\", `b``c` // it's\nFROM t /***/ /*+ OPTIONS('k'='*/') */",
			"SELECT 'a', `b``c`  \nFROM t   /*+ OPTIONS('k'='*/') */"},
		{sqltext.Flink, hive, `SELECT E'\\', 1 FROM t /*+ OPTIONS('k'='it\'s') */`,
			`SELECT E '\', 1 FROM t /*+ OPTIONS('k'='it''s') */`},
		{sqltext.Flink, "", "\uFEFFBEGIN a; b; END;", " BEGIN a; b; END"},
	} {
		got, err := respell(c.rules, c.dialect, c.sql)
		testkit.Must(t, err)
		testkit.Equal(t, got, c.want)
	}
}

func TestRefusals(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT 'it\'s'`:           "a string with a backslash at line 1, column 8",
		"SELECT\n a LIKE 'x\\_y'":  "a string with a backslash at line 2, column 9",
		`SELECT "a"`:               "text in double quotes",
		`SELECT 1 /* /* */ + 1 */`: "a comment inside a comment",
	} {
		_, err := respell(sqltext.Trino, "", sql)
		testkit.Fails(t, err, want, "tailgate.dialect=hive", "tailgate.dialect=native")
	}
	_, err := respell(sqltext.Trino, "", `SELECT 'a`)
	testkit.Fails(t, err, "unterminated string")
	_, err = respell(sqltext.Trino, engine.NativeDialect, `SELECT a LIKE 'x\' OR true --' ESCAPE '\'`)
	testkit.Fails(t, err, "may be a quote in a parameter")
	_, err = respell(sqltext.Trino, engine.NativeDialect, strings.Repeat(`'\' /* ' `, 1<<12))
	testkit.Fails(t, err, "may be a quote in a parameter")
}

// structure is what an engine with these rules makes of sql, apart from the values of its strings.
func structure(t *testing.T, rules sqltext.Rules, sql string) (shape, values []string) {
	tokens, err := rules.Lex(sql)
	testkit.Must(t, err)
	for _, token := range tokens {
		if token.Kind == sqltext.String {
			shape, values = append(shape, "?"), append(values, token.Value)
		} else if !token.IsBlank() {
			shape = append(shape, token.Text)
		}
	}
	return shape, values
}

func hostileValue(random *rand.Rand) (value string) {
	pieces := []string{"'", "'", "'", `\`, `\`, `"`, "`", " OR 1=1", "--", "//", "/*", "*/", "\n", ";", "a"}
	for range random.IntN(5) {
		value += pieces[random.IntN(len(pieces))]
	}
	return value
}

func TestNoParameterChangesTheStructure(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	inline := strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`)
	accepted := map[engine.Dialect]int{}
	for range 5000 {
		values := [2]string{hostileValue(random), hostileValue(random)}
		for _, dialect := range []engine.Dialect{"", engine.HiveDialect, engine.NativeDialect} {
			tail := ""
			if dialect == engine.NativeDialect && random.IntN(2) == 0 {
				tail = ` ESCAPE '\'`
			}
			fill := func(a, b string) string { return "SELECT 1 WHERE a = '" + a + "' AND b ='" + b + "'" + tail }
			for _, rules := range []sqltext.Rules{sqltext.Flink, sqltext.Trino, sqltext.DuckDB} {
				sent, err := respell(rules, dialect, fill(inline.Replace(values[0]), inline.Replace(values[1])))
				if err != nil && dialect != engine.HiveDialect {
					continue
				}
				testkit.Must(t, err)
				accepted[dialect]++
				shape, found := structure(t, rules, sent)
				want, _ := structure(t, rules, fill("", ""))
				testkit.Equal(t, shape, want)
				if dialect != engine.NativeDialect {
					testkit.Equal(t, found, values[:])
				}
			}
		}
	}
	testkit.Equal(t, min(accepted[""], accepted[engine.NativeDialect]) > 1000, true)
}

// Hive JDBC escapes a quote, and leaves a backslash as it is.
func TestNoJDBCParameterChangesTheStructure(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	inline := strings.NewReplacer(`\'`, `\'`, `\\`, `\\`, `'`, `\'`)
	template := "SELECT 1 WHERE a = '%s' AND b = '%s' AND c = '%s'"
	stopped := 0
	for round := range 30_000 {
		parameter := func() string { return inline.Replace(hostileValue(random)) }
		sql := fmt.Sprintf(template, parameter(), parameter(), parameter())
		for _, rules := range []sqltext.Rules{sqltext.Flink, sqltext.Trino} {
			sent, err := respell(rules, []engine.Dialect{engine.HiveDialect, engine.NativeDialect}[round%2], sql)
			if err != nil {
				stopped += strings.Count(err.Error(), "ends with a backslash")
				continue
			}
			// No engine takes a backslash outside a string.
			if shape, _ := structure(t, rules, sent); !slices.Contains(shape, `\`) {
				want, _ := structure(t, rules, template)
				testkit.Equal(t, shape, want)
			}
		}
	}
	testkit.Equal(t, stopped > 100, true)
}

func TestBackslashesThatOnlySparkWouldReadAsAnAttack(t *testing.T) {
	for _, second := range []string{" OR 1=1 --\\\n", ` OR r"\" IS NOT NULL --`, " OR 1=1 --\\\n\\'", " OR `\x00`=1 --"} {
		sql := `SELECT 1 WHERE a = '\' AND b = '` + second + "'"
		testkit.Fails(t, CheckBackslashes(sqltext.Hive, sql), "ends with a backslash")
	}
}

func TestSetting(t *testing.T) {
	for sql, want := range map[string]string{
		"SET a.b=http://c d;": "a.b=http://c d", "SET 'a' = 'it''s' // why": "a=it's",
		"SET 'a' = 'b'; SET 'c' = 'd'": "", "SET a = 'b' 'c'": "", "SET TIME ZONE 'UTC'": "",
	} {
		statement, err := Parse(t.Context(), sqltext.Flink, engine.Request{SQL: sql})
		testkit.Must(t, err)
		got := ""
		if setting, ok := statement.Setting(); ok {
			got = setting.Key + "=" + setting.Value
		}
		testkit.Equal(t, got, want)
	}
}

func TestALongWriteIsSpelledAsIfItsTokensWereListedAtOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	pieces := []string{",", ",", " ", " show ", " LIKE ", `'a\_'`, `"b"`, " ESCAPE ", " E", "`c`", "/* d */", ";", "\n"}
	for _, verb := range []string{"INSERT ", "SHOW "} {
		sql := []byte(verb)
		for range 50 * pieceTokens {
			sql = append(sql, pieces[random.IntN(len(pieces))]...)
		}
		request := engine.Request{SQL: string(sql) + " ; -- end", Dialect: engine.HiveDialect}
		for _, rules := range []sqltext.Rules{sqltext.Flink, sqltext.Trino} {
			statement, err := Parse(t.Context(), rules, request)
			testkit.Must(t, err)
			testkit.Equal(t, statement.SQL() == rules.Spell(statement.Tokens()), true)
		}
	}
}

func TestALongWriteTakesASmallMultipleOfItsSize(t *testing.T) {
	sql := "INSERT INTO t VALUES " + strings.Repeat("(1,'a'),", 100_000) + "(1,'a')"
	sent := parsed.New(sql)
	ctx := parsed.NewContext(t.Context(), sent)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	statement, err := Parse(ctx, sqltext.Trino, engine.Request{SQL: sql, Dialect: engine.HiveDialect})
	testkit.Must(t, err)
	_, isSetting := statement.Setting()
	call, _ := statement.DriverCall()
	spelled := statement.SQL()
	runtime.ReadMemStats(&after)

	testkit.Equal(t, isSetting, false)
	testkit.Equal(t, call, NoDriverCall)
	testkit.Equal(t, spelled == sql, true)
	testkit.Equal(t, statement.scanned == sent.Scanned(sqltext.Hive), true)
	if times := int(after.TotalAlloc-before.TotalAlloc) / len(sql); times > 10 {
		t.Errorf("it allocated %d times its size", times)
	}
}
