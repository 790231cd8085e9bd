package cells

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

func textOf(value jsontext.Value) string {
	if value.Kind() != '"' {
		return string(value)
	}
	text, _ := jsontext.AppendUnquote(nil, value) // The only error is invalid UTF-8, which it replaces.
	return string(text)
}

// scalar reads the next value, which is not null, in the spelling of the wire.
func (r *reader) scalar(t Type) (string, error) {
	value, err := r.decoder.ReadValue()
	if err != nil {
		return "", err
	}
	return t.spell(textOf(value))
}

func (t Type) spell(text string) (_ string, err error) {
	if t.Respell != nil {
		if text, err = t.Respell(text); err != nil {
			return "", err
		}
	}
	switch t.Kind {
	case Boolean:
		truth, err := strconv.ParseBool(text)
		return strconv.FormatBool(truth), err
	case Decimal:
		return withScale(text, t.Scale)
	case Timestamp:
		text = strings.Replace(strings.TrimSuffix(text, "Z"), "T", " ", 1)
		if strings.Contains(text, ".") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
	}
	return text, nil
}

var scientific = regexp.MustCompile(`^-?\d+(\.\d+)?[eE][+-]?\d{1,2}$`)

// withScale pads the fraction and writes out an exponent: Flink sends 100.00 as 1E+2.
func withScale(text string, scale int) (string, error) {
	if strings.ContainsAny(text, "eE") && scientific.MatchString(text) {
		exact, _ := new(big.Rat).SetString(text)
		digits, _ := exact.FloatPrec()
		text = exact.FloatString(digits)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := strings.TrimPrefix(whole, "-")
	switch {
	case digits == "" || strings.Trim(digits+fraction, "0123456789") != "" || len(fraction) > scale:
		return "", fmt.Errorf("it is %.100q", text)
	case scale == 0:
		return whole, nil
	}
	return whole + "." + fraction + strings.Repeat("0", scale-len(fraction)), nil
}

// appendJSON respells the next value as the row set encoder spells a nested Arrow value.
func (r *reader) appendJSON(dst []byte, t Type) ([]byte, error) {
	if r.decoder.PeekKind() == 'n' {
		return append(dst, "null"...), r.decoder.SkipValue()
	} else if t.IsNested() {
		return r.appendNested(dst, t)
	}
	text, err := r.scalar(t)
	switch {
	case err != nil:
		return dst, err
	case t.Kind == Float || t.Kind == Double:
		bits := 64
		if t.Kind == Float {
			bits = 32
		}
		value, err := strconv.ParseFloat(text, bits)
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			return strconv.AppendFloat(dst, value, 'g', -1, bits), err
		}
	case t.Kind == Decimal || t.Kind != Binary && carriers[t.Kind] != nil:
		return append(dst, text...), nil
	}
	return jsontext.AppendQuote(dst, text)
}

// appendNested takes a struct as an object in the order of its fields, or as an array.
func (r *reader) appendNested(dst []byte, t Type) ([]byte, error) {
	opening, err := r.decoder.ReadToken()
	if err != nil {
		return dst, err
	}
	named := opening.Kind() == '{'
	if !named && opening.Kind() != '[' || t.Kind != Struct && named != (t.Kind == Map) {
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
		name, member, err := r.startMember(t, i, named)
		if t.Kind != Array {
			dst, _ = jsontext.AppendQuote(dst, name) // textOf has made it valid.
			dst = append(dst, ':')
		}
		if err == nil {
			dst, err = r.appendJSON(dst, member)
		}
		if err != nil {
			return dst, err
		}
	}
	_, err = r.decoder.ReadToken()
	return append(dst, brackets[1]), err
}

func (r *reader) startMember(t Type, index int, named bool) (name string, member Type, err error) {
	switch {
	case t.Kind == Array:
		return "", t.Members[0].Type, nil
	case t.Kind == Map:
		key, err := r.decoder.ReadValue()
		if name = textOf(key); err == nil && name != "null" {
			name, err = t.Members[0].Type.spell(name)
		}
		return name, t.Members[1].Type, err
	case index >= len(t.Members):
		return "", member, fmt.Errorf("it has more than %d fields", len(t.Members))
	case named:
		err = r.decoder.SkipValue()
	}
	return t.Members[index].Name, t.Members[index].Type, err
}
