//go:build interop

package integration

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestInteropASecondBeelineEndsAnIdleStream(t *testing.T) {
	s := serve(t)
	url := "jdbc:hive2://" + s.address
	idle := beeline(t, url, "--outputformat=csv2", "-e", "SELECT id FROM demo.ticks WHERE id < 0")
	s.awaitMetric("tailgate_active_fetches", 1)
	id := beeline(t, url, "--outputformat=csv2", "-e", "SHOW OPERATIONS").Await(t, `([0-9a-f-]{36}),ada,local,streaming,.*WHERE id < 0`)[1]
	testkit.Equal(t, beeline(t, url, "-e", "KILL '"+id+"'").Wait(t), 0)
	idle.Wait(t)
	testkit.Contains(t, idle.String(), "The query was cancelled by ada")
	s.awaitMetric("tailgate_running_operations", 0)
}
