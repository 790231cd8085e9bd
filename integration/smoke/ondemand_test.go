package smoke

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// nextPage returns the rows of one fetch in sorted order.
func nextPage(t *testing.T, operation *thrift.Operation) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	rows, err := operation.Fetch(ctx, 1000)
	testkit.Must(t, err)
	var lines []string
	for _, row := range rows {
		lines = append(lines, fmt.Sprint(row...))
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

func TestAClientThatPausesGetsEachKeysLatestValue(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "a")
	s := harness.Serve(t, "--kafka", cluster.Broker)
	const query = "SELECT value, count(*) FROM kafka.t GROUP BY value EMIT CHANGES"
	paused, late, eager := s.Connect().Run(query), s.Connect().Run(query), s.Connect().Run(query)
	testkit.Equal(t, nextPage(t, paused), "+Ia1")
	testkit.Equal(t, nextPage(t, eager), "+Ia1")

	// The eager client shows that each of these changes was there to be read ahead.
	for count := 1; count < 10; count++ {
		cluster.Produce(t, "t", "a")
		testkit.Equal(t, nextPage(t, eager), fmt.Sprintf("+Ua%d -Ua%d", count+1, count))
	}
	testkit.Equal(t, nextPage(t, paused), "+Ua10 -Ua1")
	testkit.Equal(t, nextPage(t, late), "+Ia10")
}

func TestALiveAggregateStartsBeforeItsFirstFetch(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "before")
	s := harness.Serve(t, "--kafka", cluster.Broker)
	live := s.Connect().Run("SELECT value, count(*) FROM kafka.t /*+ OPTIONS('scan.startup.mode'='latest-offset') */ " +
		"GROUP BY value EMIT CHANGES")
	cluster.Produce(t, "t", "after")
	testkit.Equal(t, nextPage(t, live), "+Iafter1")
}
