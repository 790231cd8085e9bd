package kafka

import (
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestStreamsThatGoQuietAtDifferentTimesWakeTogether(t *testing.T) {
	beat := time.Now().Truncate(idlePeriod)
	for _, late := range []time.Duration{time.Millisecond, idlePeriod / 2, idlePeriod - time.Millisecond} {
		quiet := beat.Add(late)
		testkit.Equal(t, quiet.Add(untilMultiple(quiet, idlePeriod)).Sub(beat), idlePeriod)
	}
}
