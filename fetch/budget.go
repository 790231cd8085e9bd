package fetch

import "sync/atomic"

// Budget limits how far all buffers together read ahead. While it is spent, a buffer pulls
// from its engine only when it is empty, so every client still makes progress.
type Budget struct {
	limit int64
	used  atomic.Int64
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int64) *Budget { return &Budget{limit: bytes} }

// Used is the size of the rows now held.
func (b *Budget) Used() int64 { return b.used.Load() }

func (b *Budget) spent() bool { return b.used.Load() >= b.limit }
