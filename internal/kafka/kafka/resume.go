package kafka

import (
	"context"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/tailgate-sql/tailgate/engine"
)

// This file has what a read with Range.Resume checks, so that it neither misses a record nor gives one twice.

// resumedPlace returns where Range.Resume stands in a partition. A topic that has been made again has no place.
func (r Range) resumedPlace(l layout, partition Partition) (at place, isKnown bool) {
	if r.Resume == nil {
		return place{}, false
	}
	i, found := r.Resume.indexOf(partition)
	if !found || l.isReplaced(partition.Topic, r.Resume.places[i].topicID) {
		return place{}, false
	}
	return r.Resume.places[i], true
}

// checkResumedTopics refuses topics that are no longer those of Range.Resume.
// It returns the places in a pattern's deleted topics, without which the read goes on as a running one would.
func checkResumedTopics(wanted Range, l layout) (vanished []place, _ error) {
	if wanted.Resume == nil {
		return nil, nil
	}
	for _, at := range wanted.Resume.places {
		_, hasTopic := l[Partition{at.Topic, 0}]
		_, hasPartition := l[at.Partition]
		// Where topics have no ids, a partition that is missing is all that shows a new topic.
		isReplaced := l.isReplaced(at.Topic, at.topicID) || hasTopic && !hasPartition && !at.topicID.isKnown()
		switch {
		case isReplaced && at.isGone:
			// The read had seen the old topic go, so this one is new.
		case isReplaced:
			return nil, engine.Errorf(engine.Data, "Topic %q has been deleted and created again since it was last "+
				"read, so the offsets that were reached mean nothing in it", at.Topic)
		case hasPartition:
		case hasTopic:
			return nil, fmt.Errorf("%s: %w", at.Partition, kafkago.UnknownTopicOrPartition)
		case wanted.Rereads || wanted.Bounded():
			return nil, engine.Errorf(engine.Data, "Topic %q has been deleted since it was last read, "+
				"and its records are needed", at.Topic)
		default:
			vanished = append(vanished, at)
		}
	}
	return vanished, nil
}

// findResumedStarts sets starts to the offsets of Range.Resume, and for any other partition to its first record.
func (l *locator) findResumedStarts(ctx context.Context) error {
	l.starts = Offsets{}
	for _, partition := range sortedPartitions(l.layout) {
		at, isKnown := l.wanted.resumedPlace(l.all, partition)
		if at.next > l.acknowledged[partition] {
			return truncatedLog(partition, l.acknowledged[partition], at.next)
		}
		if err := l.checkRetention(ctx, partition, at.next, isKnown); err != nil {
			return err
		}
		l.starts[partition] = l.earliest[partition]
		if !l.wanted.Rereads {
			l.starts[partition] = max(l.earliest[partition], at.next)
		}
	}
	return nil
}

// checkRetention returns an error if records that the read wants, from the offset next on, have been deleted.
func (l *locator) checkRetention(ctx context.Context, partition Partition, next int64, isKnown bool) error {
	wanted, earliest := l.boxes[partition].Offset, l.earliest[partition]
	first := max(next, wanted.Min)
	end, hasEnd := l.ends[partition]
	if first >= earliest || first > wanted.Max || hasEnd && first >= end {
		return nil
	}
	// Only compaction removes records of such a topic. A login that may not ask cannot count on that.
	policy, err := l.client.topicSetting(ctx, partition.Topic, "cleanup.policy")
	if err != nil && !errors.Is(err, kafkago.TopicAuthorizationFailed) {
		return err
	}
	if policy == "compact" {
		return nil
	}
	consequence := "before they were read"
	switch {
	case l.wanted.Rereads:
		consequence = "and the rows that they made would vanish, since the topic is read again from its start"
	case !isKnown:
		consequence = "before the new partition was read"
	}
	return engine.Errorf(engine.Data, "Retention has deleted the offsets %d to %d of %s, %s",
		first, earliest-1, partition, consequence)
}
