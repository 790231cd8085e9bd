package kafka

import (
	"context"
	"fmt"
	"time"
)

const (
	// minEmptyReplies is how many empty replies show that a partition has nothing where it is read.
	minEmptyReplies = 2
	// policyInterval is the least time between two requests for a topic's cleanup policy.
	policyInterval = time.Second
)

// gap is what is known of offsets that a partition has, but for which its broker sends nothing.
type gap struct {
	emptyReplies int
	// end is the latest offset at the first of those replies.
	end int64
	// askedAt is when the topic's cleanup policy was last asked for.
	askedAt time.Time
	// logged means that the user has been told that asking for it fails.
	logged bool
}

// skipCompactedTails adds to reached the ends of the gaps of which compaction has left not even an empty batch.
//
// It stops at the first partition that the broker has served. The broker owes a batch only to the first partition of
// the request that has one, so for those after it the reply may just have been full.
func (f *fetcher) skipCompactedTails(ctx context.Context, reached Offsets, served map[Partition]bool) {
	for _, p := range f.positions {
		if _, moved := reached[p.Partition]; !moved {
			p.countEmptyReply()
			if f.isInCompactedGap(ctx, p) {
				reached[p.Partition] = p.gap.end
			}
		}
		if served[p.Partition] {
			return
		}
	}
}

// countEmptyReply notes a reply that has not moved the position. That is a gap only if there are offsets to read.
func (p *position) countEmptyReply() {
	if !p.isBehind() {
		p.gap = gap{}
		return
	}
	if p.gap.emptyReplies == 0 {
		p.gap.end = p.latest.Load()
	}
	p.gap.emptyReplies++
}

// isInCompactedGap reports whether compaction explains a partition's empty replies, and asks the broker to find out.
// A topic on tiered storage also gives empty replies while it loads, but cannot be a compacted one.
func (f *fetcher) isInCompactedGap(ctx context.Context, p *position) bool {
	if p.gap.emptyReplies < minEmptyReplies || time.Since(p.gap.askedAt) < policyInterval {
		return false
	}
	compacted, err := f.client.isCompacted(ctx, p.Topic)
	p.gap.askedAt = time.Now()
	if err != nil && !p.gap.logged && ctx.Err() == nil {
		p.gap.logged = true
		f.consumer.log(fmt.Sprintf("Waiting at offset %d of %s, where the broker sends nothing. "+
			"It is passed once the broker says that the topic is compacted: %v", p.next.Load(), p.Partition, err))
	}
	return compacted
}
