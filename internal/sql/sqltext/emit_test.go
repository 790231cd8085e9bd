package sqltext

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func cutEmit(t *testing.T, sql string) (string, Emit, bool) {
	t.Helper()
	tokens, err := Lex(sql)
	testkit.Must(t, err)
	statement, emit, found := Tokens(tokens).CutEmit()
	return statement.Text(), emit, found
}

func TestEmitChangesIsCutOff(t *testing.T) {
	for _, query := range []string{
		"SELECT * FROM t",
		"SELECT * FROM emit changes",
		"SELECT * FROM t /*+ OPTIONS('a'='b') */",
		"SELECT * FROM t AS only",
		"SELECT * FROM s.join",
		"SELECT * FROM t JOIN u USING (k)",
		"SELECT * FROM t WHERE a IS DISTINCT FROM div",
		"SELECT k, count(*) FROM t GROUP BY ALL",
		"SELECT zone, count(*) FROM t GROUP BY zone",
		"SELECT k, count(*) n FROM t GROUP BY k ORDER BY n DESC LIMIT 3",
		"FROM t SELECT *",
		"FROM t SELECT count(*)",
		"(SELECT 1)",
		"CREATE MATERIALIZED VIEW v AS (SELECT * FROM t)",
	} {
		for clause, want := range map[string]Emit{
			" EMIT CHANGES":                       {},
			" -- live\n emit /**/ Changes ; -- x": {},
			" EMIT CHANGES LIMIT 0;;":             {HasLimit: true},
			"\nEMIT CHANGES\nlimit 12 ":           {HasLimit: true, Limit: 12},
		} {
			got, emit, found := cutEmit(t, query+clause)
			if got != query || emit != want || !found {
				t.Errorf("%s: got %q, %+v, %t", query+clause, got, emit, found)
			}
		}
	}
}

func TestHintAfterEmitChangesStays(t *testing.T) {
	got, _, _ := cutEmit(t, "SELECT * FROM t EMIT CHANGES /*+ OPTIONS('a'='b') */")
	testkit.Equal(t, got, "SELECT * FROM t/*+ OPTIONS('a'='b') */")
}

func TestEmitAndChangesAreStillNames(t *testing.T) {
	for _, sql := range []string{
		"", " ", ";", "5", "EMIT CHANGES", "LIMIT 5",
		"SELECT emit changes",
		"SELECT ALL emit changes",
		"SELECT * FROM emit changes LIMIT 5;",
		"SELECT * FROM s.emit changes",
		"SELECT * FROM t, emit changes",
		"SELECT * FROM t CROSS JOIN emit changes",
		"SELECT * FROM t WHERE a GROUP BY a UNION SELECT * FROM emit changes",
		"SELECT * FROM t `emit` changes",
		"SELECT * FROM t -- EMIT CHANGES",
		"SELECT * FROM t EMIT CHANGES LIMIT 1.5",
		"FROM t SELECT a * emit changes",
		"FROM t SELECT t.where, a AND emit changes",
		"FROM t SELECT count(*) FILTER (WHERE a) + emit changes",
		"FROM t SELECT DISTINCT ON (a) emit changes",
		"FROM t SELECT ts AT TIME ZONE emit changes",
		"DELETE FROM t WHERE a RETURNING emit changes",
		"DESCRIBE emit changes",
		"ALTER TABLE t ADD COLUMN emit changes",
		"SET q=SELECT * FROM t EMIT CHANGES",
	} {
		if got, emit, found := cutEmit(t, sql); got != sql || emit != (Emit{}) || found {
			t.Errorf("%s: got %q, %+v, %t", sql, got, emit, found)
		}
	}
}
