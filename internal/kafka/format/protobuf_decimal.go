package format

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tailgate-sql/tailgate/internal/kafka/protobuf"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// This file reads and writes Confluent's Decimal. That has an unscaled value in big-endian two's complement, a
// precision and a scale, as Java's BigDecimal does.

func readProtoDecimal(c *Column, fields *protobuf.Scanner) error {
	encoded, scale := fields.Scalar(0).Bytes(), int(fields.Scalar(2).Int())
	if len(encoded) == 0 {
		encoded = []byte{0}
	}
	unscaled, isSmall := smallTwosComplement(encoded)
	limit := powersOfTen[min(c.Type.Precision, int64Digits)]
	if isSmall && c.Type.Kind == sqltype.Decimal && c.Type.Scale == scale && -limit < unscaled && unscaled < limit {
		c.Values.AppendInt(unscaled)
		return nil
	}
	text, ok := spellUnscaled(encoded, scale)
	if !ok {
		return fmt.Errorf("a decimal of %d bytes with the scale %d is too large", len(encoded), scale)
	}
	return appendProtoText(c, text)
}

// plainDecimal matches the text that a decimal is written from.
var plainDecimal = regexp.MustCompile(`^[-+]?\d{1,1000}(\.\d{1,1000})?$`)

// writeProtoDecimal keeps to the precision and the scale of the field's annotation, and never rounds.
func writeProtoDecimal(value any, t sqltype.Type, field protoreflect.FieldDescriptor) ([]any, error) {
	text, _ := timeStyle{}.scalarText(value, t)
	if !plainDecimal.MatchString(text) {
		return nil, fmt.Errorf("%.80q is no decimal", text)
	}
	number, _ := new(big.Rat).SetString(text) // It has just been checked.
	precision, scale, isAnnotated := protobuf.DecimalSize(field)
	if !isAnnotated {
		_, fraction, _ := strings.Cut(text, ".")
		scale = len(fraction)
	}
	unscaled, isExact := unscaledAt(number, scale)
	digits := len(new(big.Int).Abs(unscaled).String())
	if !isExact || precision > 0 && digits > precision {
		return nil, fmt.Errorf("%.80s does not fit the field's precision %d and scale %d", text, precision, scale)
	}
	return []any{twosComplementOf(unscaled), uint32(digits), int32(scale)}, nil
}

// unscaledAt returns a number times ten to the power of scale, and whether that is whole.
func unscaledAt(number *big.Rat, scale int) (_ *big.Int, isExact bool) {
	scaled := new(big.Rat).Mul(number, tenToThe(scale))
	return scaled.Num(), scaled.IsInt()
}

func tenToThe(exponent int) *big.Rat {
	magnitude := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(exponent, -exponent))), nil)
	power := new(big.Rat).SetInt(magnitude)
	if exponent < 0 {
		power.Inv(power)
	}
	return power
}

// twosComplementOf returns a number in as few big-endian bytes as hold it and its sign.
func twosComplementOf(number *big.Int) []byte {
	if number.Sign() >= 0 {
		return number.FillBytes(make([]byte, number.BitLen()/8+1))
	}
	encoded := twosComplementOf(new(big.Int).Not(number))
	for i := range encoded {
		encoded[i] = ^encoded[i]
	}
	return encoded
}
