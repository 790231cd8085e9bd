package session

import (
	"fmt"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestStreamsBeyondTheBoundShareOneTotal(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		read := func(stream string, rows int64) {
			o := new(Operation)
			f.manager.meters.open(o, "local", stream).Rows.Add(rows)
			f.manager.meters.close(o)
		}
		read("misspelt", 0)
		for i := range maxMeteredStreams + 5 {
			read(fmt.Sprint("topic", i), 1)
		}
		read("topic0", 1)
		rows := map[string]int64{}
		for _, stats := range f.manager.Streams() {
			rows[stats.Stream] = stats.Rows
		}
		testkit.Equal(t, len(rows), maxMeteredStreams+1)
		testkit.Equal(t, []int64{rows["topic0"], rows[otherStreams]}, []int64{2, 5})
	})
}
