package seek

import (
	"time"

	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
)

// CanUse reports whether a condition on a column with that metadata key can narrow a read.
func CanUse(key string) bool { return key == "partition" || key == "offset" || key == "timestamp" }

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
	// columns are those of the filter's input.
	columns []column
	zone    *time.Location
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
	above, below := e.betweenComparisons()
	return c.compare(subject, above, lower).And(c.compare(subject, below, upper))
}

// betweenComparisons returns how a BETWEEN compares its subject with its lower and with its upper end.
func (e expression) betweenComparisons() (above, below string) {
	above, below = greater, less
	if e.Details.IncludesLower {
		above = greaterOrEqual
	}
	if e.Details.IncludesUpper {
		below = lessOrEqual
	}
	return above, below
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
	switch key := reference.key(c.columns); {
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
