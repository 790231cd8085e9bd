//go:build interop

package kafka

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

var sqlBlock = regexp.MustCompile("(?s)```sql\n(.*?)```")

// kafkaTutorial gives beeline the statements of the manual's tutorial as they are printed. The package manual checks
// their printed output, on a fake cluster.
func kafkaTutorial(t *testing.T, s stage) {
	page := harness.ReadFile(t, harness.Path(t, "docs/start/tutorial.md"))
	var script string
	for _, block := range sqlBlock.FindAllStringSubmatch(page, -1) {
		script += strings.ReplaceAll(block[1], "localhost:9092", s.kafka.Broker)
	}
	file := harness.WriteFile(t, t.TempDir(), "tutorial.sql", script)
	beeline := jdbc.Beeline(t, s.JDBCURL(), "--outputformat=csv2", "-f", file)
	testkit.Equal(t, beeline.Wait(t), 0)
	testkit.Contains(t, beeline.String(), `"amount":120.50}`, "1,Ada,120.50\n2,Grace,15.00\n", "135.50\n")
}
