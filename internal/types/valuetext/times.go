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

// infinity names the values that DuckDB and PostgreSQL use for the ends of time.
func infinity(value, largest int64) string {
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

func (c *calendar) appendDay(dst []byte, day int64) []byte {
	if day != c.day || c.text == nil {
		midnight := time.Unix(day*secondsPerDay, 0).UTC()
		if year, month, dayOfMonth := midnight.Date(); year < 0 || year > 9999 {
			c.text = midnight.AppendFormat(c.text[:0], time.DateOnly)
		} else {
			y, m, d := uint(year), uint(month), uint(dayOfMonth)
			c.text = append(c.text[:0], digit(y/1000), digit(y/100), digit(y/10), digit(y), '-', digit(m/10), digit(m), '-', digit(d/10), digit(d))
		}
		c.day = day
	}
	return append(dst, c.text...)
}

func digit(n uint) byte { return byte('0' + n%10) }

func dateFormatter(days []arrow.Date32) Formatter {
	var dates calendar
	return func(dst []byte, i int) []byte {
		if name := infinity(int64(days[i]), math.MaxInt32); name != "" {
			return append(dst, name...)
		}
		return dates.appendDay(dst, int64(days[i]))
	}
}

// zoneClock keeps the offset that a zone has from one second up to another.
type zoneClock struct {
	zone                *time.Location
	from, until, offset int64
}

func (c *zoneClock) local(second int64) int64 {
	if second < c.from || second >= c.until {
		moment := time.Unix(second, 0).In(c.zone)
		_, offset := moment.Zone()
		start, end := moment.ZoneBounds()
		c.from, c.until, c.offset = math.MinInt64, math.MaxInt64, int64(offset)
		if !start.IsZero() {
			// In the year of a zone's last change of rules, start can lie before that change.
			c.from = second
		}
		if !end.IsZero() {
			c.until = end.Unix()
		}
	}
	return second + c.offset
}

func floorDivide(n, by int64) (quotient, rest int64) {
	if quotient, rest = n/by, n%by; rest < 0 {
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
	ticks, tick := values.Values(), dataType.Unit.Multiplier()
	ticksPerSecond, clock, dates := int64(time.Second/tick), zoneClock{zone: zone}, calendar{}
	return func(dst []byte, i int) []byte {
		if name := infinity(int64(ticks[i]), math.MaxInt64); name != "" {
			return append(dst, name...)
		}
		second, fraction := floorDivide(int64(ticks[i]), ticksPerSecond)
		day, second := floorDivide(clock.local(second), secondsPerDay)
		return appendFraction(appendSeconds(append(dates.appendDay(dst, day), ' '), uint(second)), uint(fraction)*uint(tick))
	}, nil
}

func clockFormatter[T arrow.Time32 | arrow.Time64](unit arrow.TimeUnit, values []T) Formatter {
	return func(dst []byte, i int) []byte { return appendClock(dst, time.Duration(values[i])*unit.Multiplier()) }
}

func appendClock(dst []byte, d time.Duration) []byte {
	if d < 0 {
		dst, d = append(dst, '-'), d.Abs()
	}
	if hundreds := int64(d / (100 * time.Hour)); hundreds > 0 {
		dst = strconv.AppendInt(dst, hundreds, 10)
	}
	return appendFraction(appendSeconds(dst, uint(d%(100*time.Hour)/time.Second)), uint(d%time.Second))
}

// appendSeconds takes less than 100 hours.
func appendSeconds(dst []byte, seconds uint) []byte {
	h, m, s := seconds/3600, seconds/60%60, seconds%60
	return append(dst, digit(h/10), digit(h), ':', digit(m/10), digit(m), ':', digit(s/10), digit(s))
}

// appendFraction leaves out trailing zeros.
func appendFraction(dst []byte, nanos uint) []byte {
	if nanos > 0 {
		dst = append(dst, '.')
	}
	for ; nanos > 0; nanos = nanos % 1e8 * 10 {
		dst = append(dst, byte('0'+nanos/1e8))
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
		return dst[:len(dst)-1]
	}
	return appendClock(dst, time.Duration(interval.Nanoseconds))
}
