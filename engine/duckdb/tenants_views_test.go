package duckdb

import (
	"context"
	"fmt"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/ledger"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const createCounted = "CREATE MATERIALIZED VIEW counted AS SELECT value, count(*) AS n FROM kafka.events GROUP BY value"

// awaitOnlyView waits, with no session, until the engine's only view is as wanted.
func awaitOnlyView(t *testing.T, e engine.Engine, state upkeep.State, rows int64) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprintf("the view is %s with %d rows", state, rows), func() bool {
		all := e.(*tenants).views.Views()
		return len(all) == 1 && all[0].State == state && all[0].Rows == rows
	})
}

func TestAViewKeepsItsTenantOpenAndResumesWithNoGateway(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "events", 1)
	spec := testSpec(t, "{share_level: group, max_instances: 2, instance_idle_timeout: 1ms, "+
		brokerConfiguration(cluster.Broker)+"}")
	first := &user{t: t, engine: startEngine(t, spec), spec: spec}
	ada := first.as(person("ada", "lab"))
	ada.run(createCounted)
	ada.leave()

	// The one place that is left goes from login to login.
	bob := first.as(person("bob"))
	bob.expectError(createCounted, "max_view_instances is 1")
	_, err := first.engine.Open(t.Context(), person("eve"))
	testkit.Fails(t, err, "max_instances")
	bob.leave()
	first.as(person("eve")).leave()
	cluster.Produce(t, "events", "a")
	awaitOnlyView(t, first.engine, upkeep.Running, 1)
	testkit.Must(t, first.engine.Close(context.Background()))

	cluster.Produce(t, "events", "b", "a")
	second := &user{t: t, engine: startEngine(t, spec), spec: spec}
	t.Cleanup(func() { testkit.Must(t, second.engine.Close(context.Background())) })
	awaitOnlyView(t, second.engine, upkeep.Running, 2)

	// The owner leaves the group, and her session is in another database.
	second.as(person("ada")).leave()
	awaitOnlyView(t, second.engine, upkeep.Failed, 2)
	testkit.Eventually(t, "the databases are closed", func() bool { return second.engine.(*tenants).count() == 0 })
	colleague := second.as(person("carl", "lab"))
	colleague.expect("FROM counted ORDER BY value", "a|2 b|1")
	testkit.Contains(t, colleague.run("SHOW MATERIALIZED VIEWS"), "ada is no longer in the group")
}

func TestAConnectionsDatabaseTakesNoView(t *testing.T) {
	t.Parallel()
	u := newUser(t, "share_level: connection")
	u.expectError("CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM demo.ticks", "share_level is connection")
	testkit.Equal(t, u.engine.(*tenants).views.Views(), []ledger.Entry(nil))
}

func TestBadViewLimitsAreNamed(t *testing.T) {
	for configuration, want := range map[string]string{
		"max_views: -1":          "max_views: must not",
		"max_views_per_user: -1": "max_views_per_user: must not",
		"max_view_instances: 1":  "needs the share_level user or group",
		"{share_level: user, max_instances: 2, max_view_instances: 2}": "less than max_instances",
	} {
		_, err := Factory(testSpec(t, configuration))
		testkit.Fails(t, err, want)
	}
	// The default of max_instances is known only at the start.
	start, err := Factory(testSpec(t, "{share_level: user, memory: 128MiB, max_view_instances: 2}"))
	testkit.Must(t, err)
	_, err = start(t.Context())
	testkit.Fails(t, err, "less than max_instances, which is 2")
}

func TestOnlyThePresentShareLevelsDatabasesAreInUse(t *testing.T) {
	for level, want := range map[string][]bool{
		serverLevel: {true, false, false}, userLevel: {false, true, false},
		groupLevel: {false, true, true}, connectionLevel: {false, false, false},
	} {
		uses := sharing{ShareLevel: level}.usesDatabase
		got := []bool{uses(serverDatabase), uses(databaseName(userLevel, "ada")), uses(databaseName(groupLevel, "lab"))}
		testkit.Equal(t, got, want)
	}
}
