package avro

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// plainNumber is text that is taken for a decimal. Its exponent is short, since that sets the cost of reading it.
var plainNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?$`)

// appendScalar appends a value of a type that is not nested. It rounds only floats, and times to the type's unit.
func appendScalar(dst []byte, s *Schema, value any) (_ []byte, fits bool) {
	switch s.Kind {
	case Null:
		return dst, value == nil
	case Boolean:
		value, ok := value.(bool)
		return appendBoolean(dst, value), ok
	case Int, Long:
		number, ok := integerFor(s, value)
		return binary.AppendVarint(dst, number), ok && fitsKind(number, s.Kind)
	case Float, Double:
		number, ok := floatOf(value)
		overflows := s.Kind == Float && math.IsInf(float64(float32(number)), 0) && !math.IsInf(number, 0)
		return appendFloat(dst, number, s.Kind), ok && !overflows
	case String:
		if data, ok := value.([]byte); ok {
			return appendBytes(dst, data), utf8.Valid(data)
		}
		text, ok := value.(string)
		return appendBytes(dst, text), ok
	case Enum:
		index, isIndex := value.(int64)
		if symbol, ok := value.(string); ok {
			index, isIndex = int64(slices.Index(s.Symbols, symbol)), true
		}
		return binary.AppendVarint(dst, index), isIndex && 0 <= index && index < int64(len(s.Symbols))
	case Bytes, Fixed:
		if data, ok := bytesFor(s, value); ok {
			return appendBytesOf(dst, s, data)
		}
	}
	return nil, false
}

func integerFor(s *Schema, value any) (_ int64, ok bool) {
	clock, isTime := s.Clock()
	switch value := value.(type) {
	case int64:
		return value, true
	case string:
		moment, err := time.Parse(time.RFC3339Nano, value)
		if err != nil && clock.Moment == Date {
			moment, err = time.Parse(time.DateOnly, value)
		}
		if err != nil || !isTime {
			return 0, false
		}
		return integerFor(s, moment.UTC())
	case time.Duration:
		// A plain int has milliseconds, as in Flink.
		if !isTime {
			return value.Milliseconds(), s.Kind == Int
		}
		return int64(value / clock.Unit), clock.Moment == TimeOfDay
	case time.Time:
		// A plain long has milliseconds, and a plain int days, as in Flink.
		switch {
		case !isTime && s.Kind == Long:
			return value.UnixMilli(), true
		case !isTime:
			return value.Unix() / int64(Day/time.Second), value.Equal(value.Truncate(Day))
		case clock.Moment == TimeOfDay:
			return int64(value.Sub(value.Truncate(Day)) / clock.Unit), true
		}
		return clock.count(value)
	case float32, float64:
		number, _ := floatOf(value)
		return int64(number), number == math.Trunc(number) && -1<<63 <= number && number < 1<<63
	case *big.Rat:
		return value.Num().Int64(), value.IsInt() && value.Num().IsInt64()
	}
	return 0, false
}

func floatOf(value any) (_ float64, ok bool) {
	switch value := value.(type) {
	case float64:
		return value, true
	case float32:
		return float64(value), true
	case int64:
		return float64(value), true
	case *big.Rat:
		number, _ := value.Float64()
		return number, true
	}
	return 0, false
}

func (s *Schema) isDecimal() bool { return s.Logical == "decimal" || s.Logical == "big-decimal" }

// bytesFor returns the contents of Bytes or a Fixed.
func bytesFor(s *Schema, value any) (_ []byte, ok bool) {
	text, isText := value.(string)
	data, isBytes := value.([]byte)
	switch {
	case isBytes:
		return data, true
	case isText && s.Logical == "uuid":
		data, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		return data, err == nil
	case isText && !s.isDecimal():
		return []byte(text), s.Logical == ""
	}
	number, ok := ratOf(value)
	if !ok || !s.HasScale && !s.isDecimal() {
		return nil, false
	}
	return decimalBytes(s, number)
}

// ratOf returns a number exactly, and a float as its shortest text spells it.
func ratOf(value any) (_ *big.Rat, ok bool) {
	switch value := value.(type) {
	case *big.Rat:
		return value, true
	case int64:
		return new(big.Rat).SetInt64(value), true
	case float32:
		return ratOf(strconv.FormatFloat(float64(value), 'g', -1, 32))
	case float64:
		return ratOf(strconv.FormatFloat(value, 'g', -1, 64))
	case string:
		if len(value) <= maxDecimalScale && plainNumber.MatchString(value) {
			return new(big.Rat).SetString(value)
		}
	}
	return nil, false
}

// decimalBytes returns the contents of a decimal, unless the number has more digits than the type.
func decimalBytes(s *Schema, number *big.Rat) (_ []byte, fits bool) {
	scale := s.Scale
	if s.Logical == "big-decimal" {
		scale, _ = number.FloatPrec()
	}
	if scale < 0 || scale > maxDecimalScale || s.Size > maxDecimalBytes {
		return nil, false
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	scaled := new(big.Rat).Mul(number, new(big.Rat).SetInt(power))
	unscaled := scaled.Num()
	if !scaled.IsInt() || s.Logical == "decimal" && len(new(big.Int).Abs(unscaled).String()) > s.Precision {
		return nil, false
	}
	data := twosComplement(unscaled, s.Size)
	if s.Logical == "big-decimal" {
		return binary.AppendVarint(appendBytes(nil, data), int64(scale)), true
	}
	return data, true
}

// twosComplement returns a number in as few bytes as it needs, but at least minSize, with the highest first.
func twosComplement(number *big.Int, minSize int) []byte {
	isNegative := number.Sign() < 0
	if isNegative {
		number = new(big.Int).Not(number)
	}
	data := number.FillBytes(make([]byte, max(minSize, number.BitLen()/8+1)))
	if isNegative {
		for i := range data {
			data[i] = ^data[i]
		}
	}
	return data
}
