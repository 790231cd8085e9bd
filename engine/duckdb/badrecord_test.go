package duckdb

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestRowsBeforeABadRecordComeBeforeItsPlace(t *testing.T) {
	t.Parallel()
	for _, count := range []int{3, 40_000} {
		bad := count * 2 / 3
		values := make([]string, count)
		var before []string
		for i := range values {
			values[i] = fmt.Sprintf(`{"id":%d}`, i)
			if i < bad {
				before = append(before, strconv.Itoa(i))
			}
		}
		values[bad] = "oops"
		u, cluster := newSmallTopic(t, values...)
		for _, u.mode = range []engine.StreamMode{engine.AutoMode, engine.SnapshotMode} {
			rows, err := u.read(u.open("SELECT value ->> 'id' FROM kafka.t"), toTheEnd)
			testkit.Equal(t, rows, before)
			testkit.Fails(t, err, fmt.Sprintf(`topic "t", partition 0, offset %d `, bad), "oops", "try(...)")

			u.expect("SELECT value ->> 'id' FROM kafka.t LIMIT 2", "0 1")
			u.expect("SELECT count(try(value ->> 'id')) FROM kafka.t", strconv.Itoa(count-1))
		}
		rows, err := u.read(u.open("SELECT value ->> 'id' FROM kafka_snapshot.t OFFSET 1"), toTheEnd)
		testkit.Equal(t, rows, before[1:])
		testkit.Fails(t, err, fmt.Sprintf("offset %d ", bad))

		u.mode = engine.AutoMode
		cluster.CreateTopic(t, "out", 1)
		u.expectError("INSERT INTO kafka.out SELECT key, value ->> 'id' FROM kafka.t",
			fmt.Sprintf("offset %d ", bad), fmt.Sprint(bad, " rows had been written"))
		u.expect("SELECT count(*) FROM kafka.out", strconv.Itoa(bad))
	}
}

func TestAStatementThatRunsOnceNamesItsBadRecord(t *testing.T) {
	t.Parallel()
	u, _ := newSmallTopic(t, `{"id":1}`, "oops", `{"id":3}`)
	u.run("CREATE TABLE ids AS SELECT '1' AS id")
	for _, sql := range []string{
		"SELECT value ->> 'id', count(*) FROM kafka.t GROUP BY 1",
		"SELECT max(value ->> 'id') FROM kafka.t WHERE length(value) < 5",
		"SELECT id FROM kafka.t JOIN ids ON id = (value ->> 'id')",
		"SELECT id FROM kafka.t " + boundedHint + " JOIN ids ON id = (value ->> 'id')",
		"CREATE TABLE copy AS SELECT value ->> 'id' AS id FROM kafka.t",
		"INSERT INTO ids SELECT value ->> 'id' FROM kafka.t",
		"SELECT repeat('x', 9000000), value ->> 'id' FROM kafka.t",
	} {
		u.expectError(sql, `topic "t", partition 0, offset 1 `, "try(...)")
	}
	u.expectError("SELECT id FROM kafka_snapshot.t JOIN ids ON id = (value ->> 'id')", "earlier records may be missing")
	u.expect("FROM ids", "1")
	u.expectError("FROM copy", "does not exist")
}

func TestAFailureThatIsNoRecordsBlamesNone(t *testing.T) {
	t.Parallel()
	u, _ := newSmallTopic(t, "1", "2")
	u.run("CREATE TABLE words AS SELECT 'x' AS word")
	for _, sql := range []string{
		"SELECT value FROM kafka.t JOIN words ON word::INT = value::INT",
		"SELECT ('x' || count(*))::INT FROM kafka.t",
	} {
		_, err := u.try(sql)
		testkit.Equal(t, err.Error()[:len("Conversion Error")], "Conversion Error")
	}
	// A search would have to end the user's transaction.
	u.run("BEGIN", "INSERT INTO words VALUES ('lost')")
	u.expectError("SELECT (value || 'x')::INT FROM kafka.t", "Conversion Error")
	u.expectError("COMMIT", "rolled back")
}

func TestABoundedReadSeesOneMomentInAllItsBatches(t *testing.T) {
	t.Parallel()
	u, cluster := newSmallTopic(t)
	for range 3 {
		cluster.Produce(t, "t", noise(900<<10))
	}
	u.run("CREATE VIEW v AS SELECT 'old' AS version, now()::STRING AS moment FROM kafka.t " + boundedHint)
	result := u.open("FROM v")
	u.run("CREATE OR REPLACE VIEW v AS SELECT 'new' AS version, '' AS moment FROM kafka.t " + boundedHint)
	rows, err := u.read(result, toTheEnd)
	testkit.Must(t, err)
	testkit.Equal(t, rows, []string{rows[0], rows[0], rows[0]})
	testkit.Must(t, result.Close(t.Context()))
	u.expect("SELECT version FROM v", "new new new")
}
