package format

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// This file converts between Protobuf's scalars and those of columns.

// scalarFits reports whether a field that is no message can be read into a column of a kind, and written from it.
// Each value is still checked against the range of its target.
func scalarFits(field protoreflect.Kind, column sqltype.Kind) bool {
	isFractional := column.IsFloat() || column == sqltype.Decimal
	switch {
	case column == sqltype.String:
		return true
	case field == protoreflect.StringKind:
		return !column.IsNested()
	case field == protoreflect.BytesKind:
		return column == sqltype.Bytes
	case field == protoreflect.BoolKind:
		return column == sqltype.Boolean
	case field == protoreflect.EnumKind:
		return column.IsInteger()
	case field == protoreflect.FloatKind, field == protoreflect.DoubleKind:
		return isFractional
	}
	return column.IsInteger() || isFractional
}

// misfitError says that a field or a message does not go with a column's type.
func misfitError(source protoreflect.Descriptor, column sqltype.Type) error {
	name := string(source.FullName())
	if field, isField := source.(protoreflect.FieldDescriptor); isField {
		name = field.Kind().String()
		switch {
		case field.IsMap():
			name = "map"
		case field.IsList():
			name = "repeated " + name
		}
	}
	return fmt.Errorf("the Protobuf type %s does not go with %s", name, column.SQL())
}

// protoScalarAppender returns a function that appends a value of a field to a column that scalarFits.
func protoScalarAppender(field protoreflect.FieldDescriptor, c *Column) func(protoreflect.Value) error {
	switch field.Kind() {
	case protoreflect.StringKind, protoreflect.BytesKind:
		return func(v protoreflect.Value) error { return appendProtoBytes(c, v.Bytes()) }
	case protoreflect.BoolKind:
		return func(v protoreflect.Value) error { return appendProtoText(c, strconv.FormatBool(v.Bool())) }
	case protoreflect.EnumKind:
		return protoEnumAppender(field.Enum(), c)
	case protoreflect.FloatKind:
		return func(v protoreflect.Value) error { return appendProtoFloat(c, v.Float(), 32) }
	case protoreflect.DoubleKind:
		return func(v protoreflect.Value) error { return appendProtoFloat(c, v.Float(), 64) }
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return func(v protoreflect.Value) error {
			if v.Uint() <= math.MaxInt64 {
				return appendProtoInt(c, int64(v.Uint()))
			}
			return appendProtoText(c, strconv.FormatUint(v.Uint(), 10))
		}
	}
	return func(v protoreflect.Value) error { return appendProtoInt(c, v.Int()) }
}

// protoEnumAppender appends an enum's name to a STRING, and otherwise its number. A value that the schema does not
// name is a number in either.
func protoEnumAppender(enum protoreflect.EnumDescriptor, c *Column) func(protoreflect.Value) error {
	names := map[protoreflect.EnumNumber][]byte{}
	for i := range enum.Values().Len() {
		// Of the aliases of a number the first is its name.
		if value := enum.Values().Get(i); c.Type.Kind == sqltype.String && names[value.Number()] == nil {
			names[value.Number()] = []byte(value.Name())
		}
	}
	return func(v protoreflect.Value) error {
		name, isNamed := names[v.Enum()]
		if !isNamed {
			return appendProtoInt(c, int64(v.Enum()))
		}
		c.Values.AppendBytes(name)
		return nil
	}
}

func appendProtoBytes(c *Column, value []byte) error {
	switch {
	case c.Type.Kind != sqltype.String && c.Type.Kind != sqltype.Bytes:
		return appendProtoText(c, string(value))
	case c.Type.Kind == sqltype.String && !utf8.Valid(value):
		return errors.New("it is not UTF-8; a BYTES column takes anything")
	}
	c.Values.AppendBytes(value)
	return nil
}

func appendProtoInt(c *Column, value int64) error {
	if !c.Type.Kind.IsInteger() {
		return appendProtoText(c, strconv.FormatInt(value, 10))
	}
	// A value fits if its highest bit and all those above it repeat its sign.
	if bits := 8 * c.Type.Width(); value>>(bits-1) != value>>63 {
		return fmt.Errorf("expected an integer of %d bits, but found %d", bits, value)
	}
	c.Values.AppendInt(value)
	return nil
}

func appendProtoFloat(c *Column, value float64, bits int) error {
	if c.Type.Kind.IsFloat() && 8*c.Type.Width() >= bits {
		c.Values.AppendFloat(value)
		return nil
	}
	text, _ := floatText(value, bits)
	return appendProtoText(c, text)
}

// appendProtoText converts by way of text, which serves the pairs of types that are rare.
func appendProtoText(c *Column, text string) error {
	if wanted := (timeStyle{lacksUnitOption: true}).appendScalar(c, []byte(text), true); wanted != "" {
		return wrongValue(wanted, []byte(text))
	}
	return nil
}

// protoScalarOf converts a column's value, in the form that Value gives, for a field that scalarFits.
func protoScalarOf(field protoreflect.FieldDescriptor, value any, t sqltype.Type) (protoreflect.Value, error) {
	text, _ := timeStyle{iso: true}.scalarText(value, t)
	if raw, isBytes := value.([]byte); isBytes {
		text = string(raw)
	}
	if narrow, isFloat := value.(float32); isFloat && field.Kind() == protoreflect.DoubleKind {
		return protoreflect.ValueOfFloat64(float64(narrow)), nil
	}
	converted, ok := parseProtoScalar(field, text)
	if !ok && field.Enum() != nil {
		return converted, fmt.Errorf("%.80q is no value of the enum %s", text, field.Enum().FullName())
	}
	if !ok {
		return converted, fmt.Errorf("%.80q is no %s", text, field.Kind())
	}
	return converted, nil
}

func parseProtoScalar(field protoreflect.FieldDescriptor, text string) (_ protoreflect.Value, ok bool) {
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(text), utf8.ValidString(text)
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte(text)), true
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(text == "true"), text == "true" || text == "false"
	case protoreflect.EnumKind:
		return parseProtoEnum(field.Enum(), text)
	case protoreflect.FloatKind:
		number, err := strconv.ParseFloat(text, 32)
		return protoreflect.ValueOfFloat32(float32(number)), err == nil
	case protoreflect.DoubleKind:
		number, err := strconv.ParseFloat(text, 64)
		return protoreflect.ValueOfFloat64(number), err == nil
	}
	// A DECIMAL or a DOUBLE may hold a whole number, and spell it as 5.00 or 1e+06.
	scaled, isNumber := scaleNumber(text, 0)
	if !isNumber || strings.Trim(scaled.dropped, "0") != "" {
		return protoreflect.Value{}, false
	}
	digits := scaled.integerText()
	switch field.Kind() {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		number, err := strconv.ParseInt(digits, 10, 32)
		return protoreflect.ValueOfInt32(int32(number)), err == nil
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		number, err := strconv.ParseUint(digits, 10, 32)
		return protoreflect.ValueOfUint32(uint32(number)), err == nil
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		number, err := strconv.ParseUint(digits, 10, 64)
		return protoreflect.ValueOfUint64(number), err == nil
	}
	number, err := strconv.ParseInt(digits, 10, 64)
	return protoreflect.ValueOfInt64(number), err == nil
}

// parseProtoEnum takes a value's name or its number. Only an open enum takes a number that it does not name.
func parseProtoEnum(enum protoreflect.EnumDescriptor, text string) (_ protoreflect.Value, ok bool) {
	if named := enum.Values().ByName(protoreflect.Name(text)); named != nil {
		return protoreflect.ValueOfEnum(named.Number()), true
	}
	parsed, err := strconv.ParseInt(text, 10, 32)
	number := protoreflect.EnumNumber(parsed)
	isAllowed := !enum.IsClosed() || enum.Values().ByNumber(number) != nil
	return protoreflect.ValueOfEnum(number), err == nil && isAllowed
}
