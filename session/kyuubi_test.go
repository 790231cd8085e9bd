package session

import (
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func logOf(o *Operation) string { return strings.Join(o.Log(100, true), "\n") }

func TestSettingsThatWouldDoHarmIfIgnoredAreRefusedEverywhere(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		for key, value := range map[string]string{
			"kyuubi.operation.plan.only.mode": "analyze", "kyuubi.operation.language": "PYTHON", "kyuubi.session.conf.profile": "prod",
			"kyuubi.session.engine.trino.connection.url": "other", "kyuubi.engine.initialize.sql": "USE staging",
		} {
			for _, statement := range []Statement{
				{SQL: "update:1", Overlay: map[string]string{key: value}}, {SQL: "set hiveconf:" + strings.ToUpper(key) + " = " + value + ";"},
			} {
				_, err := f.session.Execute(f.client, statement)
				testkit.Fails(t, err, "is refused")
			}
			for _, prefix := range []string{"set:hiveconf:", "set:hivevar:", ""} {
				_, err := f.client.Open(t.Context(), Login{Configuration: map[string]string{prefix + key: value}})
				testkit.Fails(t, err, key, "is refused")
			}
		}
		testkit.Equal(t, len(f.local.Statements()), 0)
		testkit.Must(t, f.open(map[string]string{"kyuubi.operation.plan.only.mode": "NONE", "kyuubi.operation.language": "sql"}))
		testkit.Equal(t, logOf(f.run("rows:1")), "")
	})
}

func TestOtherKyuubiSettingsAreNotedOnce(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.open(map[string]string{"set:hivevar:kyuubi.engine.share.level": "USER", "kyuubi.client.version": "1", "spark.a": "b"}))
		testkit.Contains(t, logOf(f.run("rows:1")), "does not act on kyuubi.engine.share.level. ")
		testkit.Equal(t, logOf(f.run("rows:1")), "")
		testkit.Contains(t, logOf(f.run("SET kyuubi.operation.scheduler.pool=a")), "does not act on kyuubi.operation.scheduler.pool")
	})
}

func TestTheShorterQueryTimeoutApplies(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.open(map[string]string{"kyuubi.operation.query.timeout": "PT5S"}))
		for asked, want := range map[time.Duration]string{0: "after 5s", time.Second: "after 1s", time.Minute: "after 5s"} {
			f.expectError(f.start(Statement{SQL: "stall |", Timeout: asked}), want)
		}
	})
}

func TestAClientCanShortenItsIdleTimeoutsAndOutliveItsConnection(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.session.Close(t.Context()))
		testkit.Must(t, f.open(map[string]string{
			"kyuubi.session.idle.timeout": "PT5H", "kyuubi.operation.idle.timeout": "1000", "kyuubi.session.close.on.disconnect": "false",
		}))
		f.run("rows:1")
		f.client.Disconnect()
		advance(2 * time.Minute)
		testkit.Equal(t, f.manager.Stats(), Stats{Sessions: 1})
		advance(time.Hour)
		testkit.Equal(t, f.manager.Stats(), Stats{})
		testkit.Fails(t, f.open(map[string]string{"kyuubi.session.idle.timeout": "long"}), "want a duration")
	})
}

func TestInitialSQLRunsInOrderAndItsFailureRefusesTheSession(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		configuration := map[string]string{"kyuubi.engine.session.initialize.sql": "update:1; rows:2", "kyuubi.session.engine.spark.initialize.sql": "update:3"}
		testkit.Must(t, f.open(configuration))
		configuration["kyuubi.engine.type"] = "SPARK_SQL"
		testkit.Must(t, f.open(configuration))
		testkit.Equal(t, [][]string{f.local.Statements(), f.remote.Statements()}, [][]string{{"update:1", "rows:2"}, {"update:3"}})
		testkit.Equal(t, f.remote.LastSession.Load().Settings, map[string]string{})

		testkit.Fails(t, f.open(map[string]string{"kyuubi.engine.session.initialize.sql": "rows:1 sleep:1s fail"}), `failed at "rows:1`, "scripted failure")
		testkit.Fails(t, f.open(map[string]string{"kyuubi.engine.session.initialize.sql": "endless stall"}), "timed out after 3m")
		testkit.Equal(t, f.manager.Stats(), Stats{Sessions: 3})
	})
}

func TestProxyUserOwnsTheSession(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		f.manager.options().UserEngines = map[string]string{"grace": "warehouse"}
		testkit.Must(t, f.open(map[string]string{"hive.server2.proxy.user": "grace"}))
		f.expect(f.run("kyuubi desc session;"), f.session.Handle().String()+" grace INTERACTIVE")
		f.expect(f.run("KYUUBI DESCRIBE ENGINE"), "warehouse hive (null)")
		testkit.Equal(t, f.remote.LastSession.Load().User, "grace")
	})
}

func TestBareResetGoesBackToTheLoginButStaysOnTheEngine(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.open(map[string]string{"tailgate.dialect": "native"}))
		for _, sql := range []string{"SET tailgate.dialect=hive", "SET tailgate.result.max_rows=1", "SET tailgate.engine=warehouse", "RESET"} {
			f.run(sql)
		}
		testkit.Equal(t, f.session.currentSettings(), settings{engine: "warehouse", dialect: "native"})
		testkit.Equal(t, f.remote.Statements(), []string{"RESET"})
	})
}
