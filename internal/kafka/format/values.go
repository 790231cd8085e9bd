package format

import (
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// Value returns a cell of an Arrow column that has been cast to the field's type, in the form that encoders take.
//
// That form is one of nil, bool, int64, a float, string, []byte, *big.Rat,
// time.Time, time.Duration for a time of day, []any, or map[string]any for a map or a row.
func Value(values arrow.Array, row int, field sqltype.Field) (any, error) {
	if values.IsNull(row) {
		if field.NotNull {
			return nil, fmt.Errorf("%s is NOT NULL", field.Name)
		}
		return nil, nil
	}
	switch values := values.(type) {
	case *array.Struct:
		return structValue(values, row, field.Type.Fields)
	case *array.Map:
		return mapValue(values, row, field.Type.Element())
	case array.ListLike:
		return listValue(values, row, field.Type.Element())
	case interface{ Value(int) []byte }:
		// The copy is never nil, which would stand for a tombstone.
		return append([]byte{}, values.Value(row)...), nil
	case *array.Date32:
		return checkedTime(time.Unix(int64(values.Value(row))*secondsPerDay, 0))
	case *array.Timestamp:
		unit := values.DataType().(*arrow.TimestampType).Unit
		return checkedTime(values.Value(row).ToTime(unit))
	case *array.Time64:
		return time.Duration(values.Value(row)) * time.Microsecond, nil
	case *array.Decimal128:
		divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(field.Type.Scale)), nil)
		return new(big.Rat).SetFrac(values.Value(row).BigInt(), divisor), nil
	case *array.Float32:
		return values.Value(row), nil
	case *array.Float64:
		return values.Value(row), nil
	case *array.Boolean:
		return values.Value(row), nil
	case *array.String:
		return values.Value(row), nil
	}
	// Only the integers are left.
	return strconv.ParseInt(values.ValueStr(row), 10, 64)
}

// checkedTime returns a moment in UTC, or an error if its year does not have four digits.
func checkedTime(moment time.Time) (any, error) {
	moment = moment.UTC()
	if moment.Year() < 1 || moment.Year() > 9999 {
		return nil, fmt.Errorf("the year %d is outside 1 to 9999", moment.Year())
	}
	return moment, nil
}

func structValue(values *array.Struct, row int, fields []sqltype.Field) (any, error) {
	members := map[string]any{}
	for i, field := range fields {
		member, err := Value(values.Field(i), row, field)
		if err != nil {
			return nil, err
		}
		members[field.Name] = member
	}
	return members, nil
}

func mapValue(values *array.Map, row int, element sqltype.Field) (any, error) {
	entries := map[string]any{}
	start, end := values.ValueOffsets(row)
	for i := int(start); i < int(end); i++ {
		item, err := Value(values.Items(), i, element)
		if err != nil {
			return nil, err
		}
		entries[values.Keys().ValueStr(i)] = item
	}
	return entries, nil
}

func listValue(values array.ListLike, row int, element sqltype.Field) (any, error) {
	items := []any{}
	start, end := values.ValueOffsets(row)
	for i := int(start); i < int(end); i++ {
		item, err := Value(values.ListValues(), i, element)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// byName returns a row's values by the names of their fields.
func byName(fields []sqltype.Field, values []any) map[string]any {
	members := make(map[string]any, len(fields))
	for i, field := range fields {
		members[field.Name] = values[i]
	}
	return members
}
