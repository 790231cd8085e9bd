package kafka

import (
	"context"
	"slices"
	"sync"
)

// roster is a consumer's partitions at one moment.
type roster struct {
	Progress
	// positions has the consumer's own for each place. Only their end and latest say anything of later moments.
	positions []*position
}

// roster lists the partitions. No fetcher may be running.
func (c *Consumer) roster() *roster {
	all := map[Partition]*position{}
	for partition, v := range c.vanished {
		// A topic that has been made again takes the place of the old one.
		if c.positions[Partition{partition.Topic, 0}] == nil {
			all[partition] = v.position
		}
	}
	for partition, p := range c.positions {
		all[partition] = p
	}
	r := &roster{}
	for _, partition := range sortedPartitions(all) {
		p := all[partition]
		r.positions = append(r.positions, p)
		r.places = append(r.places, place{
			Partition: partition, topicID: p.topicID, next: p.next.Load(),
			isGone: c.positions[partition] == nil, isDone: p.done(),
		})
	}
	return r
}

// announce hands a tracked reader the roster, if partitions have come or gone since the last one.
func (c *Consumer) announce(ctx context.Context) error {
	if !c.wanted.IsTracked {
		return nil
	}
	current := c.roster()
	isSame := func(a, b place) bool {
		return a.Partition == b.Partition && a.topicID == b.topicID && a.isGone == b.isGone
	}
	if slices.EqualFunc(current.places, c.announced.places, isSame) {
		return nil
	}
	select {
	case c.batches <- Batch{roster: current}:
		c.announced = current
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Cursor follows a reader through the batches of a consumer whose range IsTracked, record by record.
// One goroutine at a time may call End, and another the rest.
type Cursor struct {
	ends *Ends

	mu      sync.Mutex
	current roster
}

// Cursor returns one that stands at the consumer's start. It touches no broker yet.
func (c *Consumer) Cursor() *Cursor {
	return &Cursor{ends: c.WatchEnds(), current: c.first.clone()}
}

func (r *roster) clone() roster {
	return roster{Progress: Progress{slices.Clone(r.places)}, positions: r.positions}
}

// Pass moves past some of a batch's records, which must be its first ones.
func (c *Cursor) Pass(records []Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range records {
		isLastOfPartition := i+1 == len(records) || records[i+1].Partition != records[i].Partition
		if isLastOfPartition {
			c.moveTo(records[i].Partition, records[i].Offset+1)
		}
	}
}

// Finish moves past a whole batch, with the offsets in it that hold no record.
func (c *Cursor) Finish(batch Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if batch.roster != nil {
		c.current.adopt(batch.roster)
	}
	for partition, next := range batch.Reached {
		c.moveTo(partition, next)
	}
}

// adopt takes over the partitions of a later roster. Those that it has already stay where they are.
func (r *roster) adopt(later *roster) {
	adopted := later.clone()
	for i, at := range adopted.places {
		if j, found := r.indexOf(at.Partition); found && r.positions[j] == adopted.positions[i] {
			adopted.places[i].next = r.places[j].next
		}
	}
	*r = adopted
}

// moveTo stops at the end of the read, which may lie inside the batch that the consumer has gone past.
func (c *Cursor) moveTo(partition Partition, next int64) {
	if i, found := c.current.indexOf(partition); found {
		end := c.current.positions[i].end
		c.current.places[i].next = min(next, end)
		c.current.places[i].isDone = next >= end
	}
}

func (c *Cursor) snapshot() roster {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current.clone()
}

// Progress returns where the cursor stands.
func (c *Cursor) Progress() Progress { return c.snapshot().Progress }

// KnownEnd returns where the cursor can get to, going by what the brokers have said last.
func (c *Cursor) KnownEnd() Progress {
	end := c.snapshot()
	for i, p := range end.positions {
		end.extend(i, p.latest.Load())
	}
	return end.Progress
}

// End asks the brokers where the cursor can get to with no further record. It waits out an outage as the consumer
// does. It leaves out the partitions that the cursor has not come to know yet.
func (c *Cursor) End(ctx context.Context) (Progress, error) {
	end := c.snapshot()
	var growing []Partition
	for i, p := range end.positions {
		if p.latest.Load() >= p.end {
			end.extend(i, p.end)
		} else if !end.places[i].isGone {
			growing = append(growing, p.Partition)
		}
	}
	committed, err := c.ends.committed(ctx, growing)
	if err != nil {
		return Progress{}, err
	}
	for partition, latest := range committed {
		i, _ := end.indexOf(partition)
		end.extend(i, latest)
	}
	return end.Progress, nil
}

// extend moves a place on to where its partition ends, or to the end of the read if that comes first.
func (r *roster) extend(i int, latest int64) {
	if at := &r.places[i]; !at.isGone {
		at.next = max(at.next, min(latest, r.positions[i].end))
	}
}

// Close closes the sockets. No call of End may be running.
func (c *Cursor) Close() { c.ends.Close() }
