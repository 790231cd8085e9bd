package kafka

import (
	"fmt"
	"time"
)

// vanishedPosition is the position in a topic that seems to have been deleted. It is kept for the cluster's
// OutageTimeout, since a broker that has just started may only not know the topic yet.
type vanishedPosition struct {
	*position
	since time.Time
}

// followPattern drops the deleted topics from an endless read of a pattern. One that is made again counts as new.
// A bounded read keeps them and fails, since it would give a part of its rows for the whole.
func (c *Consumer) followPattern(l layout) {
	if c.wanted.Pattern == nil || c.wanted.Bounded() {
		return
	}
	c.restoreVanished(l)
	c.dropDeleted(l)
	c.updateLag()
}

// restoreVanished reads on in the topics that are back, and forgets those that have stayed away.
func (c *Consumer) restoreVanished(l layout) {
	for partition, v := range c.vanished {
		if v.isGoneFrom(l) {
			// A tracked read must not take the topic for new, however late it is back.
			isKept := c.wanted.IsTracked && v.topicID.isKnown() && !l.isReplaced(v.Topic, v.topicID)
			if !isKept && time.Since(v.since) > c.cluster.OutageTimeout {
				delete(c.vanished, partition)
			}
			continue
		}
		delete(c.vanished, partition)
		c.positions[partition] = v.position
		if v.Index == 0 { // Each topic gets one line.
			c.log(fmt.Sprintf("Topic %q is there after all, and is read on from where it was.", v.Topic))
		}
	}
}

// dropDeleted sets aside the positions in the topics that are gone.
func (c *Consumer) dropDeleted(l layout) {
	for partition, p := range c.positions {
		if !p.isGoneFrom(l) {
			continue
		}
		delete(c.positions, partition)
		c.vanished[partition] = vanishedPosition{position: p, since: time.Now()}
		if p.Index == 0 { // Each topic gets one line.
			c.logDeleted(p.Topic)
		}
	}
}

// resumeVanished sets aside the places that an earlier read has reached in topics that are gone.
func (c *Consumer) resumeVanished(places []place) {
	for _, at := range places {
		p := &position{Partition: at.Partition, topicID: at.topicID}
		p.next.Store(at.next)
		if box, isWanted := c.wanted.Wanted.In(at.Index); isWanted {
			p.end = endOf(box)
		}
		c.vanished[at.Partition] = vanishedPosition{position: p, since: time.Now()}
		if at.Index == 0 && !at.isGone { // The earlier read has told of those that it saw go.
			c.logDeleted(at.Topic)
		}
	}
}

func (c *Consumer) logDeleted(topic string) {
	c.log(fmt.Sprintf("Topic %q has been deleted, with any records that had not been read. "+
		"The pattern's other topics are read on.", topic))
}
