package duckdb

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// readerOf is a user who may use only one topic.
func readerOf(name, allowed string) engine.SessionInfo {
	return engine.SessionInfo{User: name, MayUseTopic: func(_, topic string, _ bool) bool { return topic == allowed }}
}

func TestReadingAViewNeedsItsTopics(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.cluster.CreateTopic(t, "news", 1)
	s.sell("a", 1)
	s.run(createTotals, "CREATE VIEW wrapped AS FROM totals", "CREATE MACRO hidden() AS TABLE FROM totals",
		"CREATE MATERIALIZED VIEW joined AS SELECT total FROM kafka.news JOIN wrapped ON value = who",
		s.cluster.Table("matched", "n INT", "'connector'='kafka'", "'topic-pattern'='sal.*'", "'format'='json'"),
		"CREATE MATERIALIZED VIEW every AS FROM matched")
	s.awaitRows(readTotals, "a|1")
	s.cluster.Produce(t, "news", "a")
	s.awaitRows("FROM joined", "1")
	s.restart(func() {})

	eve := s.as(readerOf("eve", "news"))
	for _, sql := range []string{
		"FROM totals", "SELECT count(*) FROM wrapped", "FROM hidden()", "FROM query_table('totals')", "FROM joined",
		"CREATE TABLE loot AS FROM totals", "SUMMARIZE totals", "FROM totals WHERE who::INT = 1", "FROM every",
		"SHOW CREATE TABLE totals", "CREATE MATERIALIZED VIEW mine AS FROM kafka.news, totals",
	} {
		_, err := eve.try(sql)
		testkit.Fails(t, err, "You may not read the materialized view")
		failure, _ := errors.AsType[*engine.Error](err)
		testkit.Equal(t, failure.Class, engine.Denied)
	}
	eve.expect("SHOW MATERIALIZED VIEWS", "")
	eve.expect("SHOW COLUMNS IN totals", "who total")
	eve.expectError(createTotals+" HAVING true", "already exists")
	eve.expectError("CREATE MATERIALIZED VIEW mine AS FROM sales", `may not read the topic "sales"`)

	bob := s.as(readerOf("bob", "sales"))
	bob.expect("FROM hidden()", "a|1")
	bob.expectError("FROM every", "You may not read the materialized view")
	bob.expectError("CREATE MATERIALIZED VIEW mine AS FROM matched", "needs the right to every topic")
	testkit.Contains(t, bob.run("SHOW MATERIALIZED VIEWS"), "totals|default|ada|")
}

func TestOnlyTheOwnerOrAnAdminChangesAView(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.run(createTotals)
	bob := s.as(engine.SessionInfo{User: "bob"})
	changes := []string{
		"ALTER MATERIALIZED VIEW totals SUSPEND", "ALTER MATERIALIZED VIEW totals REBUILD", "DROP TABLE sales CASCADE",
		"DROP MATERIALIZED VIEW totals", "CREATE OR REPLACE MATERIALIZED VIEW totals AS FROM sales",
		"COMMENT ON VIEW totals IS 'mine'",
	}
	for _, sql := range changes {
		bob.expectError(sql, "Only its owner ada or an admin")
		_, err := s.session.Execute(t.Context(), engine.Request{SQL: sql, ReadOnly: true, Log: func(string) {}})
		testkit.Fails(t, err, "may only read")
	}
	for _, sql := range []string{"SHOW MATERIALIZED VIEWS", readTotals} {
		result, err := bob.session.Execute(t.Context(), engine.Request{
			SQL: sql, ReadOnly: true, Log: func(string) {}, Progress: func(engine.Progress) {},
		})
		testkit.Must(t, err)
		testkit.Must(t, result.Close(t.Context()))
	}
	s.as(admin).run("ALTER MATERIALIZED VIEW totals REBUILD")
	s.awaitShown("totals", "|ada|running|")
	s.as(admin).run("DROP MATERIALIZED VIEW totals")
}

func TestViewStoreIsOutOfReach(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	const lookAlike = "tailgate_views_aaaaaaaaaaaaaaaa"
	s.run("CREATE DATABASE "+lookAlike, "CREATE TABLE "+lookAlike+".t AS SELECT 1 AS own", createTotals)
	s.restart(func() {})
	s.expect("FROM "+lookAlike+".t", "1")
	store := s.viewStore()
	table := s.run("SELECT min(table_name) FROM system.main.duckdb_tables() WHERE table_name LIKE '%rows'")
	inPieces := "'" + store[:20] + "' || '" + store[20:] + "'"
	bob := s.as(readerOf("bob", "news"))
	for _, u := range []*user{s.user, bob, s.as(admin)} {
		for _, sql := range []string{
			"SHOW DATABASES", "SHOW ALL TABLES", "FROM information_schema.tables", "FROM information_schema.columns",
			"FROM information_schema.schemata", "SELECT relname FROM pg_class", "SELECT sequence_name FROM duckdb_sequences()",
		} {
			if listed := u.run(sql); strings.Contains(listed, store) {
				t.Errorf("%s lists the view store: %s", sql, listed)
			}
		}
		for _, sql := range []string{
			"FROM " + store + "." + table, "DELETE FROM `" + strings.ToUpper(store) + "`." + table,
			"FROM query_table('" + store + "." + table + "')", "DROP DATABASE " + store + " CASCADE", "USE " + store,
			"SET search_path = " + inPieces, "CREATE MACRO m() AS TABLE FROM " + table,
			"CREATE TABLE " + store + ".mine (a INT)", "PRAGMA storage_info('" + store + "." + table + "')",
		} {
			u.expectError(sql, "only for the engine")
		}
		u.expect("SELECT current_schema()", "default")
	}
	bob.expectError("FROM pragma_storage_info("+inPieces+")", "plain string")
	export := "EXPORT DATABASE '" + filepath.Join(s.spec.FilesDir, "all") + "'"
	s.expectError(export, "only for admins")
	s.as(admin).run(export)
}

func TestViewAndItsSourcesAreProtected(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.sell("a", 1)
	s.run("CREATE DATABASE shop", "CREATE TABLE shop.rates AS SELECT 2 AS rate", "CREATE MACRO main.twice(x) AS 2 * x",
		"CREATE TYPE buyer AS ENUM ('a', 'b')", "CREATE TABLE other (a INT)",
		"CREATE VIEW rated AS SELECT who::buyer AS who, twice(n * rate) AS n FROM sales, shop.rates",
		"CREATE MATERIALIZED VIEW totals AS SELECT who::STRING AS who, sum(n)::INT AS total FROM rated GROUP BY ALL",
		"CREATE MATERIALIZED VIEW later AS FROM sales /*+ OPTIONS('scan.startup.mode'='latest-offset') */ "+
			"JOIN totals USING (who)",
		"CREATE MATERIALIZED VIEW shop.raw AS FROM kafka.sales")
	for _, sql := range []string{
		"INSERT INTO totals VALUES ('a', 1)", "INSERT OVERWRITE totals SELECT 'a', 1", "UPDATE totals SET total = 0",
		"DELETE FROM default.totals", "TRUNCATE TABLE totals", "DROP TABLE totals", "DROP VIEW IF EXISTS TOTALS CASCADE",
		"ALTER TABLE totals RENAME TO t", "ALTER VIEW tailgate.totals RENAME TO t", "EXPLAIN ANALYZE DROP VIEW totals",
		"CREATE OR REPLACE VIEW totals AS SELECT 1", "CREATE OR REPLACE TABLE totals (a INT)",
	} {
		s.expectError(sql, "default.totals is a materialized view")
	}
	for _, sql := range []string{
		"DROP TABLE sales", "DROP VIEW rated", "CREATE OR REPLACE VIEW rated AS SELECT 1", "DROP DATABASE shop",
		"ALTER TABLE shop.rates ADD COLUMNS (a INT, b INT)", "ALTER TABLE shop.rates RENAME TO r", "DROP MACRO twice",
		"CREATE OR REPLACE MACRO main.twice(x) AS x", "CREATE MACRO twice(x) AS x", "DROP TYPE buyer",
		"EXPLAIN ANALYZE DROP TABLE shop.rates CASCADE", "DROP SCHEMA IF EXISTS nowhere.shop CASCADE",
		strings.Replace(s.cluster.DDL("sales", "sales", "n INT"), "CREATE", "CREATE OR REPLACE", 1),
	} {
		s.expectError(sql, "the materialized views default.", "default.totals")
	}
	s.expectError("DROP MATERIALIZED VIEW totals", "because of the materialized view default.later")
	s.expectError("CREATE OR REPLACE MATERIALIZED VIEW totals AS FROM sales", "default.later")
	s.expectError("DROP VIEW kafka.sales", "shop.raw")
	s.expectError("ALTER MATERIALIZED VIEW totals REBUILD", "joined by the materialized view default.later")
	s.run("ALTER MATERIALIZED VIEW later SUSPEND", "ALTER MATERIALIZED VIEW totals REBUILD",
		"ALTER MATERIALIZED VIEW later RESUME")

	// These have the names, but are not the objects.
	s.run("CREATE TABLE shop.totals (a INT)", "INSERT INTO shop.totals VALUES (1)", "DROP TABLE shop.totals",
		"CREATE TABLE IF NOT EXISTS shop.rates (a INT)", "CREATE DATABASE IF NOT EXISTS shop", "DROP TABLE other",
		"CREATE TEMP TABLE rated (a INT)", "DROP TABLE rated", "COMMENT ON TABLE shop.rates IS 'per piece'")

	s.run("CREATE TABLE `ä` (a INT)", "CREATE MATERIALIZED VIEW `Ä` AS FROM sales", "DROP TABLE `ä`",
		"DROP MATERIALIZED VIEW `Ä`")

	// A CASCADE that fails drops nothing.
	s.expectError("DROP TABLE rated CASCADE", "type View")
	s.run("BEGIN")
	s.expectError("DROP VIEW rated CASCADE", "in a transaction")
	s.run("ROLLBACK")
	s.sell("b", 2)
	s.awaitRows(readTotals, "a|4 b|8")

	s.run("DROP VIEW rated CASCADE")
	testkit.Contains(t, s.log.String(), "CASCADE has also dropped the materialized views default.totals, default.later")
	s.expect("SHOW TABLES", "sales")
	s.run("DROP DATABASE shop CASCADE")
	s.expect("SHOW MATERIALIZED VIEWS", "")
	testkit.Equal(t, s.viewStore(), "")
}

func TestViewIsNotCreatedBesideDDLOnItsSources(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.run("CREATE DATABASE shop", "CREATE TABLE shop.rates AS SELECT 2 AS rate", "CREATE TABLE other (a INT)")
	const create = "CREATE OR REPLACE MATERIALIZED VIEW paid AS SELECT n * rate FROM sales, shop.rates"
	for _, ddl := range []string{"DROP TABLE sales", "ALTER TABLE shop.rates RENAME TO r", "DROP DATABASE shop CASCADE"} {
		other := s.another()
		other.run("BEGIN", ddl)
		s.expectError(create, "an open transaction is dropping or changing")
		other.leave()
	}
	other := s.another()
	other.run("BEGIN", "DROP TABLE sales", "ROLLBACK", "BEGIN", "DROP TABLE other")

	// The view asks for its offsets after it has been planned, and before it is stored.
	dropper := s.another()
	dropped := make(chan error, 1)
	var once sync.Once
	s.cluster.Fake.ControlKey(int16(kmsg.ListOffsets), func(kmsg.Request) (kmsg.Response, error, bool) {
		once.Do(func() {
			_, err := dropper.try("DROP TABLE shop.rates")
			dropped <- err
		})
		return nil, nil, false
	})
	s.run(create)
	testkit.Fails(t, <-dropped, "default.paid, which uses rates, is just being created")
}
