package kafka

// Backlog follows a consumer through the records that its extent had when it was located.
// One goroutine at a time uses it.
type Backlog struct {
	// ends has where those records end, for each partition that has not been read that far.
	ends Offsets
}

// Size counts the offsets that the extent had when it was located. Some of them may hold no record.
func (e *Extent) Size() (offsets int64) {
	for _, p := range e.positions {
		offsets += p.lag()
	}
	return offsets
}

// AwaitsRecords reports whether the extent ends after records that had not been produced when it was located.
func (e *Extent) AwaitsRecords() bool {
	for _, p := range e.positions {
		if p.end > p.latest.Load() {
			return true
		}
	}
	// A pattern may match a topic that is yet to be made.
	return e.wanted.Pattern != nil && !e.wanted.Bounded()
}

// Backlog returns that of a consumer which has not read anything yet.
func (e *Extent) Backlog() Backlog {
	ends := Offsets{}
	for _, p := range e.positions {
		if p.lag() > 0 {
			ends[p.Partition] = p.next.Load() + p.lag()
		}
	}
	return Backlog{ends: ends}
}

// Advance notes how far a batch has brought the consumer.
func (b Backlog) Advance(batch Batch) {
	for partition, next := range batch.Reached {
		if next >= b.ends[partition] {
			delete(b.ends, partition)
		}
	}
}

// IsRead reports whether the consumer has given all of it.
func (b Backlog) IsRead() bool { return len(b.ends) == 0 }
