package runtime

import (
	"fmt"
	"strconv"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

const progressInterval = 200 * time.Millisecond

// progressHeaders has empty columns because beeline draws a table only if it has nine.
var progressHeaders = []string{"STAGE", "", "STATUS", "TOTAL", "COMPLETED", "", "", "", ""}

// watchProgress reports on the connection's statement until stop is called, which waits for the watcher.
// A statement that ends within the first interval is never reported, and costs no goroutine.
func (c *connection) watchProgress(report func(engine.Progress)) (stop func(succeeded bool)) {
	outcome := make(chan bool, 1)
	stopped := make(chan struct{})
	timer := time.AfterFunc(progressInterval, func() {
		defer close(stopped)
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			report(describeProgress("RUNNING", max(0, c.PercentDone())))
			select {
			case <-ticker.C:
			case succeeded := <-outcome:
				if succeeded {
					report(describeProgress("FINISHED", 100))
				}
				return
			}
		}
	})
	return func(succeeded bool) {
		outcome <- succeeded
		hasStarted := !timer.Stop()
		if hasStarted {
			<-stopped
		}
	}
}

func describeProgress(state string, percent float64) engine.Progress {
	return engine.Progress{
		Fraction: percent / 100,
		Headers:  progressHeaders,
		Rows:     [][]string{{"DuckDB", "", state, "100", strconv.Itoa(int(percent)), "", "", "", ""}},
		Summary:  fmt.Sprintf("DONE: %d/100", int(percent)),
	}
}
