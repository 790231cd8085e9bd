package worker

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

const (
	// watchInterval is short, because a process can take a gigabyte in a second.
	watchInterval = 50 * time.Millisecond
	// stuckAfter is when cancelled work counts as stuck, and its client stops waiting for it.
	stuckAfter = 300 * time.Millisecond
	// soleStopTimeout is what stuck work gets in a worker whose end would hurt nobody else.
	soleStopTimeout = 5 * time.Second

	// A worker may take half as much again as its engine's budget, and then baseMemory for the program itself
	// and callMemory for the buffers of each open result and each running view.
	baseMemory = 256 << 20
	callMemory = 4 << 20
)

// watch ends the process when it breaks a limit, until ctx ends.
func (p *process) watch(ctx context.Context) {
	await.Every(ctx, watchInterval, func() {
		p.checkMemory()
		p.checkCancelledCalls()
	})
}

func (p *process) checkMemory() {
	p.mu.Lock()
	ready, mostPlanning, calls := p.ready, p.mostPlanning, int64(len(p.calls)+len(p.runs))
	p.mu.Unlock()
	// Only a call or a running view makes a worker grow, and each gets the same allowance.
	if ready == nil || calls == 0 {
		return
	}
	used := privateMemory(p.PID())
	if limit := p.fitMemoryLimit(ready.MemoryBudget+mostPlanning, calls, used); used > limit {
		p.end(workers.Memory, fmt.Sprintf("was ended because it took %s of memory, and its limit is %s",
			wholeMebibytes(used), wholeMebibytes(limit)))
	}
}

// fitMemoryLimit returns what the process may take at present. The memory of calls that have ended may stay with it,
// so their allowance shrinks only as the process does.
func (p *process) fitMemoryLimit(budget, calls, used int64) int64 {
	p.callAllowance = max(calls*callMemory, min(p.callAllowance, used))
	return budget + budget/2 + baseMemory + p.callAllowance
}

// notePlanning adds to the budget what admission has granted for planning. That is never taken out again,
// since a process does not give all of it back to the system. It needs p.mu.
func (p *process) notePlanning() {
	var granted int64
	for _, c := range p.calls {
		if c.planning > planning.Unreserved {
			granted += int64(c.planning)
		}
	}
	p.mostPlanning = max(p.mostPlanning, granted)
}

func wholeMebibytes(bytes int64) bytesize.Bytes { return bytesize.Bytes(bytes >> 20 << 20) }

// privateMemory returns what a process has in memory, without the files that it has mapped.
// It returns zero for a process that has gone, and on a system without /proc.
func privateMemory(pid int) int64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	pages, err := process.Statm()
	if err != nil {
		return 0
	}
	return int64(pages.Resident-pages.Shared) * int64(os.Getpagesize())
}

// checkCancelledCalls tells operations that their work is stuck, and ends the process when such work is out of time.
func (p *process) checkCancelledCalls() {
	stuck, hurtsOthers := p.stuckCalls()
	timeout := p.options.StopTimeout
	if !hurtsOthers {
		timeout = min(timeout, soleStopTimeout)
	}
	for _, c := range stuck {
		if !c.isKnownStuck {
			c.isKnownStuck = true
			deadline := c.cancelledAt.Add(p.options.StopTimeout)
			c.operation.MarkStuck(workers.Stall{Deadline: deadline, IsOver: c.isDone, Force: func() { p.force(c) }})
		}
		if time.Since(c.cancelledAt) > timeout {
			p.end(workers.Stuck, fmt.Sprintf("was ended because a statement had not stopped %v after its cancel", timeout))
		}
	}
}

// stuckCalls returns the calls that have outlasted their cancel, and whether a shared worker has a session with none.
func (p *process) stuckCalls() (stuck []*call, hurtsOthers bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	culprits := map[*Session]struct{}{}
	for _, c := range p.calls {
		if !c.cancelledAt.IsZero() && time.Since(c.cancelledAt) > stuckAfter {
			stuck = append(stuck, c)
			culprits[c.session] = struct{}{}
		}
	}
	return stuck, p.options.Shared && len(p.sessions) > len(culprits)
}

// force ends the process for a stuck call, unless that has ended meanwhile.
func (p *process) force(c *call) {
	if !c.isDone() {
		p.end(workers.Stuck, "was ended by an admin, because a statement had not stopped after its cancel")
	}
}
