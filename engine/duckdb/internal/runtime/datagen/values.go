package datagen

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// maxValuesInRow bounds the characters and the nested values that one field can have in one row.
const maxValuesInRow = 1 << 20

// maker appends a field's value for a row, counted from zero.
type maker func(values *column.Vector, row int64)

// fieldMaker returns the maker of a field whose options start with prefix.
// repeats is how many values of the field one row has, which is more than one inside an array or a map.
func (o *options) fieldMaker(prefix string, field sqltype.Field, repeats int64) maker {
	if o.choice(prefix+"kind", "random", "sequence") == "sequence" {
		return o.sequence(prefix, field.Type, repeats)
	}
	random := o.random(prefix, field.Type, repeats)
	nullRate := o.float(prefix+"null-rate", 0, 0, 1)
	return func(values *column.Vector, row int64) {
		if rand.Float64() < nullRate && !field.NotNull {
			values.AppendNull()
		} else {
			random(values, row)
		}
	}
}

// integerLimits returns the range of an integer type, or of a decimal's unscaled value as far as it fits an int64.
// For any other type it returns that of an int64.
func integerLimits(t sqltype.Type) (lowest, highest int64) {
	const int64Digits = 18
	switch {
	case t.Kind == sqltype.Decimal:
		highest = int64(math.Pow10(min(t.Precision, int64Digits))) - 1
		return -highest, highest
	case t.Kind.IsInteger():
		highest = math.MaxInt64 >> (64 - 8*t.Width())
		return -highest - 1, highest
	}
	return math.MinInt64, math.MaxInt64
}

// sequence returns a maker that counts from the option start to the option end.
func (o *options) sequence(prefix string, t sqltype.Type, repeats int64) maker {
	lowest, highest := integerLimits(t)
	start := o.integer(prefix+"start", 0, lowest, highest)
	end := o.integer(prefix+"end", 0, start, highest)
	hasBounds := o.given[prefix+"start"] != "" && o.given[prefix+"end"] != ""
	canCount := t.Kind.IsInteger() || t.Kind.IsFloat() || t.Kind == sqltype.String
	if !hasBounds || !canCount || repeats > 1 {
		o.fail("A sequence needs '%sstart', '%[1]send', and a column of integers, floats or strings", prefix)
	}
	// The length stays below endless, also where end-start overflows.
	length := int64(min(uint64(end-start), endless-2)) + 1
	o.shortestSequence = min(o.shortestSequence, length)
	return func(values *column.Vector, row int64) {
		switch {
		case t.Kind == sqltype.String:
			values.AppendBytes(strconv.AppendInt(nil, start+row, 10))
		case t.Kind.IsFloat():
			values.AppendFloat(float64(start + row))
		default:
			values.AppendInt(start + row)
		}
	}
}

// random returns a maker of random values that are never NULL.
func (o *options) random(prefix string, t sqltype.Type, repeats int64) maker {
	switch {
	case t.Kind == sqltype.Boolean:
		return integersBetween(0, 1)
	case t.Kind.IsInteger():
		lowest, highest := integerLimits(t)
		lowest = o.integer(prefix+"min", lowest, lowest, highest)
		highest = o.integer(prefix+"max", highest, lowest, highest)
		return integersBetween(lowest, highest)
	case t.Kind == sqltype.Decimal:
		return o.randomDecimal(prefix, t)
	case t.Kind.IsFloat():
		return o.randomFloat(prefix, t.Kind)
	case t.Kind == sqltype.String, t.Kind == sqltype.Bytes:
		return o.randomText(prefix, int64(t.Precision), repeats)
	case t.Kind.IsNested():
		return o.randomNested(prefix, t, repeats)
	}
	return o.recentTime(prefix, t.Kind)
}

// between returns a random number from lowest to highest, both included.
func between(lowest, highest int64) int64 {
	span := uint64(highest-lowest) + 1
	if span == 0 { // The span of all numbers has overflowed.
		return int64(rand.Uint64())
	}
	return lowest + int64(rand.Uint64N(span))
}

func integersBetween(lowest, highest int64) maker {
	return func(values *column.Vector, _ int64) { values.AppendInt(between(lowest, highest)) }
}

func (o *options) randomDecimal(prefix string, t sqltype.Type) maker {
	lowest, highest := integerLimits(t)
	unit := math.Pow10(t.Scale)
	largest := float64(highest) / unit
	from := o.float(prefix+"min", 0, -largest, largest)
	to := o.float(prefix+"max", largest, from, largest)
	// Rounding a float may land beyond the type's limits.
	lowest = max(lowest, int64(math.Round(from*unit)))
	highest = min(highest, int64(math.Round(to*unit)))
	return integersBetween(min(lowest, highest), highest)
}

func (o *options) randomFloat(prefix string, kind sqltype.Kind) maker {
	largest := math.MaxFloat64
	if kind == sqltype.Float {
		largest = math.MaxFloat32
	}
	from := o.float(prefix+"min", 0, -largest, largest)
	to := o.float(prefix+"max", largest, from, largest)
	return func(values *column.Vector, _ int64) {
		// The ends are weighted because to-from may overflow.
		share := rand.Float64()
		values.AppendFloat(from*(1-share) + to*share)
	}
}

// randomText returns a maker of hexadecimal digits. declared is the length in the column's type, or zero.
func (o *options) randomText(prefix string, declared, repeats int64) maker {
	const digits = "0123456789abcdef"
	fallback := int64(100)
	limit := maxValuesInRow / repeats
	if declared > 0 && declared <= limit {
		fallback = declared
		limit = declared
	}
	longest := o.integer(prefix+"length", fallback, 0, limit)
	shortest := longest
	if o.choice(prefix+"var-len", "true", "false") == "true" {
		shortest = min(1, longest)
	}
	return func(values *column.Vector, _ int64) {
		text := make([]byte, between(shortest, longest))
		for i := range text {
			text[i] = digits[rand.IntN(len(digits))]
		}
		values.AppendBytes(text)
	}
}

// recentTime returns a maker of the present, less up to the option max-past, as in Flink.
func (o *options) recentTime(prefix string, kind sqltype.Kind) maker {
	const microsPerDay = 86400e6
	maxPastMillis := o.millis(prefix + "max-past")
	return func(values *column.Vector, _ int64) {
		micros := 1000 * (time.Now().UnixMilli() - between(0, maxPastMillis))
		switch kind {
		case sqltype.Date:
			values.AppendInt(micros / microsPerDay)
		case sqltype.Time:
			// The remainder is negative before 1970.
			values.AppendInt((micros%microsPerDay + microsPerDay) % microsPerDay)
		case sqltype.TimestampNanos:
			values.AppendInt(1000 * micros)
		default:
			values.AppendInt(micros)
		}
	}
}

// randomNested returns a maker of arrays or maps of the option length, or of rows.
func (o *options) randomNested(prefix string, t sqltype.Type, repeats int64) maker {
	length := int64(1)
	if t.Kind != sqltype.Struct {
		length = o.integer(prefix+"length", 3, 0, 1000)
	}
	repeats = max(repeats*length, 1)
	if repeats > maxValuesInRow {
		o.fail("A row of '%slength' would have over %d values", prefix, maxValuesInRow)
		return nil
	}
	var makers []maker
	for _, part := range namedParts(t) {
		makers = append(makers, o.fieldMaker(prefix+part.Name+".", part, repeats))
	}
	return func(values *column.Vector, row int64) {
		start := values.Children[0].Len()
		for range length {
			for i, makeValue := range makers {
				makeValue(values.Children[i], row)
			}
			if t.Kind == sqltype.Map {
				dropRepeatedKey(values, start)
			}
		}
		values.EndRow()
	}
}

// namedParts returns the fields of a nested type, under the names that its options use.
func namedParts(t sqltype.Type) []sqltype.Field {
	parts := slices.Clone(t.Fields)
	switch t.Kind {
	case sqltype.List:
		parts[0].Name = "element"
	case sqltype.Map:
		parts[0].Name = "key"
		parts[0].NotNull = true
		parts[1].Name = "value"
	}
	return parts
}

// dropRepeatedKey takes back the last entry of a map if one of its entries from start on has that key already.
func dropRepeatedKey(entries *column.Vector, start int) {
	keys, items := entries.Children[0], entries.Children[1]
	keyAt := func(i int) []byte { return keys.Data[keys.Offset(i):keys.Offset(i+1)] }
	last := keys.Len() - 1
	for i := start; i < last; i++ {
		if bytes.Equal(keyAt(i), keyAt(last)) {
			keys.Truncate(last)
			items.Truncate(last)
			return
		}
	}
}
