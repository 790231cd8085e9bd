package views

import (
	"errors"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
)

func TestOnlyAnOutageIsRetriedForEver(t *testing.T) {
	const forEver = 1000
	for err, want := range map[error]int{
		engine.Errorf(engine.Unavailable, "Cannot reach the cluster"):         forEver,
		engine.Errorf(engine.NotFound, "Topic does not exist"):                doubtfulTries,
		engine.Errorf(engine.Exhausted, "Out of Memory Error: failed to pin"): doubtfulTries,
		engine.Errorf(engine.Exhausted, "The state is over its budget"):       0,
		engine.Errorf(engine.Data, "Malformed message"):                       0,
		engine.Errorf(engine.Denied, "ada may not read the topic"):            0,
		errors.New("panic"): 0,
	} {
		var r retries
		tries := 0
		for ; tries < forEver; tries++ {
			pause, mayRetry := r.after(err)
			if !mayRetry {
				break
			}
			if pause < firstPause || pause > longestPause {
				t.Fatalf("%v: a pause of %s", err, pause)
			}
		}
		if tries != want {
			t.Errorf("%v: retried %d times, want %d", err, tries, want)
		}
	}
}
