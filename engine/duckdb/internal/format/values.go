package format

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

// Between Arrow, Avro and text, a value has the Go type that the Avro library gives it: nil, bool, an integer, a float, string, []byte,
// *big.Rat, time.Time, time.Duration for a time of day, []any, or map[string]any for a map or a row.

// Value takes one from an Arrow column that DuckDB has cast to the field's type.
func Value(values arrow.Array, i int, field column.Field) (any, error) {
	if values.IsNull(i) && field.NotNull {
		return nil, fmt.Errorf("%s is NOT NULL", field.Name)
	} else if values.IsNull(i) {
		return nil, nil
	}
	switch values := values.(type) {
	case *array.Struct:
		members := map[string]any{}
		for c, member := range field.Type.Fields {
			var err error
			if members[member.Name], err = Value(values.Field(c), i, member); err != nil {
				return nil, err
			}
		}
		return members, nil
	case array.ListLike:
		return collection(values, i, field.Type)
	case interface{ Value(int) []byte }:
		return append([]byte{}, values.Value(i)...), nil
	case *array.Date32:
		return checkedTime(time.Unix(int64(values.Value(i))*24*60*60, 0))
	case *array.Timestamp:
		return checkedTime(values.Value(i).ToTime(values.DataType().(*arrow.TimestampType).Unit))
	case *array.Time64:
		return time.Duration(values.Value(i)) * time.Microsecond, nil
	case *array.Decimal128:
		return new(big.Rat).SetFrac(values.Value(i).BigInt(), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(field.Type.Scale)), nil)), nil
	case *array.Float32:
		return values.Value(i), nil
	case *array.Float64:
		return values.Value(i), nil
	case *array.Boolean:
		return values.Value(i), nil
	case *array.String:
		return values.Value(i), nil
	}
	return strconv.ParseInt(values.ValueStr(i), 10, 64)
}

func checkedTime(moment time.Time) (any, error) {
	if moment = moment.UTC(); moment.Year() < 1 || moment.Year() > 9999 {
		return nil, fmt.Errorf("the year %d is outside 1 to 9999", moment.Year())
	}
	return moment, nil
}

func collection(values array.ListLike, i int, t column.Type) (any, error) {
	start, end := values.ValueOffsets(i)
	entries, isMap := values.(*array.Map)
	items, elements, byKey := values.ListValues(), []any{}, map[string]any{}
	if isMap {
		items = entries.Items()
	}
	for j := int(start); j < int(end); j++ {
		item, err := Value(items, j, t.Fields[len(t.Fields)-1])
		if err != nil {
			return nil, err
		}
		if isMap {
			byKey[entries.Keys().ValueStr(j)] = item
		} else {
			elements = append(elements, item)
		}
	}
	if isMap {
		return byKey, nil
	}
	return elements, nil
}

func named(fields []column.Field, values []any) map[string]any {
	members := make(map[string]any, len(fields))
	for i, field := range fields {
		members[field.Name] = values[i]
	}
	return members
}

func plainNumber(number *big.Rat) string {
	digits, _ := number.FloatPrec()
	return number.FloatString(digits)
}

// scalarText spells a value for a column of the type t. isBare means that JSON has no quotes around it.
func (style timeStyle) scalarText(value any, t column.Type) (text string, isBare bool) {
	switch value := value.(type) {
	case string:
		return value, false
	case []byte:
		return base64.StdEncoding.EncodeToString(value), false
	case [16]byte:
		return fmt.Sprintf("%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:]), false
	case time.Time:
		return style.spell(value, t.Kind)
	case time.Duration:
		return time.Time{}.Add(value).Format("15:04:05.999999999"), false
	case *big.Rat:
		digits, _ := value.FloatPrec()
		return value.FloatString(max(digits, t.Scale)), true
	case float32:
		return floatText(float64(value), 32)
	case float64:
		return floatText(value, 64)
	case fmt.Stringer:
		return value.String(), false
	}
	return fmt.Sprint(value), true
}

func floatText(value float64, bits int) (text string, isBare bool) {
	if math.IsInf(value, 0) {
		return map[bool]string{true: "Infinity", false: "-Infinity"}[value > 0], false
	}
	return strconv.FormatFloat(value, 'g', -1, bits), !math.IsNaN(value)
}

// appendJSON follows t where the value fits it, for the order of a row's fields and the spelling of times.
func (style timeStyle) appendJSON(dst []byte, value any, t column.Type) []byte {
	var element column.Type
	if t.Kind == column.List || t.Kind == column.Map {
		element = t.Fields[len(t.Fields)-1].Type
	}
	switch value := value.(type) {
	case nil:
		return append(dst, "null"...)
	case []any:
		dst = append(dst, '[')
		for _, item := range value {
			dst = append(style.appendJSON(dst, item, element), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte{','}), ']')
	case map[string]any:
		fields := t.Fields
		if t.Kind != column.Struct {
			fields = nil
			for _, name := range slices.Sorted(maps.Keys(value)) {
				fields = append(fields, column.Field{Name: name, Type: element})
			}
		}
		dst = append(dst, '{')
		for _, field := range fields {
			if member, present := value[field.Name]; present {
				dst = append(style.appendJSON(append(appendQuoted(dst, field.Name), ':'), member, field.Type), ',')
			}
		}
		return append(bytes.TrimSuffix(dst, []byte{','}), '}')
	}
	text, isBare := style.scalarText(value, t)
	if isBare {
		return append(dst, text...)
	}
	return appendQuoted(dst, text)
}

// appendQuoted leaves text that is not UTF-8 for the JSON decoder to refuse.
func appendQuoted(dst []byte, text string) []byte {
	quoted, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return append(dst, "\"\xff\""...)
	}
	return quoted
}
