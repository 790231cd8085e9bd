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

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// This file writes values, in the form that Value describes, as text and as JSON.

// scalarText spells a value for a column of the type t. isBare means that JSON has no quotes around it.
func (style timeStyle) scalarText(value any, t sqltype.Type) (text string, isBare bool) {
	switch value := value.(type) {
	case string:
		return value, false
	case []byte:
		return base64.StdEncoding.EncodeToString(value), false
	case time.Time:
		return style.timeText(value, t.Kind)
	case time.Duration:
		return time.Time{}.Add(value).Format("15:04:05.999999999"), false
	case *big.Rat:
		return decimalText(value, t.Scale), true
	case float32:
		return floatText(float64(value), 32)
	case float64:
		return floatText(value, 64)
	}
	return fmt.Sprint(value), true
}

// decimalText spells a number without an exponent, and with at least minScale digits after its point.
func decimalText(number *big.Rat, minScale int) string {
	digits, _ := number.FloatPrec()
	return number.FloatString(max(digits, minScale))
}

func floatText(value float64, bits int) (text string, isBare bool) {
	switch {
	case math.IsInf(value, 1):
		return "Infinity", false
	case math.IsInf(value, -1):
		return "-Infinity", false
	case math.IsNaN(value):
		return "NaN", false
	}
	return strconv.FormatFloat(value, 'g', -1, bits), true
}

// appendJSON appends a value as JSON. Where the value fits the type t, that gives the order of a row's fields and
// the spelling of times.
func (style timeStyle) appendJSON(dst []byte, value any, t sqltype.Type) []byte {
	switch value := value.(type) {
	case nil:
		return append(dst, "null"...)
	case []any:
		return style.appendJSONArray(dst, value, t)
	case map[string]any:
		return style.appendJSONObject(dst, value, t)
	}
	text, isBare := style.scalarText(value, t)
	if isBare {
		return append(dst, text...)
	}
	return appendQuoted(dst, text)
}

func (style timeStyle) appendJSONArray(dst []byte, items []any, t sqltype.Type) []byte {
	element := elementType(t)
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = style.appendJSON(dst, item, element)
	}
	return append(dst, ']')
}

// appendJSONObject writes the members that a Struct names, or for any other type all of them, sorted by name.
func (style timeStyle) appendJSONObject(dst []byte, members map[string]any, t sqltype.Type) []byte {
	fields := t.Fields
	if t.Kind != sqltype.Struct {
		fields = nil
		for _, name := range slices.Sorted(maps.Keys(members)) {
			fields = append(fields, sqltype.Field{Name: name, Type: elementType(t)})
		}
	}
	dst = append(dst, '{')
	for _, field := range fields {
		member, present := members[field.Name]
		if !present {
			continue
		}
		dst = appendQuoted(dst, field.Name)
		dst = append(dst, ':')
		dst = style.appendJSON(dst, member, field.Type)
		dst = append(dst, ',')
	}
	dst = bytes.TrimSuffix(dst, []byte{','})
	return append(dst, '}')
}

// elementType returns the type of the items of a List or a Map, and otherwise the zero type, which steers nothing.
func elementType(t sqltype.Type) sqltype.Type {
	if t.Kind == sqltype.List || t.Kind == sqltype.Map {
		return t.Element().Type
	}
	return sqltype.Type{}
}

// appendQuoted appends a JSON string. For text that is not UTF-8 it appends one that the JSON decoder refuses.
func appendQuoted(dst []byte, text string) []byte {
	quoted, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return append(dst, "\"\xff\""...)
	}
	return quoted
}
