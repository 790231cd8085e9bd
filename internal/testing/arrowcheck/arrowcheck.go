// Package arrowcheck lets a test find Arrow memory that is never released, or released once too often.
//
// Arrow's CheckedAllocator alone finds only the first, since a release too many does nothing that it could count.
// Nor does it see memory that comes from C. So a [Tracker] also watches batches, with a reference of its own.
package arrowcheck

import (
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// maxReportedLeaks bounds how many allocations an error names.
const maxReportedLeaks = 5

// Tracker accounts for Arrow memory between Start and Stop.
type Tracker struct {
	replaced  memory.Allocator
	allocator *memory.CheckedAllocator

	mu      sync.Mutex
	watched map[arrow.RecordBatch]struct{}
}

// Start makes memory.DefaultAllocator a checked one until Stop. That is a global, so no other test may run meanwhile.
func Start() *Tracker {
	t := &Tracker{
		replaced:  memory.DefaultAllocator,
		allocator: memory.NewCheckedAllocator(memory.DefaultAllocator),
		watched:   map[arrow.RecordBatch]struct{}{},
	}
	memory.DefaultAllocator = t.allocator
	return t
}

// ownBatchType is Arrow's own implementation of a batch, which drops its columns with its last reference.
// Another need not, and so cannot be watched.
var ownBatchType = reflect.TypeOf(array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, 0))

// IsFreed reports whether the last reference to a batch is known to have been released.
func IsFreed(batch arrow.RecordBatch) bool {
	return canWatch(batch) && len(batch.Columns()) == 0
}

func canWatch(batch arrow.RecordBatch) bool {
	return reflect.TypeOf(batch) == ownBatchType && batch.Schema().NumFields() > 0
}

// Watch takes a reference to a batch, which must be the only one left at Stop. It does nothing for a nil batch.
func (t *Tracker) Watch(batch arrow.RecordBatch) {
	if !canWatch(batch) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := t.watched[batch]; !known {
		batch.Retain()
		t.watched[batch] = struct{}{}
	}
}

// Stop puts the earlier allocator back, and reports the memory that was not released exactly once.
func (t *Tracker) Stop() error {
	memory.DefaultAllocator = t.replaced
	t.mu.Lock()
	defer t.mu.Unlock()
	var overReleased, stillHeld int
	for batch := range t.watched {
		if IsFreed(batch) {
			overReleased++
			continue
		}
		batch.Release()
		if !IsFreed(batch) {
			stillHeld++
		}
	}
	var found report
	if overReleased > 0 {
		found.Errorf("%d Arrow batches were released twice", overReleased)
	}
	if stillHeld > 0 {
		found.Errorf("%d Arrow batches were never released", stillHeld)
	}
	if leaked := t.allocator.CurrentAlloc(); leaked != 0 {
		found.Errorf("%d bytes of Arrow memory were never released", leaked)
		t.allocator.AssertSize(&found, 0)
	}
	return errors.Join(found.problems...)
}

// report collects problems. It is the memory.TestingT to which the allocator says where each leak was allocated.
type report struct{ problems []error }

func (r *report) Errorf(format string, args ...any) {
	if len(r.problems) < maxReportedLeaks {
		r.problems = append(r.problems, fmt.Errorf(format, args...))
	}
}

func (*report) Helper() {}
