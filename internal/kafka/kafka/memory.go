package kafka

import "sync/atomic"

// The sizes that a fetch asks for. A broker sends its first record batch whole, even when that is larger.
const (
	minFetchBytes     = 16 << 10
	maxFetchBytes     = 4 << 20
	maxPartitionBytes = 1 << 20
)

// Memory shares a limit among the fetchers of all queries. Each asks for less as their number grows.
// It is no semaphore, because a fetcher holds its reply for as long as its client does not read, and no other query
// may have to wait for that.
type Memory struct {
	Limit    int64
	fetchers atomic.Int64
}

// portion returns a third of one fetcher's share. It needs one each for a reply, for that reply's records, and for
// the records before those, which are being made into rows.
func (m *Memory) portion() int64 {
	fetchers := max(m.fetchers.Load(), 1)
	return max(m.Limit/(3*fetchers), minFetchBytes)
}

// fetchBytes returns the most that a fetch may ask for.
func (m *Memory) fetchBytes() int32 { return int32(min(m.portion(), maxFetchBytes)) }

// decodedBytes returns the room for the records of one reply. The batches beyond that are fetched again.
func (m *Memory) decodedBytes() int { return int(min(m.portion(), usualGrowth*maxFetchBytes)) }
