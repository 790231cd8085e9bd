package stream

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/format"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

// maker appends the value of a row, counted from zero.
type maker func(values *column.Vector, row int64)

// generatorOptions notes each option that a column looks for, so that the others can be refused. It keeps its first error.
type generatorOptions struct {
	given map[string]string
	known format.Choices
	// count is the length of the shortest sequence.
	count int64
	// width is how many values of the field in hand one row can have.
	width int64
	err   error
}

func (g *generatorOptions) fail(format string, args ...any) {
	if g.err == nil {
		g.err = engine.Errorf(engine.Invalid, format, args...)
	}
}

func option[T int64 | float64](g *generatorOptions, key string, fallback, lowest, highest T, parse func(string) (T, error)) T {
	g.known[key] = nil
	text, given := g.given[key]
	if !given {
		return fallback
	}
	value, err := parse(text)
	if err != nil || math.IsNaN(float64(value)) || value < lowest || value > highest {
		g.fail("'%s'='%s' is not a number from %v to %v", key, text, lowest, highest)
		return fallback
	}
	return value
}

func (g *generatorOptions) integer(key string, fallback, lowest, highest int64) int64 {
	return option(g, key, fallback, lowest, highest, func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) })
}

func (g *generatorOptions) float(key string, fallback, lowest, highest float64) float64 {
	return option(g, key, fallback, lowest, highest, func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

func (g *generatorOptions) maker(prefix string, f column.Field) maker {
	g.known[prefix+"kind"] = []string{"random", "sequence"}
	if strings.EqualFold(g.given[prefix+"kind"], "sequence") {
		return g.sequence(prefix, f.Type)
	}
	random, nullRate := g.random(prefix, f.Type), g.float(prefix+"null-rate", 0, 0, 1)
	return func(values *column.Vector, row int64) {
		if rand.Float64() < nullRate && !f.NotNull {
			values.AppendNull()
		} else {
			random(values, row)
		}
	}
}

// limits are those of an integer, or of a decimal's digits as far as they fit in one.
func limits(t column.Type) (lowest, highest int64) {
	const int64Digits = 18
	if t.Kind == column.Decimal {
		highest = int64(math.Pow10(min(t.Precision, int64Digits))) - 1
		return -highest, highest
	} else if t.Kind < column.TinyInt || t.Kind > column.BigInt {
		return math.MinInt64, math.MaxInt64
	}
	highest = math.MaxInt64 >> (64 - 8*t.Width())
	return -highest - 1, highest
}

func (g *generatorOptions) sequence(prefix string, t column.Type) maker {
	lowest, highest := limits(t)
	start := g.integer(prefix+"start", 0, lowest, highest)
	end := g.integer(prefix+"end", 0, start, highest)
	if g.given[prefix+"start"] == "" || g.given[prefix+"end"] == "" || g.width > 1 || t.Kind != column.String && (t.Kind < column.TinyInt || t.Kind > column.Double) {
		g.fail("A sequence needs '%sstart', '%[1]send', and a column of integers, floats or strings", prefix)
	}
	g.count = min(g.count, int64(min(uint64(end-start), math.MaxInt64-2))+1)
	return func(values *column.Vector, row int64) {
		switch t.Kind {
		case column.String:
			values.AppendBytes(strconv.AppendInt(nil, start+row, 10))
		case column.Float, column.Double:
			values.AppendFloat(float64(start + row))
		default:
			values.AppendInt(start + row)
		}
	}
}

func between(lowest, highest int64) int64 {
	if span := uint64(highest-lowest) + 1; span > 0 {
		return lowest + int64(rand.Uint64N(span))
	}
	return int64(rand.Uint64())
}

func (g *generatorOptions) random(prefix string, t column.Type) maker {
	lowest, highest := limits(t)
	switch t.Kind {
	case column.Boolean:
		lowest, highest = 0, 1
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		lowest = g.integer(prefix+"min", lowest, lowest, highest)
		highest = g.integer(prefix+"max", highest, lowest, highest)
	case column.Decimal:
		unit := math.Pow10(t.Scale)
		from := g.float(prefix+"min", 0, float64(lowest)/unit, float64(highest)/unit)
		to := g.float(prefix+"max", float64(highest)/unit, from, float64(highest)/unit)
		lowest, highest = max(lowest, int64(math.Round(from*unit))), min(highest, int64(math.Round(to*unit)))
		lowest = min(lowest, highest)
	case column.Float, column.Double:
		largest := map[column.Kind]float64{column.Float: math.MaxFloat32, column.Double: math.MaxFloat64}[t.Kind]
		from := g.float(prefix+"min", 0, -largest, largest)
		to := g.float(prefix+"max", largest, from, largest)
		return func(values *column.Vector, _ int64) {
			share := rand.Float64()
			values.AppendFloat(from*(1-share) + to*share)
		}
	case column.String, column.Bytes:
		return g.text(prefix, int64(t.Precision))
	case column.List, column.Map, column.Struct:
		return g.nested(prefix, t)
	default:
		return g.moment(prefix, t.Kind)
	}
	return func(values *column.Vector, _ int64) { values.AppendInt(between(lowest, highest)) }
}

const maxValuesInRow = 1 << 20

func (g *generatorOptions) text(prefix string, declared int64) maker {
	const digits = "0123456789abcdef"
	usual, longest := int64(100), maxValuesInRow/max(g.width, 1)
	if declared > 0 && declared <= longest {
		usual, longest = declared, declared
	}
	length := g.integer(prefix+"length", usual, 0, longest)
	g.known[prefix+"var-len"] = []string{"true", "false"}
	shortest := map[bool]int64{true: min(1, length), false: length}[strings.EqualFold(g.given[prefix+"var-len"], "true")]
	return func(values *column.Vector, _ int64) {
		text := make([]byte, between(shortest, length))
		for i := range text {
			text[i] = digits[rand.IntN(len(digits))]
		}
		values.AppendBytes(text)
	}
}

var flinkDuration = regexp.MustCompile(`^(\d{1,9}) ?(ms|s|min|m|h|d)?$`)

// moment is the present, as in Flink.
func (g *generatorOptions) moment(prefix string, kind column.Kind) maker {
	g.known[prefix+"max-past"] = nil
	units := map[string]int64{"": 1, "ms": 1, "s": 1000, "m": 60e3, "min": 60e3, "h": 3600e3, "d": 86400e3}
	parts := flinkDuration.FindStringSubmatch(cmp.Or(g.given[prefix+"max-past"], "0"))
	if parts == nil {
		g.fail("'%smax-past' is no duration such as 30s, 5min or 1d", prefix)
		return nil
	}
	count, _ := strconv.ParseInt(parts[1], 10, 64) // The pattern keeps it in range.
	const century = 100 * 365 * 86400e3
	pastMillis := min(count*units[parts[2]], century)
	return func(values *column.Vector, _ int64) {
		const microsPerDay = 86400e6
		switch micros := 1000 * (time.Now().UnixMilli() - between(0, pastMillis)); kind {
		case column.Date:
			values.AppendInt(micros / microsPerDay)
		case column.Time:
			values.AppendInt((micros%microsPerDay + microsPerDay) % microsPerDay)
		case column.TimestampNanos:
			values.AppendInt(1000 * micros)
		default:
			values.AppendInt(micros)
		}
	}
}

func (g *generatorOptions) nested(prefix string, t column.Type) maker {
	length, names := int64(1), map[column.Kind][]string{column.List: {"element"}, column.Map: {"key", "value"}}[t.Kind]
	if t.Kind != column.Struct {
		length = g.integer(prefix+"length", 3, 0, 1000)
	}
	defer func(outer int64) { g.width = outer }(g.width)
	if g.width = max(g.width, 1) * length; g.width > maxValuesInRow {
		g.fail("A row of '%slength' would have over %d values", prefix, maxValuesInRow)
		return nil
	}
	makers := make([]maker, len(t.Fields))
	for i, f := range t.Fields {
		if t.Kind != column.Struct {
			f.Name, f.NotNull = names[i], f.NotNull || names[i] == "key"
		}
		makers[i] = g.maker(prefix+f.Name+".", f)
	}
	return func(values *column.Vector, row int64) {
		start := values.Children[0].Len()
		for range length {
			for i, makeValue := range makers {
				makeValue(values.Children[i], row)
			}
			if t.Kind == column.Map {
				dropRepeatedKey(values, start)
			}
		}
		values.EndRow()
	}
}

// dropRepeatedKey takes back the last entry of a map that has its key already.
func dropRepeatedKey(entries *column.Vector, start int) {
	keys := entries.Children[0]
	last := keys.Len() - 1
	for i := start; i < last; i++ {
		if bytes.Equal(keys.Data[keys.Offset(i):keys.Offset(i+1)], keys.Data[keys.Offset(last):]) {
			keys.Truncate(last)
			entries.Children[1].Truncate(last)
			return
		}
	}
}
