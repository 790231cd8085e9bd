package stream

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

const maxBatchRows = 16 << 10

// topicReader gives a row for each record.
type topicReader struct {
	*messages
	pending []kafka.Record
	err     error
}

func (r *topicReader) Read(ctx context.Context) (*column.Vector, error) {
	r.rows.Truncate(0)
	for r.rows.Len() == 0 && r.err == nil {
		if len(r.pending) == 0 {
			var batch kafka.Batch
			r.pending = nil
			batch, r.err = r.consumer.Next(ctx)
			r.pending = batch.Records
		}
		for ; len(r.pending) > 0 && r.rows.Len() < maxBatchRows && r.err == nil; r.pending = r.pending[1:] {
			_, r.err = r.add(ctx, &r.pending[0])
		}
		r.reportSkipped(r.err != nil)
	}
	if r.rows.Len() == 0 {
		return nil, r.err
	}
	r.Meter.Rows.Add(int64(r.rows.Len()))
	return r.rows, nil
}
