package kafka

import (
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestStreamsThatGoQuietAtDifferentTimesWakeTogether(t *testing.T) {
	beat := time.Now().Truncate(quietBeat)
	for _, late := range []time.Duration{time.Millisecond, quietBeat / 2, quietBeat - time.Millisecond} {
		quiet := beat.Add(late)
		testkit.Equal(t, quiet.Add(untilBeat(quiet, quietBeat)).Sub(beat), quietBeat)
	}
}
