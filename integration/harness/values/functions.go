package values

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// FunctionsGiveSparksAnswers selects each expression in testdata/hive_functions.tsv from a HiveServer2 server, and
// compares its type and value. It is also run on Spark itself, which shows that the file is right.
func FunctionsGiveSparksAnswers(t *testing.T, address string) {
	text := harness.ReadFile(t, harness.Path(t, "integration/harness/values/testdata/hive_functions.tsv"))
	client, err := thrift.Connect(t.Context(), thrift.Endpoint{Address: address, User: "ada"},
		map[string]string{"set:hiveconf:spark.sql.session.timeZone": "Europe/Paris"})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, client.Close(t.Context())) }()

	for _, line := range strings.Split(strings.TrimSpace(text), "\n")[1:] {
		query, want, _ := strings.Cut(line, "\t")
		operation, err := client.Submit(t.Context(), "SELECT "+query)
		testkit.Must(t, err)
		outcome, err := operation.Wait(t.Context())
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		typeName := strings.TrimSuffix(outcome.Columns[0].Type.ID.String(), "_TYPE")
		got := fmt.Sprintf("%s %v", typeName, harness.FetchAll(t, operation)[0])
		if got != want {
			t.Errorf("%s\t%s\nwant %s", query, got, want)
		}
	}
}
