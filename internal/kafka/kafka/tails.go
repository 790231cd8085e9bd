package kafka

import (
	"context"
	"fmt"
	"time"
)

const (
	// emptyProof is how many empty replies show that a partition has nothing where it is read.
	emptyProof     = 2
	policyInterval = time.Second
)

// gap is what is known of offsets that a partition has, but for which its broker sends nothing.
type gap struct {
	emptyReplies int
	// end is the latest offset at the first of those replies.
	end int64
	// askedAt is when the topic's cleanup policy was last asked for.
	askedAt time.Time
	logged  bool
}

// skipCompactedTails moves past offsets of which compaction has left not even an empty batch.
// The broker owes a batch only to the first partition of the request that has one. For those after it the reply may just have been full.
func (f *fetcher) skipCompactedTails(ctx context.Context, reached Offsets, served map[Partition]bool) {
	for _, p := range f.own {
		if _, moved := reached[p.Partition]; !moved && f.isInCompactedGap(ctx, p) {
			reached[p.Partition] = p.gap.end
		}
		if served[p.Partition] {
			return
		}
	}
}

// isInCompactedGap follows an empty reply. A topic on tiered storage also gives those while it loads, but cannot be a compacted one.
func (f *fetcher) isInCompactedGap(ctx context.Context, p *position) bool {
	g := &p.gap
	if !p.isBehind() {
		*g = gap{}
		return false
	}
	if g.emptyReplies++; g.emptyReplies == 1 {
		g.end = p.latest.Load()
	}
	if g.emptyReplies < emptyProof || time.Since(g.askedAt) < policyInterval {
		return false
	}
	compacted, err := f.client.isCompacted(ctx, p.Topic)
	if g.askedAt = time.Now(); err != nil && !g.logged && ctx.Err() == nil {
		g.logged = true
		f.log(fmt.Sprintf("Waiting at offset %d of %s, where the broker sends nothing. It is passed once the broker says that the topic is compacted: %v",
			p.next.Load(), p.Partition, err))
	}
	return compacted
}
