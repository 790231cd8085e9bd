package kafka

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type abortedTransaction = kmsg.FetchResponseTopicPartitionAbortedTransaction

// abortedProducers tracks which producers are inside an aborted transaction, as one partition's batches go by.
// A broker sends aborted records like any others, with a list of the offsets at which such transactions start.
type abortedProducers struct {
	// ahead has the transactions that start after the batches so far, in order.
	ahead []abortedTransaction
	// current has the ids of the producers whose aborted transaction has started and not ended.
	current map[int64]bool
}

func newAbortedProducers(transactions []abortedTransaction) *abortedProducers {
	slices.SortFunc(transactions, func(a, b abortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return &abortedProducers{ahead: transactions, current: map[int64]bool{}}
}

// advance moves past a batch that ends before the offset after, and reports whether a consumer sees its records.
// It must be called for every batch, in order.
func (a *abortedProducers) advance(batch *kmsg.RecordBatch, after int64) (isVisible bool) {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset < after {
		a.current[a.ahead[0].ProducerID] = true
		a.ahead = a.ahead[1:]
	}
	if batch.Attributes&controlBit != 0 {
		// This is the marker that ends the producer's transaction.
		delete(a.current, batch.ProducerID)
		return false
	}
	isTransactional := batch.Attributes&transactionalBit != 0
	return !isTransactional || !a.current[batch.ProducerID]
}
