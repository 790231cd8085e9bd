//go:build interop

package analytics

import (
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
)

func TestInteropDbt(t *testing.T) {
	output := runTool(t, harness.Serve(t), "INTEROP_DBT", "run_dbt.py")
	expectOutcomes(t, output, "dbt_on_spark.txt", "dbt_worked_out.txt")
}
