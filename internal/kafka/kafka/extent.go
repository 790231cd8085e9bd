package kafka

import (
	"context"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/tailgate-sql/tailgate/engine"
)

// Extent is a range whose offsets are fixed. Any number of consumers can read it.
type Extent struct {
	cluster   Cluster
	wanted    Range
	positions []*position
}

// Locate fixes the offsets to start and to end at, so an endless read gets every record that is produced after it returns.
func (c Cluster) Locate(ctx context.Context, wanted Range) (*Extent, error) {
	e := &Extent{cluster: c.forOneRead(), wanted: wanted}
	return e, e.cluster.patiently(ctx, func(client *client) error {
		l, err := client.leaders(ctx, wanted.Selection, false)
		if unknown, ok := errors.AsType[topicError](err); ok && unknown.code == kafkago.UnknownTopicOrPartition {
			return c.MissingTopic(unknown.topic)
		} else if err != nil {
			return err
		}
		for _, offsets := range []map[int32]int64{wanted.Start.Offsets, wanted.End.Offsets} {
			for index := range offsets {
				if _, exists := l[Partition{wanted.Topics[0], index}]; !exists {
					return engine.Errorf(engine.Invalid, "Topic %q has no partition %d; it has %d, counted from 0", wanted.Topics[0], index, len(l))
				}
			}
		}
		e.positions, err = client.locate(ctx, l, wanted)
		return err
	})
}

// LogOpenTransactions says so if they make the extent end before records that have been acknowledged.
func (e *Extent) LogOpenTransactions(log func(line string)) {
	var example *position
	var total int64
	for _, p := range e.positions {
		if total += p.withheld; example == nil && p.withheld > 0 {
			example = p
		}
	}
	if example != nil {
		log(fmt.Sprintf("A transaction is open at offset %d of %s, so the read ends there. Open transactions keep %d offsets out of it, with other producers' records among them.",
			example.end, example.Partition, total))
	}
}
