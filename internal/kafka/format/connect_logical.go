package format

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// connectLogicalType says what the values of one of Kafka Connect's or Debezium's logical types mean.
type connectLogicalType struct {
	// sqlType returns the type of the column that is inferred for it.
	sqlType func(*connectSchema) sqltype.Type
	// spell returns a value as text that appendScalar reads. It is nil if the value is such text already.
	// text is a JSON value, or if quoted the contents of a string.
	spell func(s *connectSchema, text []byte, quoted bool) (_ string, ok bool)
	// isTime means that the value counts days or parts of a second, which a column of numbers takes as they are.
	isTime bool
}

// connectLogicalTypes has the logical types by name. A value of any other is read by its primitive type.
var connectLogicalTypes = map[string]connectLogicalType{
	"org.apache.kafka.connect.data.Decimal":   {sqlType: connectDecimalType, spell: spellConnectDecimal},
	"org.apache.kafka.connect.data.Date":      countedTime(sqltype.Date, 24*time.Hour),
	"org.apache.kafka.connect.data.Time":      countedTime(sqltype.Time, time.Millisecond),
	"org.apache.kafka.connect.data.Timestamp": countedTime(sqltype.Timestamp, time.Millisecond),

	// No DECIMAL holds every scale.
	"io.debezium.data.VariableScaleDecimal": {sqlType: always(sqltype.String), spell: spellVariableScaleDecimal},
	"io.debezium.time.Date":                 countedTime(sqltype.Date, 24*time.Hour),
	"io.debezium.time.Time":                 countedTime(sqltype.Time, time.Millisecond),
	"io.debezium.time.MicroTime":            countedTime(sqltype.Time, time.Microsecond),
	"io.debezium.time.NanoTime":             countedTime(sqltype.Time, time.Nanosecond),
	"io.debezium.time.Timestamp":            countedTime(sqltype.Timestamp, time.Millisecond),
	"io.debezium.time.MicroTimestamp":       countedTime(sqltype.Timestamp, time.Microsecond),
	"io.debezium.time.NanoTimestamp":        countedTime(sqltype.TimestampNanos, time.Nanosecond),
	"io.debezium.time.ZonedTimestamp":       {sqlType: always(sqltype.TimestampZoned)},
	"io.debezium.time.IsoDate":              {sqlType: always(sqltype.Date)},
	"io.debezium.time.IsoTime":              {sqlType: always(sqltype.Time)},
	"io.debezium.time.IsoTimestamp":         {sqlType: always(sqltype.Timestamp)},
}

// converts reports whether a column of the kind gets what the logical type means, and not the primitive value.
func (s *connectSchema) converts(kind sqltype.Kind) bool {
	isNumber := kind.IsInteger() || kind.IsFloat() || kind == sqltype.Decimal
	wantsPrimitive := kind == sqltype.Bytes || s.logical.isTime && isNumber
	return s.logical.spell != nil && !wantsPrimitive
}

// appendLogical appends a value of the schema's logical type to a column for which converts is true.
func (s *connectSchema) appendLogical(c *Column, text []byte, quoted bool) error {
	spelled, ok := s.logical.spell(s, text, quoted)
	if !ok {
		return wrongValue("a value of the type "+s.Name, text)
	}
	if wanted := (timeStyle{lacksUnitOption: true}).appendScalar(c, []byte(spelled), true); wanted != "" {
		return wrongValue(wanted, fmt.Appendf(nil, "%s, of the type %s", spelled, s.Name))
	}
	return nil
}

func always(kind sqltype.Kind) func(*connectSchema) sqltype.Type {
	return func(*connectSchema) sqltype.Type { return sqltype.Type{Kind: kind} }
}

// countedTime returns the logical type of a number of units since 1970, or for a Time since midnight.
func countedTime(kind sqltype.Kind, unit time.Duration) connectLogicalType {
	spell := func(_ *connectSchema, text []byte, _ bool) (string, bool) {
		count, isInteger := parseInteger(text, 64)
		if !isInteger {
			return "", false
		}
		nanos := new(big.Int).Mul(big.NewInt(count), big.NewInt(int64(unit)))
		scaled, _ := scaleNumber(nanos.String(), 0) // It has fewer digits than a DECIMAL.
		moment, inRange := fromEpochNanos(scaled)
		if kind == sqltype.Time {
			return moment.UTC().Format("15:04:05.999999999"), inRange && count >= 0 && moment.Unix() < secondsPerDay
		}
		spelled, _ := timeStyle{}.timeText(moment, kind)
		return spelled, inRange
	}
	return connectLogicalType{sqlType: always(kind), spell: spell, isTime: true}
}

// connectDecimalType returns the DECIMAL that a schema's parameters describe, or STRING if there is none.
func connectDecimalType(s *connectSchema) sqltype.Type {
	scale, err := strconv.Atoi(s.Parameters["scale"])
	if err != nil {
		return stringType
	}
	precision, err := strconv.Atoi(s.Parameters["connect.decimal.precision"])
	if err != nil {
		precision = sqltype.MaxDecimalDigits
	}
	if scale < 0 || precision < max(scale, 1) || precision > sqltype.MaxDecimalDigits {
		return stringType
	}
	return sqltype.Type{Kind: sqltype.Decimal, Precision: precision, Scale: scale}
}

// spellConnectDecimal reads the unscaled value in base64, or the number that decimal.format=NUMERIC writes.
func spellConnectDecimal(s *connectSchema, text []byte, quoted bool) (string, bool) {
	if !quoted {
		return string(text), text[0] == '-' || isDigit(text[0])
	}
	scale, err := strconv.Atoi(s.Parameters["scale"])
	if err != nil {
		return "", false
	}
	unscaled, err := decodeBase64(text)
	if err != nil {
		return "", false
	}
	return spellUnscaled(unscaled, scale)
}

// spellVariableScaleDecimal reads {"scale": 2, "value": "BNI="}.
func spellVariableScaleDecimal(_ *connectSchema, text []byte, _ bool) (string, bool) {
	var decimal struct {
		Scale *int   `json:"scale"`
		Value []byte `json:"value"`
	}
	if json.Unmarshal(text, &decimal) != nil || decimal.Scale == nil {
		return "", false
	}
	return spellUnscaled(decimal.Value, *decimal.Scale)
}

// spellUnscaled spells the decimal whose unscaled value is in big-endian two's complement, as Java writes it.
func spellUnscaled(unscaled []byte, scale int) (_ string, ok bool) {
	// mostDigits is PostgreSQL's largest declared precision. It bounds the work for one value.
	const mostDigits = 1000
	if len(unscaled) == 0 || len(unscaled) > mostDigits || scale > mostDigits || scale < -mostDigits {
		return "", false
	}
	value := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		value.Sub(value, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	number, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", value, -scale)) // That is always a number.
	return number.FloatString(max(scale, 0)), true
}
