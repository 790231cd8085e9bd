package format

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

// unitOption is not Flink's. A number is never taken for a time without it, since its size does not tell its unit.
const unitOption = "timestamp-unit"

var (
	unitChoices = []string{"seconds", "milliseconds", "microseconds"}
	// unitDigits has the decimal places from each unit down to nanoseconds.
	unitDigits = map[string]int{"seconds": 9, "milliseconds": 6, "microseconds": 3}
)

// timeStyle says how timestamps are written. Text of either style is read.
type timeStyle struct {
	iso bool
	// epochDigits is zero where a number is no timestamp.
	epochDigits int
	// lacksUnit is for a format that has no unitOption.
	lacksUnit bool
}

func timeStyleOf(options map[string]string) timeStyle {
	return timeStyle{iso: options["timestamp-format.standard"] == "iso-8601", epochDigits: unitDigits[options[unitOption]]}
}

func (style timeStyle) appendTemporal(values *column.Vector, text []byte) (wanted string) {
	const secondsPerDay = 24 * 60 * 60
	switch values.Type.Kind {
	case column.Date:
		date, err := time.Parse(time.DateOnly, string(text))
		if err != nil {
			return `a date such as "2024-02-29"`
		}
		values.AppendInt(date.Unix() / secondsPerDay)
	case column.Time:
		clock, err := time.Parse(time.DateTime, "1970-01-01 "+string(text))
		if err != nil {
			return `a time such as "13:45:00"`
		}
		values.AppendInt(clock.UnixMicro())
	default:
		instant, isUsual := usualTimestamp(text)
		if !isUsual {
			if instant, wanted = style.parse(string(text)); wanted != "" {
				return wanted
			}
		}
		if values.Type.Kind != column.TimestampNanos {
			values.AppendInt(instant.UnixMicro())
		} else if nanos := instant.UnixNano(); time.Unix(0, nanos).Equal(instant) {
			values.AppendInt(nanos)
		} else {
			return "a timestamp from the years 1678 to 2261, as nanoseconds need"
		}
	}
	return ""
}

func (style timeStyle) parse(text string) (_ time.Time, wanted string) {
	const nanosecondDigits, lastSecond = 9, 253402300799
	if instant, _, ok := parseTimestamp(text); ok {
		return instant, ""
	}
	nanos, isNumber := scaleNumber(text, style.epochDigits)
	switch {
	case !isNumber:
		return time.Time{}, `a timestamp such as "2024-02-29 13:45:00" or "2024-02-29T13:45:00+01:00"`
	case style.lacksUnit:
		return time.Time{}, "a timestamp by its logical type (read a plain number as BIGINT, and convert it with TO_TIMESTAMP_LTZ)"
	case style.epochDigits == 0:
		return time.Time{}, "a timestamp as text, as the format's option '" + unitOption + "' does not say 'seconds' or 'milliseconds'"
	}
	digits := strings.Repeat("0", nanosecondDigits+1) + nanos.digits
	seconds, err := strconv.ParseInt(nanos.sign+digits[:len(digits)-nanosecondDigits], 10, 64)
	fraction, _ := strconv.ParseInt(nanos.sign+digits[len(digits)-nanosecondDigits:], 10, 64)
	if err != nil || seconds > lastSecond || seconds < (time.Time{}).Unix() {
		return time.Time{}, "a time from the years 1 to 9999 in the unit that '" + unitOption + "' names"
	}
	return time.Unix(seconds, fraction), ""
}

var looseTimestamp = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:(?:([Zz]|UTC)|([-+]\d\d):?(\d\d)?)(?:\[[\w/+-]+\])?)?$`)

// parseTimestamp reads the SQL and the ISO-8601 forms. One without an offset is taken as UTC.
func parseTimestamp(text string) (_ time.Time, zoned, ok bool) {
	const dateLength = len(time.DateOnly)
	if len(text) <= dateLength || text[4] != '-' {
		return time.Time{}, false, false
	}
	layout := time.DateTime
	if text[dateLength] == 'T' {
		layout = "2006-01-02T15:04:05"
	}
	if zoned = strings.ContainsAny(text[dateLength:], "Z+-"); zoned {
		layout += "Z07:00"
	}
	if instant, err := time.Parse(layout, text); err == nil {
		return instant, zoned, true
	}
	parts := looseTimestamp.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, false, false
	}
	instant, err := time.Parse(time.RFC3339, parts[1]+"T"+parts[2]+cmp.Or(parts[3], ":00")+cmp.Or(parts[5], "+00")+":"+cmp.Or(parts[6], "00"))
	return instant, parts[4]+parts[5] != "", err == nil
}

// spell writes a time for a column of that kind, as Flink reads it. isNumber means that it needs no quotes.
func (style timeStyle) spell(moment time.Time, kind column.Kind) (text string, isNumber bool) {
	layout := "2006-01-02 15:04:05.999999999"
	if style.iso {
		layout = "2006-01-02T15:04:05.999999999"
	}
	switch {
	case kind == column.Date:
		layout = time.DateOnly
	case style.epochDigits > 0:
		nanos := new(big.Int).Mul(big.NewInt(moment.Unix()), big.NewInt(int64(time.Second)))
		unit := big.NewInt(int64(math.Pow10(style.epochDigits)))
		return plainNumber(new(big.Rat).SetFrac(nanos.Add(nanos, big.NewInt(int64(moment.Nanosecond()))), unit)), true
	case kind != column.Timestamp && kind != column.TimestampNanos:
		layout += "Z"
	}
	return moment.UTC().Format(layout), false
}
