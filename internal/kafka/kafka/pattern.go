package kafka

import (
	"fmt"
	"time"
)

// vanishedPosition is kept for a while, since a broker that has just started may only not know its topic yet.
type vanishedPosition struct {
	*position
	since time.Time
}

func (p *position) isGoneFrom(l leaders) bool {
	_, exists := l[Partition{p.Topic, 0}]
	return !exists || l.replaced(p.Topic, p.topicID)
}

// followPattern drops the topics of an endless read that have been deleted. One that is made again then counts as new.
// A bounded read keeps them and fails, since it would give a part of its rows for the whole.
func (c *Consumer) followPattern(l leaders) {
	if c.wanted.Pattern == nil || c.wanted.Bounded() {
		return
	}
	for partition, v := range c.vanished {
		if !v.isGoneFrom(l) {
			if c.positions[partition] = v.position; v.Index == 0 {
				c.log(fmt.Sprintf("Topic %q is there after all, and is read on from where it was.", v.Topic))
			}
		}
		if !v.isGoneFrom(l) || time.Since(v.since) > c.cluster.OutageTimeout {
			delete(c.vanished, partition)
		}
	}
	for partition, p := range c.positions {
		if !p.isGoneFrom(l) {
			continue
		}
		delete(c.positions, partition)
		if c.vanished[partition] = (vanishedPosition{p, time.Now()}); p.Index == 0 {
			c.log(fmt.Sprintf("Topic %q has been deleted, with any records that had not been read. The pattern's other topics are read on.", p.Topic))
		}
	}
	c.measureLag()
}
