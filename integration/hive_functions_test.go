package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// giveSparksAnswers is also run on Spark itself, which shows that the file is right.
func giveSparksAnswers(t *testing.T, address string) {
	text, err := os.ReadFile("testdata/hive_functions.tsv")
	testkit.Must(t, err)
	client, err := thrift.Connect(t.Context(), thrift.Endpoint{Address: address, User: "ada"},
		map[string]string{"set:hiveconf:spark.sql.session.timeZone": "Europe/Paris"})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, client.Close(t.Context())) }()
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		query, want, _ := strings.Cut(line, "\t")
		operation, err := client.Submit(t.Context(), "SELECT "+query)
		testkit.Must(t, err)
		outcome, err := operation.Wait(t.Context())
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		if got := fmt.Sprintf("%s %v", strings.TrimSuffix(outcome.Columns[0].Type.ID.String(), "_TYPE"), fetchAll(t, operation)[0]); got != want {
			t.Errorf("%s\t%s\nwant %s", query, got, want)
		}
	}
}

func TestHivesFunctionsGiveSparksAnswers(t *testing.T) { giveSparksAnswers(t, serve(t).address) }
