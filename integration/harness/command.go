package harness

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Command prepares any program to run in an empty directory of its own, which is also its HOME. Start it with
// testkit.Start or [Finish]. It outlives the test's context, so that cleanups can still use it.
func Command(tb testing.TB, program string, args ...string) *exec.Cmd {
	tb.Helper()
	command := exec.CommandContext(context.WithoutCancel(tb.Context()), program, args...)
	command.Dir = tb.TempDir()
	command.Env = append(os.Environ(), "HOME="+command.Dir)
	if RaceDetector {
		failOnRace(tb, command)
	}
	return command
}

// failOnRace has a program write its race reports to files, and fails the test if there is one at its end. The exit
// code would not do, since most servers are killed.
func failOnRace(tb testing.TB, command *exec.Cmd) {
	prefix := filepath.Join(tb.TempDir(), "race")
	// By default the detector sleeps for a second at each exit.
	command.Env = append(command.Env, "GORACE=atexit_sleep_ms=0 log_path='"+prefix+"'")
	tb.Cleanup(func() {
		reports, err := filepath.Glob(prefix + ".*")
		testkit.Must(tb, err)
		for _, report := range reports {
			tb.Errorf("%s reported a race:\n%s", command, ReadFile(tb, report))
		}
	})
}

// Tailgate prepares a run of the binary, for a test that sets its environment or its input.
func Tailgate(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	return Command(tb, Binary(tb), args...)
}

// Start starts the binary, and kills it when the test ends.
func Start(tb testing.TB, args ...string) *testkit.Process {
	tb.Helper()
	return testkit.Start(tb, Tailgate(tb, args...))
}

// Run runs the binary to its end. The output has both standard output and standard error.
func Run(tb testing.TB, args ...string) (exitCode int, output string) {
	tb.Helper()
	return Finish(tb, Tailgate(tb, args...))
}

// Finish runs a prepared command to its end. The output has both standard output and standard error.
func Finish(tb testing.TB, command *exec.Cmd) (exitCode int, output string) {
	tb.Helper()
	process := testkit.Start(tb, command)
	exitCode = process.Wait(tb)
	return exitCode, process.String()
}

// WithEnv adds variables, each as NAME=value, to a prepared command, and returns it. Unlike t.Setenv it works in
// parallel tests.
func WithEnv(command *exec.Cmd, variables ...string) *exec.Cmd {
	command.Env = append(command.Env, variables...)
	return command
}

// Usage is the CPU time and the memory that a process has taken so far.
type Usage struct{ CPUSeconds, ResidentMiB, PeakMiB float64 }

// UsageOf reads from /proc the usage of a running process and its workers. A page that they share counts for each.
func UsageOf(tb testing.TB, running *testkit.Process) (sum Usage) {
	tb.Helper()
	for _, process := range withWorkers(tb, running) {
		stat, statErr := process.Stat()
		status, statusErr := process.NewStatus()
		testkit.Must(tb, errors.Join(statErr, statusErr))
		sum.CPUSeconds += stat.CPUTime()
		sum.ResidentMiB += float64(status.VmRSS) / (1 << 20)
		sum.PeakMiB += float64(status.VmHWM) / (1 << 20)
	}
	return sum
}

// Installed returns where the Makefile has put a pinned tool, which it says in a variable. A test that lacks its tool
// fails, and is never skipped.
func Installed(tb testing.TB, variable string) string {
	tb.Helper()
	path := os.Getenv(variable)
	if path == "" {
		tb.Fatalf("%s is not set; run these tests with `make interop`", variable)
	}
	return path
}
