package format

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

// appendScalar converts the text of a JSON value. If that does not fit, it returns what would have.
func (style timeStyle) appendScalar(values *column.Vector, text []byte, quoted bool) (wanted string) {
	t := &values.Type
	switch t.Kind {
	case column.String:
		values.AppendBytes(text)
	case column.Bytes:
		decoded, err := base64.StdEncoding.AppendDecode(nil, text)
		if err != nil || !quoted {
			return "a base64 string"
		}
		values.AppendBytes(decoded)
	case column.Boolean:
		switch {
		case strings.EqualFold(string(text), "true"):
			values.AppendInt(1)
		case strings.EqualFold(string(text), "false"):
			values.AppendInt(0)
		default:
			return "true or false"
		}
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		value, ok := parseInteger(text, 8*t.Width())
		if !ok {
			return fmt.Sprintf("an integer of %d bits", 8*t.Width())
		}
		values.AppendInt(value)
	case column.Float, column.Double:
		value, err := strconv.ParseFloat(string(text), 8*t.Width())
		if err != nil {
			return fmt.Sprintf("a floating-point number of %d bits", 8*t.Width())
		}
		values.AppendFloat(value)
	case column.Decimal:
		if unscaled, ok := usualNumber(text, t.Scale); ok && max(unscaled, -unscaled) < powersOfTen[min(t.Precision, int64Digits)] {
			values.AppendInt(unscaled)
		} else if !appendDecimal(values, string(text)) {
			return fmt.Sprintf("a number that fits DECIMAL(%d,%d)", t.Precision, t.Scale)
		}
	default:
		return style.appendTemporal(values, text)
	}
	return ""
}

// parseInteger also takes 1.0 and 1e3, which lose nothing.
func parseInteger(text []byte, bits int) (int64, bool) {
	if value, ok := usualNumber(text, 0); ok {
		return value, value>>(bits-1) == value>>63
	}
	n, ok := scaleNumber(string(text), 0)
	if !ok || strings.Trim(n.dropped, "0") != "" {
		return 0, false
	}
	value, err := strconv.ParseInt(n.sign+"0"+n.digits, 10, bits)
	return value, err == nil
}

// appendDecimal rounds half away from zero, as Flink does, and never goes through a float.
func appendDecimal(values *column.Vector, text string) bool {
	n, ok := scaleNumber(text, values.Type.Scale)
	if !ok {
		return false
	}
	if n.dropped != "" && n.dropped[0] >= '5' {
		rounded, _ := new(big.Int).SetString("0"+n.digits, 10)
		n.digits = rounded.Add(rounded, big.NewInt(1)).String()
	}
	switch {
	case len(n.digits) > values.Type.Precision:
		return false
	case len(n.digits) <= int64Digits:
		unscaled, _ := strconv.ParseInt(n.sign+"0"+n.digits, 10, 64)
		values.AppendInt(unscaled)
	default:
		unscaled, _ := new(big.Int).SetString(n.sign+n.digits, 10)
		values.AppendBigInt(unscaled)
	}
	return true
}

// scaledNumber is a number times a power of ten, split at the decimal point. digits has no leading zero.
type scaledNumber struct{ sign, digits, dropped string }

// scaleNumber fails for text that is no number, or has more digits before the point than any column.
func scaleNumber(text string, scale int) (n scaledNumber, ok bool) {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		n.sign, text = text[:1], text[1:]
	}
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(text[at+1:], 10, 32)
		if err != nil {
			return n, false
		}
		text, scale = text[:at], scale+int(exponent)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	all := whole + fraction
	if all == "" || strings.ContainsFunc(all, func(r rune) bool { return r < '0' || r > '9' }) {
		return n, false
	}
	significant := strings.TrimLeft(all, "0")
	switch point := len(significant) - len(fraction) + scale; {
	case significant == "":
	case point > column.MaxDecimalDigits:
		return n, false
	case point < 0:
		n.dropped = "0" + significant
	case point <= len(significant):
		n.digits, n.dropped = significant[:point], significant[point:]
	default:
		n.digits = significant + strings.Repeat("0", point-len(significant))
	}
	return n, true
}
