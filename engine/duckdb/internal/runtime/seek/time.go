package seek

import "time"

const (
	zonedType     = "TIMESTAMP WITH TIME ZONE"
	day           = 24 * time.Hour
	secondsPerDay = 86400
)

// ticksPerDay has the types in which a time is understood. DuckDB stores each as a count of its ticks since 1970.
var ticksPerDay = map[string]int64{
	"DATE":         1,
	"TIMESTAMP_S":  secondsPerDay,
	"TIMESTAMP_MS": secondsPerDay * 1e3,
	"TIMESTAMP":    secondsPerDay * 1e6,
	zonedType:      secondsPerDay * 1e6,
	"TIMESTAMP_NS": secondsPerDay * 1e9,
}

func isTimeType(name string) bool { return ticksPerDay[name] > 0 }

// earliestMillis returns a time, in Kafka's milliseconds, before which no record's timestamp column can have reached
// a constant once it is cast to that constant's type. zone is the session's.
func earliestMillis(ticks int64, constantType, columnType string, zone *time.Location) int64 {
	perDay := ticksPerDay[constantType]
	midnight := time.Unix(ticks/perDay*secondsPerDay, 0)
	tick := day / time.Duration(perDay)
	moment := midnight.Add(time.Duration(ticks%perDay) * tick)

	// A column without a zone shows a record's time in UTC. A cast between such a type and a zoned one shifts it
	// by the session's offset, whichever that is around the date.
	earliest := moment
	switch {
	case columnType == zonedType && constantType != zonedType:
		_, greatest := offsetsAround(moment, zone)
		earliest = moment.Add(-greatest)
	case columnType != zonedType && constantType == zonedType:
		least, _ := offsetsAround(moment, zone)
		earliest = moment.Add(least)
	}
	if constantType == "TIMESTAMP_S" {
		// The cast to whole seconds may round up.
		earliest = earliest.Add(-time.Second)
	}
	return earliest.UnixMilli()
}

// offsetsAround returns the zone's offsets from UTC a day before and a day after a moment, the smaller first.
func offsetsAround(moment time.Time, zone *time.Location) (least, greatest time.Duration) {
	_, before := moment.Add(-day).In(zone).Zone()
	_, after := moment.Add(day).In(zone).Zone()
	return time.Duration(min(before, after)) * time.Second, time.Duration(max(before, after)) * time.Second
}
