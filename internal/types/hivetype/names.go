package hivetype

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

const uint64Digits = 20

// bases lists the Arrow types that clients do not see as STRING.
var bases = map[arrow.Type]string{
	arrow.NULL:    "NULL",
	arrow.BOOL:    "BOOLEAN",
	arrow.INT8:    "TINYINT",
	arrow.INT16:   "SMALLINT",
	arrow.INT32:   "INT",
	arrow.INT64:   "BIGINT",
	arrow.FLOAT32: "FLOAT",
	arrow.FLOAT64: "DOUBLE",

	// An unsigned integer takes the next wider signed type.
	arrow.UINT8:  "SMALLINT",
	arrow.UINT16: "INT",
	arrow.UINT32: "BIGINT",
	arrow.UINT64: "DECIMAL",

	arrow.DECIMAL32:  "DECIMAL",
	arrow.DECIMAL64:  "DECIMAL",
	arrow.DECIMAL128: "DECIMAL",
	arrow.DECIMAL256: "DECIMAL",

	arrow.BINARY:            "BINARY",
	arrow.LARGE_BINARY:      "BINARY",
	arrow.BINARY_VIEW:       "BINARY",
	arrow.FIXED_SIZE_BINARY: "BINARY",

	arrow.DATE32:    "DATE",
	arrow.DATE64:    "DATE",
	arrow.TIMESTAMP: "TIMESTAMP",

	arrow.LIST:            "ARRAY",
	arrow.LARGE_LIST:      "ARRAY",
	arrow.FIXED_SIZE_LIST: "ARRAY",
	arrow.LIST_VIEW:       "ARRAY",
	arrow.LARGE_LIST_VIEW: "ARRAY",
	arrow.MAP:             "MAP",
	arrow.STRUCT:          "STRUCT",
}

// Base returns the first word of the type that clients see for an Arrow type.
func Base(dataType arrow.DataType) string { return cmp.Or(bases[dataType.ID()], "STRING") }

// Name returns the whole type that clients see for an Arrow type, such as ARRAY<DECIMAL(10,2)>.
// letterCase, such as strings.ToUpper, applies to all but the names of fields.
func Name(dataType arrow.DataType, letterCase func(string) string) string {
	base := letterCase(Base(dataType))
	switch dataType := dataType.(type) {
	case arrow.DecimalType:
		return fmt.Sprintf("%s(%d,%d)", base, dataType.GetPrecision(), dataType.GetScale())
	case *arrow.Uint64Type:
		return fmt.Sprintf("%s(%d,0)", base, uint64Digits)
	case *arrow.MapType:
		return base + "<" + Name(dataType.KeyType(), letterCase) + "," + Name(dataType.ItemType(), letterCase) + ">"
	case arrow.ListLikeType:
		return base + "<" + Name(dataType.Elem(), letterCase) + ">"
	case *arrow.StructType:
		members := make([]string, dataType.NumFields())
		for i, field := range dataType.Fields() {
			members[i] = field.Name + ":" + Name(field.Type, letterCase)
		}
		return base + "<" + strings.Join(members, ",") + ">"
	}
	return base
}

// OfField returns the type that clients see for a field: the one that it declares, or else that of its values.
func OfField(field arrow.Field) string {
	return cmp.Or(Declared(field), Name(field.Type, strings.ToUpper))
}
