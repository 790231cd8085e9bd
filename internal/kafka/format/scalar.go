package format

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// appendScalar converts text, from JSON or CSV, to a value of a column that is not nested, and appends that.
// If the text does not fit, it returns a description of what would have, and otherwise "".
func (style timeStyle) appendScalar(c *Column, text []byte, quoted bool) (wanted string) {
	if quoted && c.Type.Kind != sqltype.String {
		text = bytes.TrimSpace(text)
	}
	switch c.Type.Kind {
	case sqltype.String:
		if !utf8.Valid(text) {
			return "text in UTF-8"
		}
		c.Values.AppendBytes(text)
	case sqltype.Bytes:
		decoded, err := decodeBase64(text)
		if err != nil || !quoted {
			return "a base64 string"
		}
		c.Values.AppendBytes(decoded)
	case sqltype.Boolean:
		return appendBoolean(c, text)
	case sqltype.TinyInt, sqltype.SmallInt, sqltype.Int, sqltype.BigInt:
		bits := 8 * c.Type.Width()
		value, ok := parseInteger(text, bits)
		if !ok {
			return fmt.Sprintf("an integer of %d bits", bits)
		}
		c.Values.AppendInt(value)
	case sqltype.Float, sqltype.Double:
		bits := 8 * c.Type.Width()
		value, err := parseFloat(text, bits)
		if err != nil {
			return fmt.Sprintf("a floating-point number of %d bits", bits)
		}
		c.Values.AppendFloat(value)
	case sqltype.Decimal:
		return appendDecimal(c, text)
	case sqltype.Date:
		return appendDate(c, text)
	case sqltype.Time:
		return appendTimeOfDay(c, text)
	default:
		return style.appendTimestamp(c, text)
	}
	return ""
}

// decodeBase64 passes over blanks, as Flink does.
func decodeBase64(text []byte) ([]byte, error) {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return base64.StdEncoding.AppendDecode(nil, bytes.Join(bytes.Fields(text), nil))
	}
	return decoded, nil
}

// The spellings of a BOOLEAN, in any letter case. Flink takes all but "true" for false, even 1 and "yes".
var (
	trueWords  = []string{"true", "t", "yes", "y", "1"}
	falseWords = []string{"false", "f", "no", "n", "0"}
)

// appendBoolean is appendScalar for a BOOLEAN.
func appendBoolean(c *Column, text []byte) (wanted string) {
	for i := range trueWords {
		switch {
		case strings.EqualFold(string(text), trueWords[i]):
			c.Values.AppendInt(1)
			return ""
		case strings.EqualFold(string(text), falseWords[i]):
			c.Values.AppendInt(0)
			return ""
		}
	}
	return "true or false"
}

// parseFloat reads a float of so many bits. It also takes Java's literals, such as 1.5f and 2d.
func parseFloat(text []byte, bits int) (float64, error) {
	if last := len(text) - 1; last > 0 && isDigit(text[last-1]) && strings.IndexByte("dDfF", text[last]) >= 0 {
		text = text[:last]
	}
	return strconv.ParseFloat(string(text), bits)
}

// parseInteger reads an integer that fits so many bits. It also takes 1.0 and 1e3, which lose nothing.
func parseInteger(text []byte, bits int) (int64, bool) {
	if value, ok := usualNumber(text, 0); ok {
		// A value fits if its highest bit and all those above it repeat its sign.
		return value, value>>(bits-1) == value>>63
	}
	n, ok := scaleNumber(string(text), 0)
	if !ok || strings.Trim(n.dropped, "0") != "" {
		return 0, false
	}
	value, err := strconv.ParseInt(n.integerText(), 10, bits)
	return value, err == nil
}

// appendDecimal is appendScalar for a DECIMAL. It rounds half away from zero, as Flink does, and never goes through
// a float.
func appendDecimal(c *Column, text []byte) (wanted string) {
	precision, scale := c.Type.Precision, c.Type.Scale
	unscaled, isUsual := usualNumber(text, scale)
	if isUsual && max(unscaled, -unscaled) < powersOfTen[min(precision, int64Digits)] {
		c.Values.AppendInt(unscaled)
		return ""
	}
	n, isNumber := scaleNumber(string(text), scale)
	n = n.rounded()
	// The digits have been checked, so parsing them cannot fail.
	switch {
	case !isNumber || len(n.digits) > precision:
		return fmt.Sprintf("a number that fits DECIMAL(%d,%d)", precision, scale)
	case len(n.digits) <= int64Digits:
		small, _ := strconv.ParseInt(n.integerText(), 10, 64)
		c.Values.AppendInt(small)
	default:
		large, _ := new(big.Int).SetString(n.integerText(), 10)
		c.Values.AppendBigInt(large)
	}
	return ""
}

// scaledNumber is a number times a power of ten, as text that is split at the decimal point.
type scaledNumber struct {
	sign string
	// digits come before the point. They have no leading zero, so zero has none at all.
	digits string
	// dropped come after the point.
	dropped string
}

// integerText returns the part before the point, with its sign.
func (n scaledNumber) integerText() string { return n.sign + "0" + n.digits }

// rounded returns the nearest integer, with halves going away from zero.
func (n scaledNumber) rounded() scaledNumber {
	if n.dropped != "" && n.dropped[0] >= '5' {
		magnitude, _ := new(big.Int).SetString("0"+n.digits, 10)
		n.digits = magnitude.Add(magnitude, big.NewInt(1)).String()
	}
	n.dropped = ""
	return n
}

// scaleNumber multiplies a number by ten to the power of scale. It fails for text that is no number, and for a
// result that has more digits before the point than any column.
func scaleNumber(text string, scale int) (n scaledNumber, ok bool) {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		n.sign, text = text[:1], text[1:]
	}
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(text[at+1:], 10, 32)
		if err != nil {
			return n, false
		}
		text = text[:at]
		scale += int(exponent)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	all := whole + fraction
	if all == "" || strings.ContainsFunc(all, func(r rune) bool { return r < '0' || r > '9' }) {
		return n, false
	}
	significant := strings.TrimLeft(all, "0")
	if significant == "" {
		return n, true
	}
	// point is how many of the significant digits come before the point.
	point := len(significant) - len(fraction) + scale
	switch {
	case point > sqltype.MaxDecimalDigits:
		return n, false
	case point < 0:
		// One zero stands for all that follow the point, since only the first digit decides the rounding.
		n.dropped = "0" + significant
	case point <= len(significant):
		n.digits, n.dropped = significant[:point], significant[point:]
	default:
		n.digits = significant + strings.Repeat("0", point-len(significant))
	}
	return n, true
}
