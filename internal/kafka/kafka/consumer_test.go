package kafka

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestStreamsThatGoQuietAtDifferentTimesWakeTogether(t *testing.T) {
	beat := time.Now().Truncate(idlePeriod)
	for _, late := range []time.Duration{time.Millisecond, idlePeriod / 2, idlePeriod - time.Millisecond} {
		quiet := beat.Add(late)
		testkit.Equal(t, quiet.Add(untilMultiple(quiet, idlePeriod)).Sub(beat), idlePeriod)
	}
}

func TestAReadBeyondTheEndOfALogNamesTheTruncation(t *testing.T) {
	fake := kafkatest.StartFake(t)
	fake.CreateTopic(t, "t", 1)
	fake.Produce(t, "t", "a")
	extent, err := clusterAt(fake).Locate(t.Context(), Range{Selection: wholeTopic.Selection})
	testkit.Must(t, err)
	// The fake cannot lose the end of a log, so the position is moved past it.
	extent.positions[0].next.Store(3)
	consumer := extent.Consume(t.Context(), func(string) {}, new(atomic.Int64))
	defer consumer.Close()
	_, err = drain(t, consumer)
	testkit.Fails(t, err, "ends at offset 1, but was read up to 3", "truncated")
}
