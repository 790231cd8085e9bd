package smoke

import (
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/values"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestValuesOfTheEmbeddedEngineArriveExact(t *testing.T) {
	t.Parallel()
	serve := harness.Tailgate(t, harness.ServeArguments()...)
	s := harness.ServeCommand(t, harness.WithEnv(serve, "TZ=Pacific/Chatham"))
	values.ArriveExact(t, s, values.DuckDB, 12, 19, "CREATE TYPE mood AS ENUM ('glad', 'böse')")
	values.ArriveExact(t, s, values.DuckDB, 2, 19, "SET tailgate.result.spool=true")
}

func TestHivesFunctionsGiveSparksAnswers(t *testing.T) {
	t.Parallel()
	values.FunctionsGiveSparksAnswers(t, harness.Serve(t).Address)
}

func TestDeeplyNestedValuesAreJSON(t *testing.T) {
	t.Parallel()
	const depth = 100
	s := harness.Serve(t)
	want := "v\n\"" + strings.Repeat(`[{""a"":`, depth) + "null" + strings.Repeat("}]", depth) + "\"\n"
	query := "SELECT " + strings.Repeat("[{a: ", depth) + "NULL" + strings.Repeat("}]", depth) + " AS v"
	testkit.Equal(t, s.SQL(query), want)
}
