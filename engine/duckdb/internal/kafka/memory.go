package kafka

import "sync/atomic"

// A broker sends its first record batch whole, even when that is larger than these.
const minFetchBytes, maxFetchBytes, maxPartitionBytes = 16 << 10, 4 << 20, 1 << 20

// Memory shares a limit among the fetches of all queries. Each asks for less as they get more, and none waits for another.
type Memory struct {
	Limit    int64
	fetchers atomic.Int64
}

// fetchBytes is a third of a share, since a reply is held beside the one before it, which is being decoded into rows.
func (m *Memory) fetchBytes() int32 {
	return int32(min(max(m.Limit/(3*max(m.fetchers.Load(), 1)), minFetchBytes), maxFetchBytes))
}
