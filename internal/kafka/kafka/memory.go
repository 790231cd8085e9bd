package kafka

import "sync/atomic"

// A broker sends its first record batch whole, even when that is larger than these.
const minFetchBytes, maxFetchBytes, maxPartitionBytes = 16 << 10, 4 << 20, 1 << 20

// Memory shares a limit among the fetches of all queries. Each asks for less as they get more, and none waits for another.
type Memory struct {
	Limit    int64
	fetchers atomic.Int64
}

// portion is a third of a share: one each for a reply, its records, and the records before those, which are being made into rows.
func (m *Memory) portion() int64 { return max(m.Limit/(3*max(m.fetchers.Load(), 1)), minFetchBytes) }

func (m *Memory) fetchBytes() int32 { return int32(min(m.portion(), maxFetchBytes)) }

// decodedBytes is the room for the records of one reply. The batches beyond that are fetched again.
func (m *Memory) decodedBytes() int { return int(min(m.portion(), usualGrowth*maxFetchBytes)) }
