package valuetext

import (
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/go-json-experiment/json/jsontext"
)

// jsonFormatter spells values, NULLs too, as JSON. Binary values become base64 strings.
func jsonFormatter(values arrow.Array) (Formatter, error) {
	format, err := jsonValueFormatter(values)
	isNull := NullTest(values)
	return func(dst []byte, i int) []byte {
		if isNull != nil && isNull(i) {
			return append(dst, "null"...)
		}
		return format(dst, i)
	}, err
}

// jsonValueFormatter is jsonFormatter for values that are not NULL.
func jsonValueFormatter(values arrow.Array) (Formatter, error) {
	switch values := values.(type) {
	case *array.Map:
		return mapFormatter(values)
	case array.ListLike:
		element, err := jsonFormatter(values.ListValues())
		return sequenceFormatter(values, '[', ']', element), err
	case *array.Struct:
		return structFormatter(values)
	case array.Union:
		return unionFormatter(values, jsonFormatter)
	case *array.Float32:
		return func(dst []byte, i int) []byte { return appendJSONFloat(dst, float64(values.Value(i)), 32) }, nil
	case *array.Float64:
		return func(dst []byte, i int) []byte { return appendJSONFloat(dst, values.Value(i), 64) }, nil
	}
	text, err := utf8Formatter(values)
	id := values.DataType().ID()
	needsQuotes := id != arrow.BOOL && !arrow.IsInteger(id) && !arrow.IsDecimal(id)
	if !needsQuotes {
		return text, err
	}
	var scratch []byte
	return func(dst []byte, i int) []byte {
		scratch = text(scratch[:0], i)
		return appendQuoted(dst, scratch)
	}, err
}

func appendQuoted(dst, text []byte) []byte {
	// The only error is invalid UTF-8, which has been replaced by then.
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// appendJSONFloat appends a number, or a string for the values that JSON has no number for.
func appendJSONFloat(dst []byte, v float64, bits int) []byte {
	switch {
	case math.IsNaN(v):
		return append(dst, `"NaN"`...)
	case math.IsInf(v, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(v, -1):
		return append(dst, `"-Infinity"`...)
	}
	return strconv.AppendFloat(dst, v, 'g', -1, bits)
}

// sequenceFormatter spells the elements of each list between two brackets, with commas between them.
func sequenceFormatter(values array.ListLike, opening, closing byte, element Formatter) Formatter {
	return func(dst []byte, i int) []byte {
		dst = append(dst, opening)
		start, end := values.ValueOffsets(i)
		for j := start; j < end; j++ {
			if j > start {
				dst = append(dst, ',')
			}
			dst = element(dst, int(j))
		}
		return append(dst, closing)
	}
}

// mapFormatter spells each map as an object. A key that is no string gets quotes, since JSON has no other keys.
func mapFormatter(values *array.Map) (Formatter, error) {
	formatKey, err := jsonFormatter(values.Keys())
	if err != nil {
		return nil, err
	}
	formatItem, err := jsonFormatter(values.Items())
	if err != nil {
		return nil, err
	}
	var key []byte
	formatEntry := func(dst []byte, i int) []byte {
		key = formatKey(key[:0], i)
		if key[0] == '"' {
			dst = append(dst, key...)
		} else {
			dst = appendQuoted(dst, key)
		}
		dst = append(dst, ':')
		return formatItem(dst, i)
	}
	return sequenceFormatter(values, '{', '}', formatEntry), nil
}

func structFormatter(values *array.Struct) (Formatter, error) {
	type member struct {
		// prefix is all that comes before the value: a comma unless it is the first, the name and a colon.
		prefix []byte
		format Formatter
	}
	var members []member
	for i, field := range values.DataType().(*arrow.StructType).Fields() {
		format, err := jsonFormatter(values.Field(i))
		if err != nil {
			return nil, err
		}
		var prefix []byte
		if i > 0 {
			prefix = append(prefix, ',')
		}
		prefix = appendQuoted(prefix, []byte(field.Name))
		members = append(members, member{prefix: append(prefix, ':'), format: format})
	}
	return func(dst []byte, i int) []byte {
		dst = append(dst, '{')
		for _, member := range members {
			dst = append(dst, member.prefix...)
			dst = member.format(dst, i)
		}
		return append(dst, '}')
	}, nil
}
