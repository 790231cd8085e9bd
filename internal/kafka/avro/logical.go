package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"
)

// Moment says what a number of some time unit stands for.
type Moment uint8

// The moments. Each counts from 1970, but TimeOfDay from midnight.
const (
	Date Moment = iota + 1
	TimeOfDay
	Instant
	LocalTimestamp
)

// Clock is how a number is to be read as a time.
type Clock struct {
	Moment Moment
	Unit   time.Duration
}

// Day is the Unit of a Date.
const Day = 24 * time.Hour

// clocks has the logical types of time, each with the kind that it annotates, and then the names that Kafka Connect
// gives in their place.
var clocks = map[string]struct {
	Clock
	kind Kind
}{
	"date":                   {Clock{Date, Day}, Int},
	"time-millis":            {Clock{TimeOfDay, time.Millisecond}, Int},
	"time-micros":            {Clock{TimeOfDay, time.Microsecond}, Long},
	"timestamp-millis":       {Clock{Instant, time.Millisecond}, Long},
	"timestamp-micros":       {Clock{Instant, time.Microsecond}, Long},
	"timestamp-nanos":        {Clock{Instant, time.Nanosecond}, Long},
	"local-timestamp-millis": {Clock{LocalTimestamp, time.Millisecond}, Long},
	"local-timestamp-micros": {Clock{LocalTimestamp, time.Microsecond}, Long},
	"local-timestamp-nanos":  {Clock{LocalTimestamp, time.Nanosecond}, Long},

	"org.apache.kafka.connect.data.Date":      {Clock{Date, Day}, Int},
	"org.apache.kafka.connect.data.Time":      {Clock{TimeOfDay, time.Millisecond}, Int},
	"org.apache.kafka.connect.data.Timestamp": {Clock{Instant, time.Millisecond}, Long},
	"io.debezium.time.Date":                   {Clock{Date, Day}, Int},
	"io.debezium.time.Time":                   {Clock{TimeOfDay, time.Millisecond}, Int},
	"io.debezium.time.MicroTime":              {Clock{TimeOfDay, time.Microsecond}, Long},
	"io.debezium.time.NanoTime":               {Clock{TimeOfDay, time.Nanosecond}, Long},
	"io.debezium.time.Timestamp":              {Clock{LocalTimestamp, time.Millisecond}, Long},
	"io.debezium.time.MicroTimestamp":         {Clock{LocalTimestamp, time.Microsecond}, Long},
	"io.debezium.time.NanoTimestamp":          {Clock{LocalTimestamp, time.Nanosecond}, Long},
}

// ConnectName returns the name that Kafka Connect has for the type, or "".
func (s *Schema) ConnectName() string {
	name, _ := s.Attributes["connect.name"].(string)
	return name
}

// Clock returns how the type's numbers are times, by its logical type or else its ConnectName.
func (s *Schema) Clock() (_ Clock, ok bool) {
	found, ok := clocks[s.Logical]
	if !ok {
		found, ok = clocks[s.ConnectName()]
	}
	return found.Clock, ok && found.kind == s.Kind
}

// Time returns the moment that is so many units after 1970.
func (c Clock) Time(count int64) time.Time {
	if c.Unit == Day {
		return time.Unix(count*int64(Day/time.Second), 0).UTC()
	}
	perSecond := int64(time.Second / c.Unit)
	return time.Unix(count/perSecond, count%perSecond*int64(c.Unit)).UTC()
}

// count is the reverse of Time, and rounds down. It returns false if the result does not fit.
func (c Clock) count(moment time.Time) (_ int64, ok bool) {
	nanos := new(big.Int).Mul(big.NewInt(moment.Unix()), big.NewInt(int64(time.Second)))
	nanos.Add(nanos, big.NewInt(int64(moment.Nanosecond())))
	count := nanos.Div(nanos, big.NewInt(int64(c.Unit)))
	return count.Int64(), count.IsInt64()
}

// parseLogical sets Logical if the attributes name a valid logical type.
func (s *Schema) parseLogical() {
	name, _ := s.Attributes["logicalType"].(string)
	var isValid bool
	switch name {
	case "decimal":
		isValid = s.parseDecimal()
	case "big-decimal":
		isValid = s.Kind == Bytes
	case "uuid":
		isValid = s.Kind == String || s.Kind == Fixed && s.Size == 16
	case "duration":
		isValid = s.Kind == Fixed && s.Size == 12
	default:
		clock, isTime := clocks[name]
		isValid = isTime && clock.kind == s.Kind
	}
	if isValid {
		s.Logical = name
	}
}

func (s *Schema) parseDecimal() (isValid bool) {
	if s.Kind != Bytes && s.Kind != Fixed {
		return false
	}
	s.Precision, _ = intOf(s.Attributes["precision"])
	s.Scale, s.HasScale = intOf(s.Attributes["scale"])
	fitsSize := s.Kind == Bytes || float64(s.Precision) <= math.Log10(2)*(8*float64(s.Size)-1)
	isValid = s.Precision > 0 && 0 <= s.Scale && s.Scale <= s.Precision && fitsSize
	s.HasScale = s.HasScale || isValid
	return isValid
}

// The largest decimals, since the time to spell one grows faster than its size. PostgreSQL has this scale.
const (
	maxDecimalBytes = 1 << 13
	maxDecimalScale = 1 << 14
)

var errHugeDecimal = fmt.Errorf("a decimal has over %d bytes, or a scale beyond %d", maxDecimalBytes, maxDecimalScale)

// Decimal returns the unscaled value and the scale of the bytes of a decimal or a big-decimal.
func (s *Schema) Decimal(data []byte) (unscaled *big.Int, scale int, _ error) {
	scale = s.Scale
	if s.Logical == "big-decimal" {
		r := NewReader(data)
		data = r.Bytes()
		scale = int(r.Int())
		if r.End() != nil {
			return nil, 0, errors.New("a big-decimal does not hold a number and its scale")
		}
	}
	if len(data) > maxDecimalBytes || max(scale, -scale) > maxDecimalScale {
		return nil, 0, errHugeDecimal
	}
	unscaled = new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return unscaled, scale, nil
}

// DurationText spells the twelve bytes of a duration as ISO-8601 does.
func DurationText(data []byte) string {
	months := binary.LittleEndian.Uint32(data)
	days := binary.LittleEndian.Uint32(data[4:])
	millis := binary.LittleEndian.Uint32(data[8:])
	part := func(count uint32, unit string) string {
		if count == 0 {
			return ""
		}
		return fmt.Sprint(count, unit)
	}
	date := part(months/12, "Y") + part(months%12, "M") + part(days, "D")
	seconds := part(millis/1000%60, "S")
	if millis%1000 != 0 {
		seconds = fmt.Sprintf("%d.%03dS", millis/1000%60, millis%1000)
	}
	switch {
	case millis > 0:
		return "P" + date + "T" + part(millis/3_600_000, "H") + part(millis/60_000%60, "M") + seconds
	case date == "":
		return "P0D"
	}
	return "P" + date
}
