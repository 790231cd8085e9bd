package worker

import (
	"sync"

	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
)

// Totals keeps the sums that an engine's workers share; see child.Total. The zero value has none.
type Totals struct {
	mu sync.Mutex
	// parts has what each process has added to each sum, by its name.
	parts map[*process]map[string]int64
}

// add answers a worker that wants to change a sum.
func (t *Totals) add(by *process, change link.Add) link.Answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	var total int64
	for _, part := range t.parts {
		total += part[change.Name]
	}
	if change.Delta > change.Limit-total {
		return link.Answer{Total: total}
	}
	if t.parts == nil {
		t.parts = map[*process]map[string]int64{}
	}
	if t.parts[by] == nil {
		t.parts[by] = map[string]int64{}
	}
	t.parts[by][change.Name] += change.Delta
	return link.Answer{Yes: true, Total: total + change.Delta}
}

// releaseAll takes out the parts of a process that has gone.
func (t *Totals) releaseAll(of *process) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.parts, of)
}
