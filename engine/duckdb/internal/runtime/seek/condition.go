package seek

import (
	"encoding/json"
	"math"
	"time"

	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
)

// CanUse reports whether a condition on a column with that metadata key can narrow a read.
func CanUse(key string) bool { return key == "partition" || key == "offset" || key == "timestamp" }

// expression is a bound expression in DuckDB's plan, with the fields that matter here.
type expression struct {
	Type     string       `json:"type"`
	Returns  sqlType      `json:"return_type"`
	Children []expression `json:"children"`
	// Index is the input column that a reference reads.
	Index int `json:"index"`
	// Constant is the value of a constant.
	Constant struct {
		Type  sqlType         `json:"type"`
		Value json.RawMessage `json:"value"`
	} `json:"value"`
	// Between says which of its ends a BETWEEN includes.
	Between struct {
		IncludesLower bool `json:"lower_inclusive"`
		IncludesUpper bool `json:"upper_inclusive"`
	} `json:"function_data"`
}

type sqlType struct {
	ID string `json:"id"`
}

// metadataKey returns the key of the column if e is a plain reference to one, and otherwise "".
// keys has those of the input's columns.
func (e expression) metadataKey(keys []string) string {
	if e.Type != "BOUND_REF" || e.Index >= len(keys) {
		return ""
	}
	return keys[e.Index]
}

// withoutCast returns the operand if e is a cast, and otherwise e.
func (e expression) withoutCast() expression {
	if e.Type == "OPERATOR_CAST" && len(e.Children) == 1 {
		return e.Children[0]
	}
	return e
}

// finiteConstant returns the value if e is a constant that DuckDB stores as an integer, as it does dates and times.
func (e expression) finiteConstant() (value int64, ok bool) {
	if e.Type != "VALUE_CONSTANT" {
		return 0, false
	}
	// A NULL has no value, and the extremes stand for infinity.
	if err := json.Unmarshal(e.Constant.Value, &value); err != nil {
		return 0, false
	}
	return value, -math.MaxInt64 < value && value < math.MaxInt64
}

// The types of the comparisons.
const (
	equal          = "COMPARE_EQUAL"
	less           = "COMPARE_LESSTHAN"
	lessOrEqual    = "COMPARE_LESSTHANOREQUALTO"
	greater        = "COMPARE_GREATERTHAN"
	greaterOrEqual = "COMPARE_GREATERTHANOREQUALTO"
)

// mirrored is each comparison with its sides swapped.
var mirrored = map[string]string{
	equal:          equal,
	less:           greater,
	lessOrEqual:    greaterOrEqual,
	greater:        less,
	greaterOrEqual: lessOrEqual,
}

// spanOf returns the numbers x for which "x comparison value" holds.
func spanOf(comparison string, value int64) ranges.Span {
	span := ranges.Everything
	switch comparison {
	case equal:
		span = ranges.Span{Min: value, Max: value}
	case less:
		span.Max = value - 1
	case lessOrEqual:
		span.Max = value
	case greater:
		span.Min = value + 1
	case greaterOrEqual:
		span.Min = value
	}
	return span
}

// conditionReader turns the conditions of one filter into the records that may meet them.
// For a condition that it does not understand it gives nil, which is every record.
type conditionReader struct {
	// keys has the metadata key, or "", of each column of the filter's input.
	keys []string
	zone *time.Location
}

// narrow returns those of the wanted records that may meet all the conditions.
func (c conditionReader) narrow(wanted ranges.Boxes, conditions []expression) ranges.Boxes {
	for _, condition := range conditions {
		wanted = wanted.And(c.read(condition))
	}
	return wanted
}

// read returns the records that may meet one condition.
func (c conditionReader) read(e expression) ranges.Boxes {
	switch operands := e.Children; {
	case e.Type == "CONJUNCTION_AND":
		return c.narrow(nil, operands)
	case e.Type == "CONJUNCTION_OR" && len(operands) > 0:
		wanted := ranges.Boxes{}
		for _, operand := range operands {
			wanted = wanted.Or(c.read(operand))
		}
		return wanted
	case e.Type == "COMPARE_IN" && len(operands) > 1:
		wanted := ranges.Boxes{}
		for _, value := range operands[1:] {
			wanted = wanted.Or(c.compare(operands[0], equal, value))
		}
		return wanted
	case e.Type == "COMPARE_BETWEEN" && len(operands) == 3:
		return c.readBetween(e)
	case mirrored[e.Type] != "" && len(operands) == 2:
		// The column may be on either side.
		left, right := operands[0], operands[1]
		return c.compare(left, e.Type, right).And(c.compare(right, mirrored[e.Type], left))
	}
	return nil
}

func (c conditionReader) readBetween(e expression) ranges.Boxes {
	subject, lower, upper := e.Children[0], e.Children[1], e.Children[2]
	above, below := greater, less
	if e.Between.IncludesLower {
		above = greaterOrEqual
	}
	if e.Between.IncludesUpper {
		below = lessOrEqual
	}
	return c.compare(subject, above, lower).And(c.compare(subject, below, upper))
}

// compare returns the records for which "subject comparison constant" may hold.
func (c conditionReader) compare(subject expression, comparison string, constant expression) ranges.Boxes {
	value, ok := constant.finiteConstant()
	if !ok {
		return nil
	}
	span := spanOf(comparison, value)
	valueType := constant.Constant.Type.ID
	isInteger := valueType == "INTEGER" || valueType == "BIGINT"
	reference := subject.withoutCast()

	box := ranges.WholeTopic
	switch key := reference.metadataKey(c.keys); {
	case key == "partition" && isInteger:
		box.Partition = span
	case key == "offset" && isInteger:
		box.Offset = span
	case key == "timestamp" && isTimeType(valueType) && span.Min > 0:
		// Only a lower end can be sought: a later record may have an earlier time.
		box.Millis.Min = earliestMillis(value, valueType, reference.Returns.ID, c.zone)
	default:
		return nil
	}
	return ranges.Boxes{box}
}
