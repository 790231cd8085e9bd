package format

import (
	"bytes"
	"cmp"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

const (
	secondsPerDay    = 24 * 60 * 60
	nanosecondDigits = 9
)

// unitOption gives the unit of timestamps that are numbers. Flink does not have it. Without it a number is never
// taken for a time, since its size does not tell its unit.
const unitOption = "timestamp-unit"

var (
	unitChoices = []string{"seconds", "milliseconds", "microseconds"}
	// unitDigits has the decimal places from each unit down to nanoseconds.
	unitDigits = map[string]int{"seconds": 9, "milliseconds": 6, "microseconds": 3}
)

// timeStyle says how a format writes timestamps, and whether it reads numbers as such.
type timeStyle struct {
	// iso writes ISO-8601 in place of SQL's form. Both forms are read either way.
	iso bool
	// epochDigits is the unitDigits of timestamps that are numbers, or zero if a number is no timestamp.
	epochDigits int
	// lacksUnitOption keeps errors from advising unitOption, for a format that does not have it.
	lacksUnitOption bool
}

func timeStyleOf(options map[string]string) timeStyle {
	return timeStyle{
		iso:         options["timestamp-format.standard"] == "iso-8601",
		epochDigits: unitDigits[options[unitOption]],
	}
}

// appendDate is appendScalar for a DATE.
func appendDate(c *Column, text []byte) (wanted string) {
	date, ok := parseDate(string(text))
	if !ok {
		return `a date such as "2024-02-29"`
	}
	c.Values.AppendInt(date.Unix() / secondsPerDay)
	return ""
}

// parseDate reads a date, whose month and day may have one digit. It also takes a timestamp at midnight in UTC,
// and the Z that Debezium puts after a date.
func parseDate(text string) (_ time.Time, ok bool) {
	if date, err := time.Parse("2006-1-2", strings.TrimSuffix(text, "Z")); err == nil {
		return date, true
	}
	instant, _, ok := parseTimestamp(text)
	_, offset := instant.Zone()
	return instant, ok && offset == 0 && instant.Unix()%secondsPerDay == 0 && instant.Nanosecond() == 0
}

// appendTimeOfDay is appendScalar for a TIME. It takes the Z that Debezium puts after one.
func appendTimeOfDay(c *Column, text []byte) (wanted string) {
	text = bytes.TrimSuffix(text, []byte("Z"))
	clock, err := time.Parse(time.DateTime, "1970-01-01 "+string(text))
	if err != nil {
		clock, err = time.Parse("2006-01-02 15:04", "1970-01-01 "+string(text))
	}
	if err != nil {
		return `a time such as "13:45:00"`
	}
	c.Values.AppendInt(clock.UnixMicro())
	return ""
}

// appendTimestamp is appendScalar for each kind of TIMESTAMP.
func (style timeStyle) appendTimestamp(c *Column, text []byte) (wanted string) {
	instant, isUsual := usualTimestamp(text)
	if !isUsual {
		instant, wanted = style.parseInstant(string(text))
		if wanted != "" {
			return wanted
		}
	}
	if c.Type.Kind != sqltype.TimestampNanos {
		c.Values.AppendInt(instant.UnixMicro())
		return ""
	}
	nanos := instant.UnixNano()
	if !time.Unix(0, nanos).Equal(instant) {
		return "a timestamp from the years 1678 to 2261, as nanoseconds need"
	}
	c.Values.AppendInt(nanos)
	return ""
}

// parseInstant reads a timestamp that is text or a number. If it is neither, wanted says what it should have been.
func (style timeStyle) parseInstant(text string) (_ time.Time, wanted string) {
	if instant, _, ok := parseTimestamp(text); ok {
		return instant, ""
	}
	if midnight, err := time.Parse(time.DateOnly, text); err == nil {
		return midnight, ""
	}
	nanos, isNumber := scaleNumber(text, style.epochDigits)
	switch {
	case !isNumber:
		return time.Time{}, `a timestamp such as "2024-02-29 13:45:00" or "2024-02-29T13:45:00+01:00"`
	case style.lacksUnitOption:
		return time.Time{}, "a timestamp by its logical type " +
			"(read a plain number as BIGINT, and convert it with TO_TIMESTAMP_LTZ)"
	case style.epochDigits == 0:
		return time.Time{}, "a timestamp as text, as the format's option '" + unitOption +
			"' does not say 'seconds' or 'milliseconds'"
	}
	instant, ok := fromEpochNanos(nanos)
	if !ok {
		return time.Time{}, "a time from the years 1 to 9999 in the unit that '" + unitOption + "' names"
	}
	return instant, ""
}

// fromEpochNanos converts nanoseconds since 1970, which may not fit an int64. It fails outside the years 1 to 9999.
func fromEpochNanos(nanos scaledNumber) (_ time.Time, ok bool) {
	const firstSecond, lastSecond = -62135596800, 253402300799
	// The padding leaves a digit for the seconds, however short the number is.
	digits := strings.Repeat("0", nanosecondDigits+1) + nanos.digits
	point := len(digits) - nanosecondDigits
	seconds, err := strconv.ParseInt(nanos.sign+digits[:point], 10, 64)
	if err != nil || seconds < firstSecond || seconds > lastSecond {
		return time.Time{}, false
	}
	fraction, _ := strconv.ParseInt(nanos.sign+digits[point:], 10, 64) // Nine digits always fit.
	return time.Unix(seconds, fraction), true
}

// parseTimestamp reads the SQL and the ISO-8601 forms. One without an offset is taken as UTC, and is not zoned.
func parseTimestamp(text string) (_ time.Time, zoned, ok bool) {
	const dateLength = len(time.DateOnly)
	if len(text) <= dateLength || text[4] != '-' {
		return time.Time{}, false, false
	}
	layout := time.DateTime
	if text[dateLength] == 'T' {
		layout = "2006-01-02T15:04:05"
	}
	zoned = strings.ContainsAny(text[dateLength:], "Z+-")
	if zoned {
		layout += "Z07:00"
	}
	instant, err := time.Parse(layout, text)
	if err != nil {
		return parseLooseTimestamp(text)
	}
	return instant, zoned, true
}

var looseTimestamp = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ]` + // The date.
	`(\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?` + // Hours and minutes, then perhaps seconds.
	`(?:(?:([Zz]|UTC|GMT)|([-+]\d\d):?(\d\d)?` + // Perhaps UTC, or an offset's hours and minutes,
	`(?: (?:[A-Za-z]{3,5}|[-+]\d+)(?: m=[-+][\d.]+)?)?)` + // after which Go writes the zone and its monotonic clock,
	`(?:\[[\w/+-]+\])?)?$`) // and Java the zone's name.

// parseLooseTimestamp is parseTimestamp for the rarer spellings, such as those without seconds.
func parseLooseTimestamp(text string) (_ time.Time, zoned, ok bool) {
	parts := looseTimestamp.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, false, false
	}
	date, clock, seconds := parts[1], parts[2], parts[3]
	utc, offsetHours, offsetMinutes := parts[4], parts[5], parts[6]
	offset := cmp.Or(offsetHours, "+00") + ":" + cmp.Or(offsetMinutes, "00")
	// ISO-8601 may spell midnight as the end of the day before.
	days := 0
	if clock == "24:00" && strings.Trim(seconds, ":0.,") == "" {
		clock, days = "00:00", 1
	}
	instant, err := time.Parse(time.RFC3339, date+"T"+clock+cmp.Or(seconds, ":00")+offset)
	return instant.Add(time.Duration(days) * 24 * time.Hour), utc != "" || offsetHours != "", err == nil
}

// timeText spells a moment for a column of the kind, as Flink reads it. isNumber means that it needs no quotes.
func (style timeStyle) timeText(moment time.Time, kind sqltype.Kind) (text string, isNumber bool) {
	if kind == sqltype.Date {
		return moment.UTC().Format(time.DateOnly), false
	}
	if style.epochDigits > 0 {
		return style.epochText(moment), true
	}
	layout := "2006-01-02 15:04:05.999999999"
	if style.iso {
		layout = "2006-01-02T15:04:05.999999999"
	}
	if kind != sqltype.Timestamp && kind != sqltype.TimestampNanos {
		layout += "Z"
	}
	return moment.UTC().Format(layout), false
}

// epochText spells a moment as a number of the style's units since 1970, with a fraction if it needs one.
func (style timeStyle) epochText(moment time.Time) string {
	nanos := new(big.Int).Mul(big.NewInt(moment.Unix()), big.NewInt(int64(time.Second)))
	nanos.Add(nanos, big.NewInt(int64(moment.Nanosecond())))
	nanosPerUnit := big.NewInt(powersOfTen[style.epochDigits])
	return decimalText(new(big.Rat).SetFrac(nanos, nanosPerUnit), 0)
}
