package smoke

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestASpoolLeavesRoomForTheDatabaseAndTheAuditLog(t *testing.T) {
	t.Parallel()
	testkit.OnSmallDisk(t, 40<<20, func(directory string) {
		audit := filepath.Join(directory, "audit.jsonl")
		s := harness.ServeYAML(t, "audit: {file: "+audit+"}", "--data-dir", filepath.Join(directory, "data"))
		session := s.Connect()
		session.Run("SET tailgate.result.spool=true")
		session.Run("SELECT * FROM range(100000000)")
		s.AwaitMetric("tailgate_running_operations", 0)
		testkit.Equal(t, s.Metric("tailgate_spill_bytes") > 25<<20, true)
		testkit.Equal(t, s.Metric("tailgate_disk_reserve_bytes"), 4<<20)
		testkit.Equal(t, s.Metric("tailgate_disk_free_bytes") > 7<<20, true)

		const write = "CREATE TABLE kept AS FROM range(100000); CHECKPOINT; SELECT count(*) FROM kept"
		testkit.Contains(t, s.SQL(write), "100000")
		s.AwaitMetric(`tailgate_engine_up{engine="local"}`, 1)
		s.Signal(t, os.Interrupt)
		s.Wait(t)
		events, err := os.ReadFile(audit)
		testkit.Must(t, err)
		testkit.Contains(t, string(events), "reserve for the database and the audit log", "FROM kept")
	})
}
