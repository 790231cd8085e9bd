package worker

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// operation passes on what the supervisor tells it.
type operation chan workers.Stall

func (operation) ID() string                      { return "op-1" }
func (o operation) MarkStuck(stall workers.Stall) { o <- stall }

// startInBackground runs a statement that logs "begun", and waits for that line. outcome gets its error.
func (c *client) startInBackground(ctx context.Context, sql string) (outcome <-chan error) {
	failed := make(chan error, 1)
	before := strings.Count(c.log.String(), "begun")
	go func() {
		_, err := c.try(ctx, sql)
		failed <- err
	}()
	testkit.Eventually(c.t, "the statement has begun", func() bool {
		return strings.Count(c.log.String(), "begun") > before
	})
	return failed
}

func sqlStateOf(err error) string {
	failure, _ := errors.AsType[*engine.Error](err)
	return failure.SQLState
}

func TestACrashFailsAndNamesWhatWasRunning(t *testing.T) {
	t.Parallel()
	s := supervise(t, Options{})
	c := s.connect(engine.SessionInfo{User: "ada", ID: "session-1"})
	reading := c.start(c.request("SELECT rows:2 log:sent stall"))
	ctx := workers.WithOperation(t.Context(), operation(nil))
	writing := c.startInBackground(ctx, "INSERT password='hunter2' log:begun stall|")
	testkit.Eventually(t, "the rows have come", func() bool { return strings.Contains(c.log.String(), "sent") })

	loss := s.kill()
	testkit.Equal(t, loss.Reason, workers.Crash)
	testkit.Equal(t, len(loss.Running), 2)
	testkit.Contains(t, s.log.String(), "user=ada session=session-1 operation=op-1 sql=\"INSERT", "SELECT rows:2")
	testkit.Equal(t, strings.Contains(s.log.String(), "hunter2"), false)

	rows, err := readAll(t.Context(), reading)
	testkit.Equal(t, rows, "1 2")
	testkit.Fails(t, err, "engine probe crashed (signal: killed)", "The result is incomplete")
	err = <-writing
	testkit.Fails(t, err, "outcome is unknown")
	testkit.Equal(t, sqlStateOf(err), workers.OutcomeUnknown)

	testkit.Equal(t, c.run("rows:1"), "1")
	testkit.Contains(t, c.log.String(), "The session has been opened again")
}

func TestRestartsBackOffUntilOneSucceeds(t *testing.T) {
	t.Parallel()
	s := supervise(t, Options{})
	c := s.connect(engine.SessionInfo{})
	testkit.Must(t, os.WriteFile(s.blocker, nil, 0o600))
	s.kill()
	_, err := c.try(t.Context(), "rows:1")
	testkit.Fails(t, err, "the next one did not start", "scripted refusal")
	testkit.Fails(t, s.CheckHealth(t.Context()), "scripted refusal")

	delays := regexp.MustCompile(`(?s)delay=0s.*delay=100ms.*delay=200ms`)
	testkit.Eventually(t, "the delay has doubled", func() bool { return delays.MatchString(s.log.String()) })
	testkit.Must(t, os.Remove(s.blocker))
	testkit.Eventually(t, "the engine is healthy", func() bool { return s.CheckHealth(t.Context()) == nil })
	testkit.Equal(t, c.run("rows:1"), "1")
	testkit.Equal(t, nextDelay(longestDelay), longestDelay)
}

func TestAnEngineThatFailsItsHealthCheckIsReplaced(t *testing.T) {
	t.Parallel()
	s := supervise(t, Options{})
	c := s.connect(engine.SessionInfo{})
	_, err := c.try(t.Context(), "break loudly")
	testkit.Fails(t, err, "after a fatal error (scripted outage)")
	testkit.Equal(t, (<-s.losses).Reason, workers.Fatal)

	c.run("break quietly")
	testkit.Fails(t, s.CheckHealth(t.Context()), "after a fatal error")
	testkit.Equal(t, (<-s.losses).Reason, workers.Fatal)
	testkit.Equal(t, c.run("rows:1"), "1")
	testkit.Must(t, s.CheckHealth(t.Context()))
}

// getStuck cancels a statement that takes no notice, and waits until the supervisor has said so.
func (c *client) getStuck(sql string) (workers.Stall, <-chan error) {
	stalls := make(operation, 1)
	ctx, cancel := context.WithCancel(workers.WithOperation(c.t.Context(), stalls))
	outcome := c.startInBackground(ctx, sql)
	cancel()
	return <-stalls, outcome
}

func TestStuckWorkInASharedWorkerCanBeForced(t *testing.T) {
	t.Parallel()
	s := supervise(t, Options{Shared: true})
	culprit, bystander := s.connect(engine.SessionInfo{}), s.connect(engine.SessionInfo{})
	stall, outcome := culprit.getStuck("SELECT log:begun stubborn:1h|")
	testkit.Equal(t, time.Until(stall.Deadline).Round(time.Hour), time.Hour)
	testkit.Equal(t, bystander.run("rows:1"), "1")
	latest, _ := s.state()
	_, hurtsOthers := latest.stuckCalls()
	testkit.Equal(t, []bool{hurtsOthers, stall.IsOver()}, []bool{true, false})
	latest.detach(bystander.Session.(*Session))
	_, hurtsOthers = latest.stuckCalls()
	testkit.Equal(t, hurtsOthers, false)
	latest.attach(bystander.Session.(*Session))

	stall.Force()
	testkit.Fails(t, <-outcome, "ended by an admin")
	testkit.Equal(t, (<-s.losses).Reason, workers.Stuck)
	testkit.Equal(t, stall.IsOver(), true)
	testkit.Equal(t, bystander.run("rows:1"), "1")
}

func TestStuckWorkEndsItsWorkerInTime(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options  Options
		sessions int
		sql      string
		want     string
	}{
		"shared":         {Options{Shared: true, StopTimeout: time.Second}, 2, "log:begun stubborn:1h", "1s after"},
		"all one user's": {Options{}, 2, "log:begun stubborn:1h|", "5s after"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := supervise(t, c.options)
			var last *client
			for range c.sessions {
				last = s.connect(engine.SessionInfo{})
			}
			_, outcome := last.getStuck(c.sql)
			testkit.Contains(t, (<-s.losses).Message, c.want)
			testkit.Fails(t, <-outcome)
			testkit.Equal(t, last.run("rows:1"), "1")
		})
	}
}

func TestAFrozenWorkerHoldsNobodyForEver(t *testing.T) {
	t.Parallel()
	s := supervise(t, Options{StopTimeout: time.Second})
	c := s.connect(engine.SessionInfo{})
	s.signal(syscall.SIGSTOP)
	// The statement is more than the socket takes.
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := c.try(ctx, "stall "+strings.Repeat(" ", 2<<20))
	testkit.Fails(t, err)
	testkit.Equal(t, (<-s.losses).Reason, workers.Stuck)
	testkit.Equal(t, c.run("rows:1"), "1")
}
