package cells

import (
	"fmt"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// appendJSON reads the next value, and appends it as the row set encoder spells a nested Arrow value.
func (r *reader) appendJSON(dst []byte, t Type) ([]byte, error) {
	if r.decoder.PeekKind() == 'n' {
		return append(dst, "null"...), r.decoder.SkipValue()
	}
	if t.IsNested() {
		return r.appendNested(dst, t)
	}
	text, err := r.readScalar(t)
	if err != nil {
		return dst, err
	}
	switch t.Kind {
	case Float:
		return appendJSONFloat(dst, text, 32)
	case Double:
		return appendJSONFloat(dst, text, 64)
	case Boolean, TinyInt, SmallInt, Int, BigInt, Decimal:
		return append(dst, text...), nil
	}
	return jsontext.AppendQuote(dst, text)
}

// appendJSONFloat appends a number, or a string for NaN and the infinities, which JSON lacks.
func appendJSONFloat(dst []byte, text string, bits int) ([]byte, error) {
	value, err := strconv.ParseFloat(text, bits)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return jsontext.AppendQuote(dst, text)
	}
	return strconv.AppendFloat(dst, value, 'g', -1, bits), err
}

// appendNested is appendJSON for an array, a map or a struct.
// A struct may come as an object in the order of its fields, or as an array.
func (r *reader) appendNested(dst []byte, t Type) ([]byte, error) {
	opening, err := r.decoder.ReadToken()
	if err != nil {
		return dst, err
	}
	isObject := opening.Kind() == '{'
	isArray := opening.Kind() == '['
	fitsType := isObject && t.Kind != Array || isArray && t.Kind != Map
	if !fitsType {
		return dst, fmt.Errorf("it starts with %.100s", opening)
	}

	brackets := "{}"
	if t.Kind == Array {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i := 0; r.decoder.PeekKind() != ']' && r.decoder.PeekKind() != '}'; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		member, err := r.startMember(t, i, isObject)
		if err != nil {
			return dst, err
		}
		if t.Kind != Array {
			dst, _ = jsontext.AppendQuote(dst, member.Name) // textOf has made it valid UTF-8.
			dst = append(dst, ':')
		}
		dst, err = r.appendJSON(dst, member.Type)
		if err != nil {
			return dst, err
		}
	}
	_, err = r.decoder.ReadToken()
	return append(dst, brackets[1]), err
}

// startMember reads up to the value at an index of a nested value of type t. It returns that value's name and type.
func (r *reader) startMember(t Type, index int, isObject bool) (Member, error) {
	switch t.Kind {
	case Array:
		return t.Members[0], nil
	case Map:
		key, err := r.readMapKey(t.Members[0].Type)
		return Member{Name: key, Type: t.Members[1].Type}, err
	}
	if index >= len(t.Members) {
		return Member{}, fmt.Errorf("it has more than %d fields", len(t.Members))
	}
	if isObject {
		// The field's name is taken from the type.
		return t.Members[index], r.decoder.SkipValue()
	}
	return t.Members[index], nil
}

func (r *reader) readMapKey(t Type) (string, error) {
	value, err := r.decoder.ReadValue()
	if err != nil {
		return "", err
	}
	key := textOf(value)
	if key == "null" {
		return key, nil
	}
	return t.spell(key)
}
