package smoke

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestADatabaseIsOpenedAgainAfterItsDiskWasFull(t *testing.T) {
	t.Parallel()
	testkit.OnSmallDisk(t, 32<<20, func(disk string) {
		s := harness.ServeCapped(t, "engines: {local: {type: duckdb, memory: 256MiB}}", "--data-dir", disk+"/data")
		ada := connectAs(t, s, "ada")
		mustSubmit(t, ada, "CREATE TABLE kept AS SELECT 7 AS n")

		filler := harness.FillDisk(t, disk)
		_, err := submit(t, ada, "CHECKPOINT")
		testkit.Fails(t, err, "after a fatal error", "No space left on device")
		testkit.Equal(t, s.Metric(restarts("fatal")), 1)
		s.Await(t, `worker lost.*reason=fatal`)
		testkit.Equal(t, harness.FetchAll(t, mustSubmit(t, ada, "FROM kept")), [][]any{{int32(7)}})

		testkit.Must(t, os.Remove(filler))
		mustSubmit(t, ada, "INSERT INTO kept VALUES (8)")
		testkit.Equal(t, s.SQL("SELECT sum(n) AS total FROM kept"), "total\n15\n")
	})
}

func TestTheServerIsNotReadyUntilADatabaseIsOpenAgain(t *testing.T) {
	t.Parallel()
	for _, level := range []string{"server", "user"} {
		data := t.TempDir()
		s := harness.ServeCapped(t, "engines: {local: {type: duckdb, memory: 256MiB, share_level: "+level+"}}",
			"--data-dir", data)
		isReady := func() bool {
			status, _ := testkit.Get(t, s.AdminURL+"/readyz")
			return status == http.StatusOK
		}
		ada := connectAs(t, s, "ada")
		mustSubmit(t, ada, "CREATE SEQUENCE counter")
		mustSubmit(t, ada, "CREATE TABLE kept AS SELECT 7 AS n")

		// The next worker does not find the database.
		engines, aside := filepath.Join(data, "engines"), filepath.Join(data, "aside")
		testkit.Must(t, os.Rename(engines, aside))
		_, err := submit(t, ada, harness.InvalidatesTheDatabase)
		testkit.Fails(t, err, "after a fatal error")
		_, err = submit(t, ada, "FROM kept")
		testkit.Fails(t, err, "the next one did not start")
		s.Await(t, "the next worker did not start")
		testkit.Equal(t, isReady(), false)
		testkit.Equal(t, s.Metric(`tailgate_engine_up{engine="local"}`), 0)

		testkit.Must(t, os.Rename(aside, engines))
		testkit.Eventually(t, "the server is ready", isReady)
		testkit.Equal(t, harness.FetchAll(t, mustSubmit(t, ada, "FROM kept")), [][]any{{int32(7)}})
	}
}
