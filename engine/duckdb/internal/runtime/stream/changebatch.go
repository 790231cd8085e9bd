package stream

import (
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

// maxChangeBytes bounds a batch of changes, which may hold far more than its messages did.
const maxChangeBytes = 32 << 20

// changeBatch is rows of a changelog.
type changeBatch struct {
	rows    *column.Vector
	changes []engine.Change
	// metadata is the table's.
	metadata []string
	// keepsMetadata means that a retracted row has its own metadata, so that it equals the row that was added.
	keepsMetadata bool
}

// add appends a row. As in Flink, its metadata is that of the event, which the first of eventRows has.
// If that is nil, the row keeps its own. A nil batch takes nothing.
func (b *changeBatch) add(change engine.Change, from *column.Vector, row int, eventRows *column.Vector) {
	if b == nil {
		return
	}
	for position, values := range b.rows.Children {
		if eventRows != nil && !b.keepsMetadata && b.metadata[position] != "" {
			values.AppendRow(eventRows.Children[position], 0)
		} else {
			values.AppendRow(from.Children[position], row)
		}
	}
	b.rows.EndRow()
	b.changes = append(b.changes, change)
}

func (b *changeBatch) isFull() bool {
	return b.rows.Len() >= maxBatchRows || b.rows.Len() > 0 && b.rows.Size() > maxChangeBytes
}

func (b *changeBatch) clear() {
	if b.rows.Size() > maxChangeBytes {
		b.rows = column.New(b.rows.Type)
	}
	b.rows.Truncate(0)
	b.changes = b.changes[:0]
}
