package worker

import (
	"strconv"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestWhatManyResultsLeaveBehindIsNotHeldAgainstTheNextStatement(t *testing.T) {
	t.Parallel()
	var p process
	limit := func(calls, usedMiB int64) int64 { return p.fitMemoryLimit(64<<20, calls, usedMiB<<20) >> 20 }
	testkit.Equal(t, limit(1, 40), 356)
	testkit.Equal(t, limit(1, 900), 356)
	testkit.Equal(t, limit(200, 900), 1152)
	testkit.Equal(t, limit(1, 900), 1152)
	// Once the process has given that memory back, one statement cannot take it again.
	testkit.Equal(t, limit(1, 40), 392)
	testkit.Equal(t, limit(1, 900), 392)
}

func TestAResultThatWaitsForItsClientHoldsNoBufferInTheWorker(t *testing.T) {
	t.Parallel()
	const results = 16
	c := supervise(t, Options{}).connect(engine.SessionInfo{})
	for range results {
		waiting := c.start(c.request("wide:2 repeat")).(*result)
		testkit.Eventually(t, "the batch has come", func() bool { return len(waiting.batches) == 1 })
	}
	// Each batch has taken 2 MiB to encode.
	testkit.Eventually(t, "the worker has less than 1 MiB for each result", func() bool {
		mebibytes, err := strconv.Atoi(c.run("heap"))
		testkit.Must(t, err)
		return mebibytes < results
	})
}
