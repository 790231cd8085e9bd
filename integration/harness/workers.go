package harness

import (
	"testing"

	"github.com/prometheus/procfs"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Workers returns the child processes of a running server.
func Workers(tb testing.TB, server *testkit.Process) (children []procfs.Proc) {
	tb.Helper()
	all, err := procfs.AllProcs()
	testkit.Must(tb, err)
	for _, process := range all {
		// A process that has ended since it was listed is no child.
		if stat, err := process.Stat(); err == nil && stat.PPID == server.PID() {
			children = append(children, process)
		}
	}
	return children
}

// withWorkers returns a running process and its children.
func withWorkers(tb testing.TB, running *testkit.Process) []procfs.Proc {
	tb.Helper()
	process, err := procfs.NewProc(running.PID())
	testkit.Must(tb, err)
	return append(Workers(tb, running), process)
}

// ProportionalMiB returns the PSS of a server and its workers, in which a page that they share counts once.
func ProportionalMiB(tb testing.TB, server *testkit.Process) (sum float64) {
	tb.Helper()
	for _, process := range withWorkers(tb, server) {
		memory, err := process.ProcSMapsRollup()
		testkit.Must(tb, err)
		sum += float64(memory.Pss) / (1 << 20)
	}
	return sum
}

// CPUSeconds returns the CPU time that a running process has taken so far.
func CPUSeconds(tb testing.TB, pid int) float64 {
	tb.Helper()
	process, err := procfs.NewProc(pid)
	testkit.Must(tb, err)
	stat, err := process.Stat()
	testkit.Must(tb, err)
	return stat.CPUTime()
}
