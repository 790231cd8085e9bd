package kafka

import (
	"context"
	"fmt"

	"github.com/tailgate-sql/tailgate/engine"
)

// Extent is a Range whose offsets are fixed. Any number of consumers can read it.
type Extent struct {
	cluster   Cluster
	wanted    Range
	positions []*position
	// vanished has the places of Range.Resume in a pattern's topics that have been deleted.
	vanished []place
}

// Locate fixes the offsets at which a range starts and ends.
// So an endless read gets every record that is produced after Locate returns.
func (c Cluster) Locate(ctx context.Context, wanted Range) (*Extent, error) {
	e := &Extent{cluster: c.forOneRead(), wanted: wanted}
	err := e.cluster.withRetries(ctx, func(client *client) error {
		l, err := client.layout(ctx, wanted.Selection, existingTopics)
		if topic, isUnknown := unknownTopic(err); isUnknown {
			return c.MissingTopic(topic)
		}
		if err != nil {
			return err
		}
		if err := checkPartitions(wanted, l); err != nil {
			return err
		}
		if e.vanished, err = checkResumedTopics(wanted, l); err != nil {
			return err
		}
		e.positions, err = client.locate(ctx, l, wanted)
		return err
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// checkPartitions refuses offsets for a partition that does not exist. A range with offsets has one topic.
func checkPartitions(wanted Range, l layout) error {
	for _, point := range []Point{wanted.Start, wanted.End} {
		for index := range point.Offsets {
			topic := wanted.Topics[0]
			if _, exists := l[Partition{topic, index}]; !exists {
				return engine.Errorf(engine.Invalid, "Topic %q has no partition %d; it has %d, counted from 0",
					topic, index, len(l))
			}
		}
	}
	return nil
}

// LogOpenTransactions logs a line if open transactions make the extent end before records that are acknowledged.
func (e *Extent) LogOpenTransactions(log func(line string)) {
	var example *position
	var total int64
	for _, p := range e.positions {
		total += p.withheld
		if example == nil && p.withheld > 0 {
			example = p
		}
	}
	if example == nil {
		return
	}
	log(fmt.Sprintf("A transaction is open at offset %d of %s, so the read ends there. "+
		"Open transactions keep %d offsets out of it, with other producers' records among them.",
		example.end, example.Partition, total))
}
