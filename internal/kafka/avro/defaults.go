package avro

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
)

// maxDefaultWork bounds the values and bytes of all defaults, which can include each other many times over.
const maxDefaultWork = 1 << 24

// defaultEncoder turns the JSON of defaults into Avro's encoding, so that they are read like any other value.
type defaultEncoder struct {
	work int
	// active has the fields whose defaults are being encoded. One that includes itself does not fit.
	active []*Field
}

func encodeDefaults(fields []*Field) error {
	var e defaultEncoder
	for _, field := range fields {
		if encoded, fits := e.appendField([]byte{}, field); fits {
			field.Default = encoded
		}
	}
	if e.work > maxDefaultWork {
		return errors.New("its defaults are too large")
	}
	return nil
}

func (e *defaultEncoder) appendField(dst []byte, field *Field) (_ []byte, fits bool) {
	if !field.HasDefault || len(e.active) > maxDepth || slices.Contains(e.active, field) {
		return nil, false
	}
	e.active = append(e.active, field)
	dst, fits = e.append(dst, field.Type, field.defaultJSON)
	e.active = e.active[:len(e.active)-1]
	return dst, fits
}

func (e *defaultEncoder) append(dst []byte, s *Schema, node any) (_ []byte, fits bool) {
	text, isText := node.(string)
	number, _ := node.(json.Number)
	e.work += 1 + len(e.active) + len(text) + len(number) + len(s.Symbols)
	if e.work > maxDefaultWork {
		return nil, false
	}
	switch s.Kind {
	case Null:
		return dst, node == nil
	case Boolean:
		value, ok := node.(bool)
		return appendBoolean(dst, value), ok
	case Int, Long:
		value, ok := wholeNumber(number)
		return binary.AppendVarint(dst, value), ok && fitsKind(value, s.Kind)
	case Float, Double:
		// Java reads a string too, which is how NaN is spelled.
		value, err := strconv.ParseFloat(text+string(number), 64)
		return appendFloat(dst, value, s.Kind), err == nil
	case String:
		return appendBytes(dst, text), isText
	case Bytes, Fixed:
		data, ok := latin1(text)
		dst, fits = appendBytesOf(dst, s, data)
		return dst, isText && ok && fits
	case Enum:
		index := slices.Index(s.Symbols, text)
		return binary.AppendVarint(dst, int64(index)), isText && index >= 0
	case Union:
		for i, branch := range s.Branches {
			if encoded, fits := e.append(binary.AppendVarint(dst, int64(i)), branch, node); fits {
				return encoded, true
			}
		}
		return nil, false
	case Record:
		return e.appendRecord(dst, s, node)
	case Array:
		return e.appendArray(dst, s, node)
	}
	return e.appendMap(dst, s, node)
}

func (e *defaultEncoder) appendRecord(dst []byte, s *Schema, node any) (_ []byte, fits bool) {
	members, fits := node.(map[string]any)
	for i := 0; fits && i < len(s.Fields); i++ {
		if member, ok := members[s.Fields[i].Name]; ok {
			dst, fits = e.append(dst, s.Fields[i].Type, member)
		} else {
			dst, fits = e.appendField(dst, s.Fields[i])
		}
	}
	return dst, fits
}

func (e *defaultEncoder) appendArray(dst []byte, s *Schema, node any) (_ []byte, fits bool) {
	items, fits := node.([]any)
	dst = appendCount(dst, len(items))
	for i := 0; fits && i < len(items); i++ {
		dst, fits = e.append(dst, s.Items, items[i])
	}
	return append(dst, 0), fits
}

func (e *defaultEncoder) appendMap(dst []byte, s *Schema, node any) (_ []byte, fits bool) {
	entries, fits := node.(map[string]any)
	dst = appendCount(dst, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		e.work += len(key) + len(entries)/16
		if dst, fits = e.append(appendBytes(dst, key), s.Items, entries[key]); !fits {
			break
		}
	}
	return append(dst, 0), fits
}

// wholeNumber reads an integer, also as 1.0 or 1e3.
func wholeNumber(number json.Number) (int64, bool) {
	if value, err := number.Int64(); err == nil {
		return value, true
	}
	value, err := number.Float64()
	return int64(value), err == nil && value == math.Trunc(value) && math.Abs(value) < 1<<63
}

// latin1 returns the bytes that a default spells with one character each.
func latin1(text string) (data []byte, ok bool) {
	for _, character := range text {
		if character > math.MaxUint8 {
			return nil, false
		}
		data = append(data, byte(character))
	}
	return data, true
}
