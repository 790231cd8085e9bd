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
	if id := values.DataType().ID(); id == arrow.BOOL || arrow.IsInteger(id) || arrow.IsDecimal(id) {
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

func mapFormatter(values *array.Map) (Formatter, error) {
	key, err := jsonFormatter(values.Keys())
	if err != nil {
		return nil, err
	}
	item, err := jsonFormatter(values.Items())
	var name []byte
	return sequenceFormatter(values, '{', '}', func(dst []byte, i int) []byte {
		if name = key(name[:0], i); name[0] == '"' {
			dst = append(dst, name...)
		} else {
			dst = appendQuoted(dst, name)
		}
		return item(append(dst, ':'), i)
	}), err
}

func structFormatter(values *array.Struct) (Formatter, error) {
	fields := values.DataType().(*arrow.StructType).Fields()
	names, members := make([][]byte, len(fields)), make([]Formatter, len(fields))
	for i, field := range fields {
		if i > 0 {
			names[i] = []byte{','}
		}
		names[i] = append(appendQuoted(names[i], []byte(field.Name)), ':')
		var err error
		if members[i], err = jsonFormatter(values.Field(i)); err != nil {
			return nil, err
		}
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, member := range members {
			dst = member(append(dst, names[i]...), row)
		}
		return append(dst, '}')
	}, nil
}
