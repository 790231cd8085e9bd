package valuetext

import (
	"fmt"
	"math"
	"strconv"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const secondsPerDay = 24 * 60 * 60

// infinityName returns the name of a value that DuckDB and PostgreSQL use for an end of time, and otherwise "".
func infinityName(value, largest int64) string {
	switch value {
	case largest:
		return "infinity"
	case -largest:
		return "-infinity"
	}
	return ""
}

// calendar spells days, and keeps the last one, since neighbouring rows mostly share it.
// The digits are written by hand: time.Format would take as long as making the row.
type calendar struct {
	day  int64
	text []byte
}

// appendDay appends the date of a day, which counts from 1970-01-01.
func (c *calendar) appendDay(dst []byte, day int64) []byte {
	if day != c.day || c.text == nil {
		c.day = day
		c.text = appendDate(c.text[:0], time.Unix(day*secondsPerDay, 0).UTC())
	}
	return append(dst, c.text...)
}

func appendDate(dst []byte, midnight time.Time) []byte {
	year, month, day := midnight.Date()
	if year < 0 || year > 9999 {
		return midnight.AppendFormat(dst, time.DateOnly)
	}
	y, m, d := uint(year), uint(month), uint(day)
	return append(dst,
		lastDigit(y/1000), lastDigit(y/100), lastDigit(y/10), lastDigit(y), '-',
		lastDigit(m/10), lastDigit(m), '-',
		lastDigit(d/10), lastDigit(d))
}

func lastDigit(n uint) byte { return byte('0' + n%10) }

func dateFormatter(days []arrow.Date32) Formatter {
	var dates calendar
	return func(dst []byte, i int) []byte {
		if name := infinityName(int64(days[i]), math.MaxInt32); name != "" {
			return append(dst, name...)
		}
		return dates.appendDay(dst, int64(days[i]))
	}
}

// zoneClock converts to a zone's local time. It keeps the last offset, since looking one up is slow.
type zoneClock struct {
	zone *time.Location
	// offset holds for the Unix times from from up to, and without, until. All are in seconds.
	offset      int64
	from, until int64
}

// local adds the zone's offset to a Unix time.
func (c *zoneClock) local(second int64) int64 {
	if second < c.from || second >= c.until {
		c.lookUpOffset(second)
	}
	return second + c.offset
}

func (c *zoneClock) lookUpOffset(second int64) {
	moment := time.Unix(second, 0).In(c.zone)
	_, offset := moment.Zone()
	c.offset = int64(offset)
	c.from, c.until = math.MinInt64, math.MaxInt64
	start, end := moment.ZoneBounds()
	if !start.IsZero() {
		// start itself cannot be trusted: in the year of a zone's last change of rules, it can lie before that change.
		c.from = second
	}
	if !end.IsZero() {
		c.until = end.Unix()
	}
}

// floorDivide divides and rounds down, so that the rest is never negative.
func floorDivide(n, by int64) (quotient, rest int64) {
	quotient, rest = n/by, n%by
	if rest < 0 {
		return quotient - 1, rest + by
	}
	return quotient, rest
}

// timestampFormatter shows a zoned timestamp in the zone of its type, and leaves a zoneless one as it is.
func timestampFormatter(values *array.Timestamp) (Formatter, error) {
	dataType := values.DataType().(*arrow.TimestampType)
	zone, err := dataType.GetZone()
	if err != nil {
		return nil, err
	}
	ticks := values.Values()
	tick := dataType.Unit.Multiplier()
	ticksPerSecond := int64(time.Second / tick)
	clock := zoneClock{zone: zone}
	var dates calendar
	return func(dst []byte, i int) []byte {
		if name := infinityName(int64(ticks[i]), math.MaxInt64); name != "" {
			return append(dst, name...)
		}
		second, fraction := floorDivide(int64(ticks[i]), ticksPerSecond)
		day, secondOfDay := floorDivide(clock.local(second), secondsPerDay)
		dst = dates.appendDay(dst, day)
		dst = append(dst, ' ')
		dst = appendSeconds(dst, uint(secondOfDay))
		return appendFraction(dst, uint(fraction)*uint(tick))
	}, nil
}

func clockFormatter[T arrow.Time32 | arrow.Time64](unit arrow.TimeUnit, values []T) Formatter {
	return func(dst []byte, i int) []byte { return appendClock(dst, time.Duration(values[i])*unit.Multiplier()) }
}

// appendClock appends a duration as HH:MM:SS and a fraction. It may be negative, and have any number of hours.
func appendClock(dst []byte, d time.Duration) []byte {
	if d < 0 {
		dst = append(dst, '-')
		d = d.Abs()
	}
	const hundredHours = 100 * time.Hour
	if hundreds := int64(d / hundredHours); hundreds > 0 {
		dst = strconv.AppendInt(dst, hundreds, 10)
	}
	dst = appendSeconds(dst, uint(d%hundredHours/time.Second))
	return appendFraction(dst, uint(d%time.Second))
}

// appendSeconds appends seconds as HH:MM:SS. They must be less than 100 hours.
func appendSeconds(dst []byte, seconds uint) []byte {
	h, m, s := seconds/3600, seconds/60%60, seconds%60
	return append(dst,
		lastDigit(h/10), lastDigit(h), ':',
		lastDigit(m/10), lastDigit(m), ':',
		lastDigit(s/10), lastDigit(s))
}

// appendFraction appends the fraction of a second without trailing zeros, and nothing if it is zero.
func appendFraction(dst []byte, nanos uint) []byte {
	if nanos > 0 {
		dst = append(dst, '.')
	}
	for nanos > 0 {
		dst = append(dst, byte('0'+nanos/1e8))
		nanos = nanos % 1e8 * 10
	}
	return dst
}

// appendInterval writes text such as "1 year 2 months 3 days 04:05:06.5".
func appendInterval(dst []byte, interval arrow.MonthDayNanoInterval) []byte {
	start := len(dst)
	units := [...]string{"year", "month", "day"}
	for i, count := range [...]int32{interval.Months / 12, interval.Months % 12, interval.Days} {
		switch count {
		case 0:
		case 1, -1:
			dst = fmt.Appendf(dst, "%d %s ", count, units[i])
		default:
			dst = fmt.Appendf(dst, "%d %ss ", count, units[i])
		}
	}
	if interval.Nanoseconds == 0 && len(dst) > start {
		return dst[:len(dst)-1] // No clock follows the last space.
	}
	return appendClock(dst, time.Duration(interval.Nanoseconds))
}
