package kafka

import (
	"testing"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/tailgate-sql/tailgate/internal/testkit"
)

func batchOf(base int64, offsets ...int64) protocol.RecordReader {
	records := make([]protocol.Record, len(offsets))
	for i, offset := range offsets {
		records[i].Offset = offset
	}
	return &protocol.RecordBatch{BaseOffset: base, Records: protocol.NewRecordReader(records...)}
}

func TestCompactedBatchesNeitherStallNorRepeat(t *testing.T) {
	for name, c := range map[string]struct {
		batches []protocol.RecordReader
		offsets []int64
		next    int64
	}{
		"starts inside a batch":  {[]protocol.RecordReader{batchOf(3, 3, 5, 8)}, []int64{5, 8}, 9},
		"tail compacted away":    {[]protocol.RecordReader{batchOf(0, 0, 4)}, nil, 6},
		"only empty batches":     {[]protocol.RecordReader{batchOf(5), batchOf(12)}, nil, 12},
		"runs past a fixed end":  {[]protocol.RecordReader{batchOf(19, 19, 20)}, []int64{19}, 21},
		"long poll that ran out": {nil, nil, 5},
	} {
		t.Run(name, func(t *testing.T) {
			var reply fetch.ResponsePartition
			if c.batches != nil {
				reply.RecordSet.Records = &protocol.RecordStream{Records: c.batches}
			}
			records, next, err := appendCommitted(nil, reply, position{next: 5, end: 20})
			testkit.Must(t, err)
			var offsets []int64
			for _, record := range records {
				offsets = append(offsets, record.Offset)
			}
			testkit.Equal(t, offsets, c.offsets)
			testkit.Equal(t, next, c.next)
		})
	}
}
