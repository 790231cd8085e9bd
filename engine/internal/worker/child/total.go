package child

import (
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/engine/internal/worker/link"
)

// totalLifetime is how long Load trusts what the server last said.
const totalLifetime = 100 * time.Millisecond

// Total is a sum over all the workers of an engine, such as the bytes that they hold of one budget.
// The server keeps it, and takes out the part of a worker that ends. Its methods may be called concurrently.
type Total struct {
	host  *host
	name  string
	limit int64

	mu     sync.Mutex
	last   int64
	lastAt time.Time
}

// TryAcquire adds an amount and reports true, unless the sum would then be over the limit.
func (t *Total) TryAcquire(amount int64) bool { return t.add(amount).Yes }

// Release takes back an amount.
func (t *Total) Release(amount int64) {
	if amount != 0 {
		t.add(-amount)
	}
}

// Add is for a sum whose limit is out of reach. It returns the new sum.
func (t *Total) Add(delta int64) int64 { return t.add(delta).Total }

// Load returns the sum. What other workers have just done may be missing from it.
func (t *Total) Load() int64 {
	t.mu.Lock()
	last, isFresh := t.last, time.Since(t.lastAt) < totalLifetime
	t.mu.Unlock()
	if isFresh {
		return last
	}
	return t.Add(0)
}

func (t *Total) add(delta int64) link.Answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	answer := t.host.ask(link.Add{Name: t.name, Delta: delta, Limit: t.limit})
	t.last = answer.Total
	t.lastAt = time.Now()
	return answer
}
