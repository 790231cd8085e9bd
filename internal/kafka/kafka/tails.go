package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
)

// gapCheckInterval is the least time between two checks of one gap.
const gapCheckInterval = time.Second

// gap is what is known of offsets that a partition has, but for which its broker sends nothing.
type gap struct {
	// checkedAt is zero until a check has failed to show that the offsets are gone.
	checkedAt time.Time
	// waited is how long the read has stood at the gap since then.
	waited time.Duration
}

// skipCompactedTails adds to reached the end of each partition whose last offsets the broker shows to be gone, with
// not even an empty batch left of them.
//
// It stops at the first partition that the broker has served. The broker owes a batch only to the first partition of
// the request that has one, so for those after it the reply may just have been full.
func (f *fetcher) skipCompactedTails(ctx context.Context, reached Offsets, served map[Partition]bool) error {
	for _, p := range f.positions {
		if served[p.Partition] {
			break
		}
		if !p.isBehind() || time.Since(p.gap.checkedAt) < gapCheckInterval {
			continue
		}
		tail := emptyRange{fetcher: f, position: p, start: p.next.Load(), end: p.latest.Load()}
		doubt := tail.confirmGone(ctx)
		if doubt == nil {
			reached[p.Partition] = tail.end
		} else if err := f.waitAtGap(p, doubt); err != nil {
			return err
		}
	}
	return nil
}

// waitAtGap notes a check that has left a doubt. It tells the user at the second, and returns the error that ends the
// read after the cluster's OutageTimeout.
func (f *fetcher) waitAtGap(p *position, doubt error) error {
	last := p.gap
	p.gap.checkedAt = time.Now()
	if last.checkedAt.IsZero() {
		return nil
	}
	// Any longer time between two checks went on waiting for the reader.
	p.gap.waited += min(time.Since(last.checkedAt), 2*longPoll)
	place := fmt.Sprintf("offset %d of %s, where the broker sends nothing", p.next.Load(), p.Partition)
	if last.waited == 0 {
		f.consumer.log(fmt.Sprintf("Waiting at %s: %v", place, doubt))
	}
	if timeout := f.consumer.cluster.OutageTimeout; p.gap.waited > timeout {
		return engine.Errorf(engine.Unavailable, "Gave up at %s, after %s, which is the cluster's outage_timeout: %v",
			place, timeout, doubt)
	}
	return nil
}
