package clientkeys

import (
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/sessions/activity"
	"github.com/tailgate-sql/tailgate/internal/sessions/hooks"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/session"
)

func TestSettingsThatWouldDoHarmIfIgnoredAreRefusedEverywhere(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		for key, value := range map[string]string{
			"kyuubi.operation.plan.only.mode":            "analyze",
			"kyuubi.operation.language":                  "PYTHON",
			"kyuubi.session.conf.profile":                "prod",
			"kyuubi.session.engine.trino.connection.url": "other",
			"kyuubi.engine.initialize.sql":               "USE staging",
		} {
			for _, statement := range []session.Statement{
				{SQL: "update:1", Overlay: map[string]string{key: value}},
				{SQL: "set hiveconf:" + strings.ToUpper(key) + " = " + value + ";"},
			} {
				_, err := f.session.Execute(f.client, statement)
				testkit.Fails(t, err, "is refused")
			}
			for _, prefix := range []string{"set:hiveconf:", "set:hivevar:", ""} {
				_, err := f.client.Open(t.Context(), session.Login{Settings: map[string]string{prefix + key: value}})
				testkit.Fails(t, err, key, "is refused")
			}
		}
		testkit.Equal(t, len(f.local.Statements()), 0)
		testkit.Must(t, f.open(map[string]string{
			"kyuubi.operation.plan.only.mode": "NONE",
			"kyuubi.operation.language":       "sql",
		}))
		testkit.Equal(t, logOf(f.run("rows:1")), "")
	})
}

func TestOtherKyuubiSettingsAreNotedOnce(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.open(map[string]string{
			"set:hivevar:kyuubi.engine.share.level": "USER",
			"kyuubi.client.version":                 "1",
			"spark.a":                               "b",
		}))
		testkit.Contains(t, logOf(f.run("rows:1")), "does not act on kyuubi.engine.share.level. ")
		testkit.Equal(t, logOf(f.run("rows:1")), "")
		testkit.Contains(t, logOf(f.run("SET kyuubi.operation.scheduler.pool=a")),
			"does not act on kyuubi.operation.scheduler.pool")
	})
}

func TestTheShorterQueryTimeoutApplies(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.open(map[string]string{"kyuubi.operation.query.timeout": "PT5S"}))
		for asked, want := range map[time.Duration]string{0: "after 5s", time.Second: "after 1s", time.Minute: "after 5s"} {
			f.expectError(f.start(session.Statement{SQL: "stall |", Timeout: asked}), want)
		}
	})
}

func TestAClientCanShortenItsIdleTimeoutsAndOutliveItsConnection(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.session.Close(t.Context()))
		testkit.Must(t, f.open(map[string]string{
			"kyuubi.session.idle.timeout":        "PT5H",
			"kyuubi.operation.idle.timeout":      "1000",
			"kyuubi.session.close.on.disconnect": "false",
		}))
		f.run("rows:1")
		f.client.Disconnect()
		advance(2 * time.Minute)
		testkit.Equal(t, f.board.Stats(), activity.Stats{Sessions: 1})
		advance(time.Hour)
		testkit.Equal(t, f.board.Stats(), activity.Stats{})
		testkit.Fails(t, f.open(map[string]string{"kyuubi.session.idle.timeout": "long"}), "want a duration")
	})
}

func TestInitialSQLRunsInOrderAndItsFailureRefusesTheSession(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		configuration := map[string]string{
			"kyuubi.engine.session.initialize.sql":       "update:1; rows:2",
			"kyuubi.session.engine.spark.initialize.sql": "update:3",
		}
		testkit.Must(t, f.open(configuration))
		configuration["kyuubi.engine.type"] = "SPARK_SQL"
		testkit.Must(t, f.open(configuration))
		testkit.Equal(t, f.local.Statements(), []string{"update:1", "rows:2"})
		testkit.Equal(t, f.remote.Statements(), []string{"update:3"})
		testkit.Equal(t, f.remote.LastSession.Load().Settings, map[string]string{})

		failing := map[string]string{"kyuubi.engine.session.initialize.sql": "rows:1 sleep:1s fail"}
		testkit.Fails(t, f.open(failing), `failed at "rows:1`, "scripted failure")
		stalling := map[string]string{"kyuubi.engine.session.initialize.sql": "endless stall"}
		testkit.Fails(t, f.open(stalling), "timed out after 3m")
		testkit.Equal(t, f.board.Stats(), activity.Stats{Sessions: 3})
	})
}

func TestProxyUserOwnsTheSession(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.open(map[string]string{"hive.server2.proxy.user": "grace"}))
		f.expect(f.run("kyuubi desc session;"), f.session.Handle().String()+" grace INTERACTIVE")
		f.expect(f.run("KYUUBI DESCRIBE ENGINE"), "warehouse hive (null)")
		testkit.Equal(t, f.remote.LastSession.Load().User, "grace")
	})
}

func TestEngineGetsOnlyItsOwnSettings(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.open(map[string]string{
			"use:database": "db",
			"set:hiveconf:spark.sql.session.timeZone": "UTC",
			"tailgate.engine":                         "local",
		}))
		info := f.local.LastSession.Load()
		testkit.Equal(t, info.User, "ada")
		testkit.Equal(t, info.Database, "db")
		testkit.Equal(t, info.Settings, map[string]string{"spark.sql.session.timeZone": "UTC"})
	})
}

func TestDatabaseOfTheLoginIsForTheFirstEngineOnly(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.open(map[string]string{"use:database": "sales", "set:hivevar:day": "1"}))
		f.expect(f.run("SET tailgate.engine=warehouse"), "tailgate.engine warehouse")
		first, second := f.local.LastSession.Load(), f.remote.LastSession.Load()
		testkit.Equal(t, first.Database, "sales")
		testkit.Equal(t, second.Database, "")
		testkit.Equal(t, second.Variables, []string{"day"})
	})
}

func TestKyuubiNamesForOwnSettings(t *testing.T) {
	const flinkCap, generalCap = "kyuubi.session.engine.flink.max.rows", "kyuubi.operation.result.max.rows"
	for _, c := range []struct {
		given     map[string]string
		key, want string
	}{
		{
			map[string]string{"set:hiveconf:kyuubi.session.engine.flink.fetch.timeout": "PT1M0.5S"},
			hooks.FetchTimeoutKey,
			"1m0.5s",
		},
		{map[string]string{"set:hivevar:tailgate.fetch.timeout": "1500"}, hooks.FetchTimeoutKey, "1.5s"},
		{map[string]string{"set:tailgate.fetch.timeout": "1s"}, hooks.FetchTimeoutKey, "1s"},
		{map[string]string{flinkCap: "5"}, hooks.RowCapKey, "5"},
		{map[string]string{flinkCap: "5", "tailgate.engine": "warehouse"}, hooks.RowCapKey, "0"},
		{map[string]string{flinkCap: "5", generalCap: "2"}, hooks.RowCapKey, "2"},
		{map[string]string{generalCap: "-1"}, hooks.RowCapKey, "0"},
		{
			map[string]string{"set:hivevar:" + generalCap: "5", "set:hiveconf:tailgate.result.max_rows": "7"},
			hooks.RowCapKey,
			"7",
		},
		{map[string]string{generalCap: "5", "Tailgate.result.max_rows": "7"}, hooks.RowCapKey, "7"},
		{map[string]string{"kyuubi.engine.type": "spark_sql"}, hooks.EngineKey, "warehouse"},
	} {
		withSession(t, func(t *testing.T, f *fixture) {
			testkit.Must(t, f.open(c.given))
			f.expect(f.run("SET "+c.key), c.key+" "+c.want)
		})
	}
	withSession(t, func(t *testing.T, f *fixture) {
		f.expect(f.run("SET '"+generalCap+"' = '2'"), generalCap+" 2")
		f.expect(f.run("rows:3"), "1 2")
		testkit.Fails(t, f.open(map[string]string{"kyuubi.engine.type": "FLINK_SQL"}), `"flink"`)
		testkit.Fails(t, f.open(map[string]string{"set:env:PATH": "x"}), "Environment")
	})
}
