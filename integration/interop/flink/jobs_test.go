//go:build interop

package flink

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/flink"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func everyWayOfStoppingEndsTheJob(t *testing.T, s stage) {
	doomedClient := jdbc.StartClient(t)
	j := doomedClient.Connect(t, s.URL)
	j.Run(ticksDDL)
	for _, stop := range []func(){
		func() {
			j.Send("cancel")
			testkit.Contains(t, j.Next(1<<30), "cancelled")
		},
		func() { j.Do("close") },
		func() {
			s.Cancel(t, s.Jobs(t)[0])
			testkit.Contains(t, j.Next(1<<30), "state=HY008")
		},
		doomedClient.Kill,
	} {
		j.Query("SELECT * FROM ticks")
		j.Skip(2)
		testkit.Equal(t, len(s.Jobs(t)), 1)
		stop()
		s.AwaitNoJob(t)
	}

	j = s.client.Connect(t, s.URL+";tailgate.result.max_rows=3")
	j.Run(ticksDDL)
	testkit.Equal(t, strings.Count(j.All("SELECT * FROM ticks"), "\n"), 2)
	s.AwaitNoJob(t)
	testkit.Contains(t, j.Ask("log"), "Flink job ", "cut at 3 rows")
	testkit.Contains(t, j.Ask("execute", "1", "2", "SELECT * FROM ticks WHERE id = 0")+j.Next(1), "Query timed out")
}

func sigtermEndsTheStreamAndItsJob(t *testing.T, s stage) {
	j := s.client.Connect(t, s.URL)
	j.Run(ticksDDL)
	j.Query("SELECT * FROM ticks")
	j.Skip(2)
	testkit.Equal(t, len(s.Jobs(t)), 1)
	j.Send("next", fmt.Sprint(1<<30))
	s.Signal(t, syscall.SIGTERM)
	testkit.Contains(t, j.Receive(), "state=57P01", "The server is stopping")
	testkit.Equal(t, s.Wait(t), 0)
	s.AwaitNoJob(t)
}

// cancelWhileSubmittingEndsTheJob cancels at steps across the time that Flink takes to plan and submit a job.
func cancelWhileSubmittingEndsTheJob(t *testing.T, s stage) {
	user := enginekit.Open(t, enginekit.Use(t, flink.Factory, "backends: ["+s.gateway.Name+"]"), engine.SessionInfo{})
	user.Run(ticksDDL)
	cancelled := 0
	for step := range 12 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+step*step*2)*time.Millisecond)
		result, err := user.Execute(ctx, user.Request("SELECT * FROM ticks"))
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			cancelled++
			continue
		}
		testkit.Must(t, err)
		testkit.Must(t, result.Close(t.Context()))
	}
	testkit.Equal(t, cancelled > 0, true)
	s.AwaitNoJob(t)
}

func insertLeavesItsJobRunning(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "copies", 1)
	doomedClient := jdbc.StartClient(t)
	j := doomedClient.Connect(t, s.URL)
	testkit.Equal(t, j.Execute(ticksDDL), "updated 0")
	j.Run(s.kafka.DDL("copies", "copies", "id BIGINT"))
	job := j.All("INSERT INTO copies SELECT * FROM ticks")
	j.Do("close")
	doomedClient.Kill()
	s.AwaitMetric("tailgate_connections", 0)

	testkit.Equal(t, strings.Count(s.SQL("SELECT value FROM kafka.copies LIMIT 40"), "id"), 40)
	testkit.Equal(t, s.Jobs(t), []string{job})
	s.SQL("SET tailgate.engine=flink; STOP JOB '" + job + "'")
}
