package workers

import "github.com/prometheus/procfs"

// Usage is what some workers take of the machine.
type Usage struct {
	Workers, ResidentBytes, OpenFiles int64
}

// Usage sums up the running workers. On a system without /proc it only counts them.
func (r *Roster) Usage() (sum Usage) {
	for _, worker := range r.Workers() {
		sum.Workers++
		// A worker that has just ended takes nothing, so the errors say nothing of interest.
		process, err := procfs.NewProc(worker.PID())
		if err != nil {
			continue
		}
		stat, _ := process.Stat()
		files, _ := process.FileDescriptorsLen()
		sum.ResidentBytes += int64(stat.ResidentMemory())
		sum.OpenFiles += int64(files)
	}
	return sum
}
