package format

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/internal/kafka/avro"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// This file plans how Avro fills the columns that are not nested.

const (
	// maxEpochMicros keeps a time within what DuckDB holds, and off the values that it takes for infinity.
	maxEpochMicros = 9e18
	// The milliseconds of the years 1 to 9999. A plain long beyond them is in some other unit.
	firstPlainMilli, lastPlainMilli = -62135596800000, 253402300799999
)

// scalar returns the step for a column that is not nested. The usual pairs of types are copied, and the rest go
// through the value's text, by the rules of the other formats.
func (p *avroPlanner) scalar(s *avro.Schema, c *Column) avroStep {
	kind := c.Type.Kind
	isInteger := s.Kind == avro.Int || s.Kind == avro.Long
	isBytes := s.Kind == avro.Bytes || s.Kind == avro.Fixed
	isTime := sqltype.Date <= kind && kind <= sqltype.TimestampZoned
	switch {
	case isInteger && isTime:
		return p.time(s, c)
	case isInteger && kind != sqltype.String && kind != sqltype.Bytes:
		return avroInteger(s, c)
	case s.Kind == avro.Boolean && kind == sqltype.Boolean:
		return avroBoolean(c)
	case s.Kind == avro.Float && kind == sqltype.Float, s.Kind == avro.Double && kind == sqltype.Double,
		s.Kind == avro.Float && kind == sqltype.Double && !p.env.WidensFloatsAsText:
		return func(r *avro.Reader) error {
			c.Values.AppendFloat(r.Float(s.Kind))
			return nil
		}
	case kind == sqltype.Bytes && (isBytes || s.Kind == avro.String):
		return func(r *avro.Reader) error {
			c.Values.AppendBytes(r.BytesOf(s))
			return nil
		}
	case kind == sqltype.String && (isPlainAvroBytes(s) || s.Kind == avro.String):
		return p.text(s, c)
	case kind == sqltype.Decimal && (isPlainAvroBytes(s) || s.Logical == "decimal"):
		return avroDecimal(s, c)
	case s.Kind >= avro.Record, isPlainAvroBytes(s), kind == sqltype.Bytes:
		return avroMismatch(s, c)
	}
	var text []byte
	return func(r *avro.Reader) (err error) {
		text, _, err = avroSpelling{}.appendScalar(text[:0], r, s)
		if err != nil {
			return err
		}
		return appendAvroText(c, text)
	}
}

func isPlainAvroBytes(s *avro.Schema) bool {
	return (s.Kind == avro.Bytes || s.Kind == avro.Fixed) && s.Logical == ""
}

// appendAvroText converts the text of a value to its column's type.
func appendAvroText(c *Column, text []byte) error {
	if wanted := (timeStyle{lacksUnitOption: true}).appendScalar(c, text, true); wanted != "" {
		return wrongValue(wanted, text)
	}
	return nil
}

func avroBoolean(c *Column) avroStep {
	return func(r *avro.Reader) error {
		var bit int64
		if r.Boolean() {
			bit = 1
		}
		c.Values.AppendInt(bit)
		return nil
	}
}

// avroInteger reads the number as it was written, whatever its logical type.
func avroInteger(s *avro.Schema, c *Column) avroStep {
	isInteger := c.Type.Kind.IsInteger()
	signBit := 8*c.Type.Width() - 1
	var text []byte
	return func(r *avro.Reader) error {
		value := r.Integer(s.Kind)
		if isInteger && value>>signBit == value>>63 {
			c.Values.AppendInt(value)
			return nil
		}
		text = strconv.AppendInt(text[:0], value, 10)
		return appendAvroText(c, text)
	}
}

// text reads a string, or bytes as UTF-8, into a STRING.
func (p *avroPlanner) text(s *avro.Schema, c *Column) avroStep {
	note := fmt.Sprintf("The column %q has bytes that are not UTF-8, and shows them as \uFFFD. "+
		"Declare it as BYTES to keep them.", c.Name)
	return func(r *avro.Reader) error {
		text := r.BytesOf(s)
		if !utf8.Valid(text) {
			p.env.Log(note)
			text = avro.ValidText(text)
		}
		c.Values.AppendBytes(text)
		return nil
	}
}

// avroTextOrBase64 reads the bytes of a union of several types. Only a STRING holds all of those, so bytes that are
// no text must not be lost in it.
func avroTextOrBase64(s *avro.Schema, c *Column) avroStep {
	return func(r *avro.Reader) error {
		data := r.BytesOf(s)
		if !utf8.Valid(data) {
			data = base64.StdEncoding.AppendEncode(nil, data)
		}
		c.Values.AppendBytes(data)
		return nil
	}
}

// avroDecimal reads an unscaled number. If the schema has no scale, that is the column's, as in Flink.
func avroDecimal(s *avro.Schema, c *Column) avroStep {
	hasColumnsScale := !s.HasScale || s.Scale == c.Type.Scale
	limit := powersOfTen[min(c.Type.Precision, int64Digits)]
	return func(r *avro.Reader) error {
		data := r.BytesOf(s)
		if small, ok := smallTwosComplement(data); ok && hasColumnsScale && -limit < small && small < limit {
			c.Values.AppendInt(small)
			return nil
		}
		unscaled, scale, err := s.Decimal(data)
		if err != nil {
			return err
		}
		if hasColumnsScale {
			scale = c.Type.Scale
		}
		return appendAvroText(c, appendScaled(nil, unscaled, scale))
	}
}

// smallTwosComplement reads a number whose highest byte comes first, if it fits an int64.
func smallTwosComplement(data []byte) (value int64, ok bool) {
	if len(data) > 0 && data[0] >= 0x80 {
		value = -1
	}
	for _, b := range data {
		if value<<8>>8 != value {
			return 0, false
		}
		value = value<<8 | int64(b)
	}
	return value, true
}

// time reads an int or a long into a DATE, a TIME or a TIMESTAMP.
func (p *avroPlanner) time(s *avro.Schema, c *Column) avroStep {
	clock, isTime := s.Clock()
	first, last := int64(math.MinInt64), int64(math.MaxInt64)
	// Without a logical type, the units are those that Flink takes.
	switch kind := c.Type.Kind; {
	case isTime && (clock.Moment == avro.TimeOfDay) != (kind == sqltype.Time):
		return avroMismatch(s, c)
	case isTime:
	case s.Kind == avro.Int && kind == sqltype.Date:
		clock = avro.Clock{Moment: avro.Date, Unit: avro.Day}
	case s.Kind == avro.Int && kind == sqltype.Time:
		clock = avro.Clock{Moment: avro.TimeOfDay, Unit: time.Millisecond}
	case s.Kind == avro.Long && (kind == sqltype.Timestamp || kind == sqltype.TimestampZoned):
		clock = avro.Clock{Moment: avro.Instant, Unit: time.Millisecond}
		first, last = firstPlainMilli, lastPlainMilli
		p.env.Log(fmt.Sprintf("The column %q reads an Avro long that has no logical type as milliseconds. "+
			"For another unit, read it as BIGINT, and convert it with TO_TIMESTAMP_LTZ.", c.Name))
	default:
		return avroMismatch(s, c)
	}
	return func(r *avro.Reader) error {
		count := r.Integer(s.Kind)
		if count < first || count > last {
			return fmt.Errorf("%d is no time in milliseconds "+
				"(read a plain number as BIGINT, and convert it with TO_TIMESTAMP_LTZ)", count)
		}
		value, fits := timeInColumnUnit(count, clock.Unit, c.Type.Kind)
		if !fits {
			return fmt.Errorf("the %s %d is out of range for %s", s, count, c.Type.SQL())
		}
		c.Values.AppendInt(value)
		return nil
	}
}

// timeInColumnUnit converts a count of some unit to the unit of a kind of column, rounding down.
func timeInColumnUnit(count int64, unit time.Duration, kind sqltype.Kind) (_ int64, fits bool) {
	columnUnit, first, last := time.Microsecond, int64(-maxEpochMicros), int64(maxEpochMicros)
	switch kind {
	case sqltype.Date:
		columnUnit, first, last = avro.Day, first/avro.Day.Microseconds(), last/avro.Day.Microseconds()
	case sqltype.Time:
		first, last = 0, avro.Day.Microseconds()
	case sqltype.TimestampNanos:
		columnUnit, first, last = time.Nanosecond, -math.MaxInt64+1, math.MaxInt64-1
	}
	if unit >= columnUnit {
		factor := int64(unit / columnUnit)
		return count * factor, first/factor <= count && count <= last/factor
	}
	divisor := int64(columnUnit / unit)
	value := count / divisor
	if count%divisor < 0 {
		value--
	}
	return value, first <= value && value <= last
}
