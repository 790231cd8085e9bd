package cells

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// textOf returns a JSON string without its quotes, and any other value as it is written.
func textOf(value jsontext.Value) string {
	if value.Kind() != '"' {
		return string(value)
	}
	text, _ := jsontext.AppendUnquote(nil, value) // The only error is invalid UTF-8, which it replaces.
	return string(text)
}

// readScalar reads the next value, which is not null, and spells it as clients get it.
func (r *reader) readScalar(t Type) (string, error) {
	value, err := r.decoder.ReadValue()
	if err != nil {
		return "", err
	}
	return t.spell(textOf(value))
}

// spell turns a backend's text for a scalar into the text that clients get.
func (t Type) spell(text string) (string, error) {
	if t.Respell != nil {
		respelled, err := t.Respell(text)
		if err != nil {
			return "", err
		}
		text = respelled
	}
	switch t.Kind {
	case Boolean:
		truth, err := strconv.ParseBool(text)
		return strconv.FormatBool(truth), err
	case Decimal:
		return spellDecimal(text, t.Scale)
	case Timestamp:
		return spellTimestamp(text), nil
	}
	return text, nil
}

// spellTimestamp makes 2024-02-29 01:02:10.5 of 2024-02-29T01:02:10.500Z.
func spellTimestamp(text string) string {
	text = strings.TrimSuffix(text, "Z")
	text = strings.Replace(text, "T", " ", 1)
	if strings.Contains(text, ".") {
		text = strings.TrimRight(text, "0")
		text = strings.TrimSuffix(text, ".")
	}
	return text
}

var scientific = regexp.MustCompile(`^-?\d+(\.\d+)?[eE][+-]?\d{1,2}$`)

// spellDecimal writes a number with exactly scale digits after the point, and fails if it has more.
// It writes out an exponent: Flink sends 100.00 as 1E+2.
func spellDecimal(text string, scale int) (string, error) {
	if strings.ContainsAny(text, "eE") && scientific.MatchString(text) {
		exact, _ := new(big.Rat).SetString(text)
		digits, _ := exact.FloatPrec()
		text = exact.FloatString(digits)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := strings.TrimPrefix(whole, "-")
	isNumber := digits != "" && strings.Trim(digits+fraction, "0123456789") == ""
	if !isNumber || len(fraction) > scale {
		return "", fmt.Errorf("it is %.100q", text)
	}
	if scale == 0 {
		return whole, nil
	}
	return whole + "." + fraction + strings.Repeat("0", scale-len(fraction)), nil
}
