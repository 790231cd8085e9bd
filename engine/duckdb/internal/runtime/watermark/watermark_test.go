package watermark

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// query has windows of a minute over one topic, whose watermark is its event time.
// Its sleeps pass on the fake clock of a synctest bubble, which starts in the year 2000.
type query struct {
	t *testing.T
	Windows
	input *Input
	// columnZone is empty for TIMESTAMP.
	columnZone string
	lines      []string
}

func withQuery(t *testing.T, test func(q *query)) {
	synctest.Test(t, func(t *testing.T) {
		q := &query{t: t, input: &Input{Name: "orders", IdleTimeout: time.Minute}}
		q.Window = hivesql.Window{Size: time.Minute, Slide: time.Minute}
		q.Zone = time.UTC
		q.Log = func(line string) { q.lines = append(q.lines, line) }
		q.Add(q.input)
		test(q)
	})
}

// read observes records of one partition, and returns how many were late. An empty time is NULL.
func (q *query) read(partition int32, times ...string) int64 {
	kind := &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: q.columnZone}
	values := array.NewTimestampBuilder(memory.DefaultAllocator, kind)
	var origins []*kafka.Record
	for i, text := range times {
		origins = append(origins, &kafka.Record{Partition: kafka.Partition{Topic: "t", Index: partition}, Offset: int64(i)})
		if text == "" {
			values.AppendNull()
			continue
		}
		parsed, err := time.Parse(time.DateTime, text)
		testkit.Must(q.t, err)
		values.Append(arrow.Timestamp(parsed.UnixMicro()))
	}
	column := values.NewTimestampArray()
	return q.input.Observe(origins, column, column)
}

// expectClosed advances, given for each partition whether it has unread records.
func (q *query) expectClosed(want string, hasUnread ...bool) {
	q.t.Helper()
	backlog := Backlog{}
	for i, has := range hasUnread {
		backlog[kafka.Partition{Topic: "t", Index: int32(i)}] = has
	}
	q.Advance([]Backlog{backlog})
	got := ""
	if q.ClosedUntil != nil {
		got = Spell(*q.ClosedUntil)
	}
	testkit.Equal(q.t, got, want)
}

func TestTheSlowestPartitionClosesWindows(t *testing.T) {
	withQuery(t, func(q *query) {
		q.read(0, "1969-12-31 23:59:30", "", "1969-12-31 23:50:00")
		q.expectClosed("", false, false)
		q.read(1, "1969-12-31 23:55:59")
		q.expectClosed("1969-12-31 23:55:00", false, false)
		q.read(1, "1970-01-01 00:10:00")
		q.expectClosed("1969-12-31 23:59:00", false, false)
		// A new partition holds the watermark, but does not take it back.
		q.read(2, "1969-01-01 00:00:00")
		q.read(0, "1970-01-01 00:20:00")
		q.expectClosed("1969-12-31 23:59:00", false, false, false)
	})
}

func TestOnlyAPartitionWithoutUnreadRecordsGoesIdle(t *testing.T) {
	withQuery(t, func(q *query) {
		q.expectClosed("", true, true, false)
		time.Sleep(time.Hour)
		q.read(0, "1999-01-01 00:30:00")
		q.expectClosed("", false, true, false)
		testkit.Equal(t, q.read(1, "1999-01-01 00:10:00"), 0)
		q.expectClosed("1999-01-01 00:10:00", false, false, false)

		time.Sleep(time.Minute - time.Millisecond)
		q.read(0, "1999-01-01 00:40:00")
		q.expectClosed("1999-01-01 00:10:00", false, false, false)
		time.Sleep(time.Millisecond)
		q.expectClosed("1999-01-01 00:40:00", false, false, false)

		// One that wakes up counts again, until all are idle.
		q.read(1, "1999-01-01 00:45:00")
		q.read(0, "1999-01-01 00:50:00")
		q.expectClosed("1999-01-01 00:45:00", false, false, false)
		time.Sleep(time.Minute)
		q.expectClosed("1999-01-01 00:50:00", false, false, false)
	})
}

func TestATimeoutOfZeroNeverPasses(t *testing.T) {
	withQuery(t, func(q *query) {
		q.input.IdleTimeout = 0
		q.read(0, "1999-01-01 00:30:00")
		q.expectClosed("", false, false)
		time.Sleep(1000 * time.Hour)
		q.expectClosed("", false, false)
	})
}

func TestLateRecordsAreCountedAndLoggedNowAndThen(t *testing.T) {
	withQuery(t, func(q *query) {
		q.Window = hivesql.Window{Size: 5 * time.Minute, Slide: 2 * time.Minute, Offset: 10 * time.Second}
		q.read(0, "1999-01-01 00:10:00")
		q.expectClosed("1999-01-01 00:09:10", false)
		testkit.Equal(t, q.read(0, "1999-01-01 00:09:10", "", "1999-01-01 00:09:09"), 1)
		testkit.Equal(t, q.lines, []string{`Late records of orders were left out of closed windows (1 so far). ` +
			`The last at topic "t", partition 0, offset 2 has the time 1999-01-01 00:09:09. ` +
			`Windows were closed up to 1999-01-01 00:09:10, since the record at topic "t", partition 0, offset 0 ` +
			`took the watermark to 1999-01-01 00:10:00.`})
		for range 10 {
			testkit.Equal(t, q.read(0, "1998-01-01 00:00:00", "1998-01-01 00:00:00"), 2)
			q.Report(false)
		}
		testkit.Equal(t, len(q.lines), firstReports)
		time.Sleep(reportInterval)
		q.Report(false)
		q.read(0, "1998-01-01 00:00:00")
		q.Report(true)
		q.Report(true)
		testkit.Equal(t, len(q.lines), firstReports+2)
		testkit.Contains(t, q.lines[firstReports], "(21 so far)")
		testkit.Contains(t, q.lines[firstReports+1], "(22 so far)")
	})
}

func TestARecordFromTheFutureClosesNothing(t *testing.T) {
	withQuery(t, func(q *query) {
		q.read(0, "2099-01-01 00:00:00")
		q.expectClosed("", false)
		q.read(0, "1999-12-31 23:00:00", "2099-01-01 00:00:00", "2099-01-01 00:00:01")
		q.expectClosed("1999-12-31 23:00:00", false)
		q.read(1, "2099-01-01 00:00:00", "2099-01-01 00:00:01")
		time.Sleep(time.Hour)
		q.expectClosed("1999-12-31 23:00:00", false, false)
		testkit.Equal(t, len(q.lines), 1)
		testkit.Contains(t, strings.Join(q.lines, ""), "offset 0 would take the watermark to 2099-01-01 00:00:00")
	})
	withQuery(t, func(q *query) {
		q.read(0, "2099-01-01 00:00:00", "2099-01-01 00:01:00", "2099-01-01 00:02:00")
		q.expectClosed("2099-01-01 00:02:00", false)
	})
}

func TestTheHourThatRepeatsStaysOpenForItsSecondPass(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	testkit.Must(t, err)
	withQuery(t, func(q *query) {
		q.Zone, q.columnZone = berlin, "UTC"
		// At 01:00 UTC, the clocks went from 03:00 back to 02:00.
		q.read(0, "1999-10-30 23:30:00")
		q.expectClosed("1999-10-31 01:30:00", false)
		q.read(0, "1999-10-31 00:59:00")
		q.expectClosed("1999-10-31 02:00:00", false)
		testkit.Equal(t, q.read(0, "1999-10-31 01:00:00", "1999-10-31 01:10:00"), 0)
		q.expectClosed("1999-10-31 02:10:00", false)
	})
}

func TestProcessingTimeFollowsTheClock(t *testing.T) {
	withQuery(t, func(q *query) {
		q.UsesClock, q.Zone = true, time.FixedZone("", 3600)
		time.Sleep(time.Minute)
		q.expectClosed("2000-01-01 01:00:00")
		time.Sleep(clockMargin)
		q.expectClosed("2000-01-01 01:01:00")
		testkit.Equal(t, len(q.lines), 0)

		q.ClosedUntil = new(q.ClosedUntil.Add(time.Hour))
		q.expectClosed("2000-01-01 02:01:00")
		q.expectClosed("2000-01-01 02:01:00")
		testkit.Equal(t, len(q.lines), 1)
		testkit.Contains(t, q.lines[0], "clock has gone back")
	})
}
