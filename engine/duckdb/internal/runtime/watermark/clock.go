package watermark

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Windows are bounded by what a clock shows. In this package such a reading is a time.Time in UTC.

// longestSetBack is more than any zone sets its clocks back by.
const longestSetBack = 3 * time.Hour

// clockAt returns what a zone's clocks show at an instant.
func clockAt(instant time.Time, zone *time.Location) time.Time {
	_, offset := instant.In(zone).Zone()
	return instant.Add(time.Duration(offset) * time.Second).UTC()
}

// earliestClockFrom returns a reading below which a zone's clocks never go after an instant.
// So the windows of the hour that repeats when summer time ends stay open for its second pass.
func earliestClockFrom(instant time.Time, zone *time.Location) time.Time {
	shown := clockAt(instant, zone)
	_, change := instant.In(zone).ZoneBounds()
	if change.IsZero() || change.Sub(instant) > longestSetBack {
		return shown
	}
	if afterChange := clockAt(change, zone); afterChange.Before(shown) {
		return afterChange
	}
	return shown
}

// timeColumn is a column of TIMESTAMP or of TIMESTAMP_LTZ.
type timeColumn struct {
	*array.Timestamp
	unit arrow.TimeUnit
	// zone is the session's if the values are instants. For those that are readings already, it is UTC.
	zone *time.Location
}

func newTimeColumn(values *array.Timestamp, sessionZone *time.Location) timeColumn {
	kind := values.DataType().(*arrow.TimestampType)
	if kind.TimeZone == "" {
		sessionZone = time.UTC
	}
	return timeColumn{Timestamp: values, unit: kind.Unit, zone: sessionZone}
}

func (c timeColumn) at(row int) time.Time { return c.Value(row).ToTime(c.unit) }

// isInCalendar reports whether a time is far from infinity, and so can be stored and spelled.
func isInCalendar(t time.Time) bool { return t.After(firstTime) && t.Before(lastTime) }

var (
	firstTime = time.Date(1000, time.January, 1, 0, 0, 0, 0, time.UTC)
	lastTime  = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// Spell returns a reading as SQL and the log show it.
func Spell(reading time.Time) string { return reading.Format("2006-01-02 15:04:05.999") }
