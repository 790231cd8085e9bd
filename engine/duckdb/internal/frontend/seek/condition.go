package seek

import (
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
)

type sqlType struct {
	ID string `json:"id"`
}

type expression struct {
	Type     string       `json:"type"`
	Returns  sqlType      `json:"return_type"`
	Children []expression `json:"children"`
	Index    int          `json:"index"`
	Value    struct {
		Type  sqlType         `json:"type"`
		Value json.RawMessage `json:"value"`
	} `json:"value"`
	Ends struct {
		Lower bool `json:"lower_inclusive"`
		Upper bool `json:"upper_inclusive"`
	} `json:"function_data"`
}

const zonedType = "TIMESTAMP WITH TIME ZONE"

var (
	integerTypes = []string{"INTEGER", "BIGINT"}
	// ticksPerDay has the types in which a time is understood.
	ticksPerDay = map[string]int64{
		"DATE": 1, "TIMESTAMP_S": 86400, "TIMESTAMP_MS": 86400e3, "TIMESTAMP": 86400e6, zonedType: 86400e6, "TIMESTAMP_NS": 86400e9,
	}
)

// key returns the metadata key of a plain reference to a column, or "".
func (e expression) key(keys []string) string {
	if e.Type != "BOUND_REF" || e.Index >= len(keys) {
		return ""
	}
	return keys[e.Index]
}

// condition reads a filter's expressions, given the metadata key of each of its input's columns.
type condition struct {
	keys []string
	zone *time.Location
}

// mirrored is each comparison with its sides swapped.
var mirrored = map[string]string{
	"COMPARE_EQUAL":    "COMPARE_EQUAL",
	"COMPARE_LESSTHAN": "COMPARE_GREATERTHAN", "COMPARE_LESSTHANOREQUALTO": "COMPARE_GREATERTHANOREQUALTO",
	"COMPARE_GREATERTHAN": "COMPARE_LESSTHAN", "COMPARE_GREATERTHANOREQUALTO": "COMPARE_LESSTHANOREQUALTO",
}

func (c condition) boxes(e expression) (boxes ranges.Boxes) {
	switch parts := e.Children; {
	case e.Type == "CONJUNCTION_AND":
		for _, part := range parts {
			boxes = boxes.And(c.boxes(part))
		}
	case e.Type == "CONJUNCTION_OR" && len(parts) > 0:
		boxes = ranges.Boxes{}
		for _, part := range parts {
			boxes = boxes.Or(c.boxes(part))
		}
	case e.Type == "COMPARE_IN" && len(parts) > 1:
		boxes = ranges.Boxes{}
		for _, value := range parts[1:] {
			boxes = boxes.Or(c.compare(parts[0], "COMPARE_EQUAL", value))
		}
	case e.Type == "COMPARE_BETWEEN" && len(parts) == 3:
		orEqual := map[bool]string{true: "OREQUALTO"}
		return c.compare(parts[0], "COMPARE_GREATERTHAN"+orEqual[e.Ends.Lower], parts[1]).And(c.compare(parts[0], "COMPARE_LESSTHAN"+orEqual[e.Ends.Upper], parts[2]))
	case mirrored[e.Type] != "" && len(parts) == 2:
		return c.compare(parts[0], e.Type, parts[1]).And(c.compare(parts[1], mirrored[e.Type], parts[0]))
	}
	return boxes
}

func (c condition) compare(subject expression, comparison string, constant expression) ranges.Boxes {
	var value int64
	// A NULL has no value, and the extremes stand for infinity.
	if constant.Type != "VALUE_CONSTANT" || json.Unmarshal(constant.Value.Value, &value) != nil || value <= -math.MaxInt64 || value == math.MaxInt64 {
		return nil
	}
	reference, valueType := subject, constant.Value.Type.ID
	if subject.Type == "OPERATOR_CAST" && len(subject.Children) == 1 {
		reference = subject.Children[0]
	}
	span := map[string]ranges.Span{
		"COMPARE_EQUAL":    {Min: value, Max: value},
		"COMPARE_LESSTHAN": {Min: math.MinInt64, Max: value - 1}, "COMPARE_LESSTHANOREQUALTO": {Min: math.MinInt64, Max: value},
		"COMPARE_GREATERTHAN": {Min: value + 1, Max: math.MaxInt64}, "COMPARE_GREATERTHANOREQUALTO": {Min: value, Max: math.MaxInt64},
	}[comparison]
	box := ranges.WholeTopic
	switch key, isInteger := reference.key(c.keys), slices.Contains(integerTypes, valueType); {
	case key == "partition" && isInteger:
		box.Partition = span
	case key == "offset" && isInteger:
		box.Offset = span
	// Only a lower end can be sought: a later record may have an earlier time.
	case key == "timestamp" && ticksPerDay[valueType] > 0 && span.Min > 0:
		box.Millis.Min = c.earliestMillis(value, valueType, reference.Returns.ID == zonedType)
	default:
		return nil
	}
	return ranges.Boxes{box}
}

// earliestMillis returns a record's time that is surely not after the value. A column without a zone shows that time in UTC,
// and a cast between such a type and a zoned one shifts it by the session's offset, whichever that is around the date.
func (c condition) earliestMillis(value int64, valueType string, columnIsZoned bool) int64 {
	const day, roundingMillis = 24 * time.Hour, 1000
	perDay := ticksPerDay[valueType]
	moment := time.Unix(value/perDay*86400, 0).Add(time.Duration(value%perDay) * (day / time.Duration(perDay)))
	shift := 0
	if columnIsZoned != (valueType == zonedType) {
		_, before := moment.Add(-day).In(c.zone).Zone()
		_, after := moment.Add(day).In(c.zone).Zone()
		if shift = min(before, after); columnIsZoned {
			shift = -max(before, after)
		}
	}
	if valueType == "TIMESTAMP_S" {
		return moment.UnixMilli() + 1000*int64(shift) - roundingMillis
	}
	return moment.UnixMilli() + 1000*int64(shift)
}

// CanUse reports whether a condition on that metadata can narrow a read.
func CanUse(key string) bool { return key == "partition" || key == "offset" || key == "timestamp" }
