package sparksql

import (
	"encoding/hex"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

// literal translates a constant of the syntax tree.
func literal(constant syntax.Node) expr {
	text := constant.Text("text")
	switch constant.Text("kind") {
	case "NULL_LITERAL":
		return nullOf(Void)
	case "BOOLEAN":
		return booleanLiteral(text == "true")
	case "STRING":
		return stringLiteral(text)
	case "INTEGER", "NUMERIC":
		return number(text)
	case "HEX":
		return bytesLiteral(text)
	}
	return refuse("the literal %s", text)
}

func bytesLiteral(digits string) expr {
	if _, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits); err != nil {
		return invalid("X'%s' is not hexadecimal", digits)
	}
	e := plain(Binary, "unhex($1)", stringLiteral(digits))
	e.name = "X'" + strings.ToUpper(digits) + "'"
	return e
}

// numberText captures a number's digits with their sign, its exponent and its suffix.
var numberText = regexp.MustCompile(`(?i)^(-?(?:\d+\.?\d*|\.\d+))(e[+-]?\d+)?(y|s|l|f|d|bd)?$`)

var suffixTypes = map[string]Type{"y": TinyInt, "s": SmallInt, "l": BigInt, "f": Float, "d": Double}

// number returns a number as Spark types it.
func number(text string) expr {
	parts := numberText.FindStringSubmatch(text)
	if parts == nil {
		return invalid("%s is no number", text)
	}
	digits, exponent, suffix := parts[1], parts[2], strings.ToLower(parts[3])
	candidates := []Type{Int, BigInt}
	switch t, isTyped := suffixTypes[suffix]; {
	case suffix == "bd":
		return decimalLiteral(digits, exponent)
	case isTyped:
		candidates = []Type{t}
	case exponent != "":
		candidates = []Type{Double}
	}
	for _, t := range candidates {
		if whole, err := strconv.ParseInt(digits+exponent, 10, integralBits[t.kind]); t.isIntegral() && err == nil {
			return literalOf(t, strconv.FormatInt(whole, 10))
		}
		if _, err := strconv.ParseFloat(digits+exponent, floatBits[t.kind]); t.isFloating() && err == nil {
			return literalOf(t, digits+exponent)
		}
	}
	if suffix != "" || exponent != "" {
		return invalid("The number %s does not fit its type", text)
	}
	return decimalLiteral(digits, "")
}

var floatBits = map[kind]int{floatKind: 32, doubleKind: 64}

func decimalLiteral(digits, exponent string) expr {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(digits, "-"), ".")
	power, _ := strconv.ParseInt(strings.TrimLeft(exponent, "eE"), 10, 16)
	scale := len(fraction) - int(power)
	precision := max(len(strings.TrimLeft(whole+fraction, "0")), 1)
	if scale < 0 {
		precision, scale = precision-scale, 0
	}
	precision = max(precision, scale)
	if precision > maxDigits {
		return invalid("The number %s has more than %d digits", digits+exponent, maxDigits)
	}
	value, _ := new(big.Rat).SetString(digits + exponent)
	return literalOf(decimalOf(precision, scale), value.FloatString(scale))
}
