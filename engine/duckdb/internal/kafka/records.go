package kafka

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// Record is one message.
type Record struct {
	Partition int32
	Offset    int64
	// Time is zero when the record has none.
	Time time.Time
	// Key and Value are nil when absent, which differs from empty.
	Key, Value []byte
	Headers    []protocol.Header
}

// appendCommitted adds the reply's records within p that a read_committed consumer sees,
// and returns the offset to fetch next.
func appendCommitted(records []Record, reply fetch.ResponsePartition, p position) ([]Record, int64, error) {
	stream, _ := reply.RecordSet.Records.(*protocol.RecordStream)
	if stream == nil {
		return records, p.next, nil
	}
	aborted := newAbortedProducers(reply.AbortedTransactions)
	next := p.next
	var memory slab
	for _, batch := range stream.Records {
		visible := true
		switch batch := batch.(type) {
		case *protocol.ControlBatch:
			aborted.reach(batch.BaseOffset)
			delete(aborted.current, batch.ProducerID)
			visible, next = false, max(next, batch.BaseOffset)
		case *protocol.RecordBatch:
			aborted.reach(batch.BaseOffset)
			visible, next = !batch.Attributes.Transactional() || !aborted.current[batch.ProducerID], max(next, batch.BaseOffset)
		}
		for {
			source, err := batch.ReadRecord()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, 0, err
			}
			record, err := memory.copyRecord(source, p.partition)
			if err != nil {
				return nil, 0, err
			}
			// A batch comes whole, even when the fetch starts inside it.
			if visible && record.Offset >= p.next && record.Offset < p.end {
				records = append(records, record)
			}
			next = max(next, record.Offset+1)
		}
	}
	// Batches with no new record mean that this offset was compacted away. kafka-go hides
	// where a batch ends, so the only way past is a step at a time.
	return records, max(next, p.next+1), nil
}

// abortedProducers tracks who is inside an aborted transaction as the offsets go by.
type abortedProducers struct {
	ahead   []fetch.ResponseTransaction
	current map[int64]bool
}

func newAbortedProducers(transactions []fetch.ResponseTransaction) *abortedProducers {
	slices.SortFunc(transactions, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return &abortedProducers{ahead: transactions, current: map[int64]bool{}}
}

func (a *abortedProducers) reach(offset int64) {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset <= offset {
		a.current[a.ahead[0].ProducerID] = true
		a.ahead = a.ahead[1:]
	}
}

// slab carves keys and values out of a few allocations that grow with the reply.
type slab struct {
	free []byte
	used int
}

func (s *slab) copyRecord(source *protocol.Record, partition int32) (Record, error) {
	key, keyErr := s.copyBytes(source.Key)
	value, valueErr := s.copyBytes(source.Value)
	record := Record{Partition: partition, Offset: source.Offset, Time: source.Time, Key: key, Value: value, Headers: source.Headers}
	return record, cmp.Or(keyErr, valueErr)
}

func (s *slab) copyBytes(source protocol.Bytes) ([]byte, error) {
	const largestStep = 64 << 10
	if source == nil {
		return nil, nil
	}
	size := source.Len()
	if s.free == nil || size > len(s.free) {
		s.free = make([]byte, max(size, min(s.used, largestStep)))
	}
	bytes := s.free[:size:size]
	s.free, s.used = s.free[size:], s.used+size
	_, err := io.ReadFull(source, bytes)
	return bytes, cmp.Or(err, source.Close())
}
