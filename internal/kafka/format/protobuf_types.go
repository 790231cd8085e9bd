package format

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tailgate-sql/tailgate/internal/kafka/protobuf"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// maxSchemaMembers is how many members of rows are inferred from a schema before further nested rows become JSON.
// A small schema whose types use each other several times can otherwise unfold into millions.
const maxSchemaMembers = 2000

// protoScalarTypes has the narrowest type that holds every value of each kind of scalar.
var protoScalarTypes = map[protoreflect.Kind]sqltype.Type{
	protoreflect.BoolKind:     {Kind: sqltype.Boolean},
	protoreflect.Int32Kind:    {Kind: sqltype.Int},
	protoreflect.Sint32Kind:   {Kind: sqltype.Int},
	protoreflect.Sfixed32Kind: {Kind: sqltype.Int},
	protoreflect.Uint32Kind:   {Kind: sqltype.BigInt},
	protoreflect.Fixed32Kind:  {Kind: sqltype.BigInt},
	protoreflect.Int64Kind:    {Kind: sqltype.BigInt},
	protoreflect.Sint64Kind:   {Kind: sqltype.BigInt},
	protoreflect.Sfixed64Kind: {Kind: sqltype.BigInt},
	protoreflect.Uint64Kind:   {Kind: sqltype.Decimal, Precision: 20},
	protoreflect.Fixed64Kind:  {Kind: sqltype.Decimal, Precision: 20},
	protoreflect.FloatKind:    {Kind: sqltype.Float},
	protoreflect.DoubleKind:   {Kind: sqltype.Double},
	protoreflect.StringKind:   stringType,
	protoreflect.EnumKind:     stringType,
	protoreflect.BytesKind:    {Kind: sqltype.Bytes},
}

// inferProtoColumns returns a column for each field of a message, or one for a message that stands for one value.
func inferProtoColumns(message protoreflect.MessageDescriptor, isKey bool, log func(string)) []sqltype.Field {
	in := protoInference{log: log}
	if isWellKnownValue(message) {
		return []sqltype.Field{{Name: partName(isKey), Type: in.messageType(message)}}
	}
	return in.members(message)
}

// protoInference converts the types of one message.
type protoInference struct {
	log func(string)
	// enclosing has the messages that are being converted, from the outermost.
	enclosing   []protoreflect.MessageDescriptor
	memberCount int
}

func (in *protoInference) members(message protoreflect.MessageDescriptor) []sqltype.Field {
	in.enclosing = append(in.enclosing, message)
	in.memberCount += message.Fields().Len()
	var members []sqltype.Field
	isTaken := map[string]bool{}
	for i, name := range protoFieldNames(message) {
		if isTaken[strings.ToLower(name)] {
			in.log(fmt.Sprintf("The field %s of %s gets no column, since another has that name in another letter case.",
				name, message.FullName()))
			continue
		}
		isTaken[strings.ToLower(name)] = true
		members = append(members, sqltype.Field{Name: name, Type: in.fieldType(message.Fields().Get(i))})
	}
	in.enclosing = in.enclosing[:len(in.enclosing)-1]
	return members
}

func (in *protoInference) fieldType(field protoreflect.FieldDescriptor) sqltype.Type {
	switch {
	case field.IsMap():
		t := sqltype.MapOf(in.valueType(field.MapValue()))
		// A uint64 would be a DECIMAL, which is no key of a map, so it stays text.
		if key := protoScalarTypes[field.MapKey().Kind()]; key.Kind != sqltype.Decimal {
			t.Fields[0].Type = key
		}
		return t
	case field.IsList():
		return sqltype.ListOf(in.valueType(field))
	}
	return in.valueType(field)
}

// valueType returns the type of a field's single value, or of its elements.
func (in *protoInference) valueType(field protoreflect.FieldDescriptor) sqltype.Type {
	message := field.Message()
	if message == nil {
		return protoScalarTypes[field.Kind()]
	}
	if message.FullName() == confluentDecimal && protobuf.IsBuiltIn(message) {
		precision, scale, isAnnotated := protobuf.DecimalSize(field)
		if precision == 0 {
			precision = sqltype.MaxDecimalDigits
		}
		if isAnnotated && 0 <= scale && scale <= precision && precision <= sqltype.MaxDecimalDigits {
			return sqltype.Type{Kind: sqltype.Decimal, Precision: precision, Scale: scale}
		}
	}
	return in.messageType(message)
}

// messageType returns a ROW, the type of the value that a message stands for, or a STRING for its JSON.
func (in *protoInference) messageType(message protoreflect.MessageDescriptor) sqltype.Type {
	if valueType, found := valueTypeOf(message); found {
		return valueType.inferred
	}
	if wrapped := wrappedField(message); wrapped != nil {
		return protoScalarTypes[wrapped.Kind()]
	}
	// Each message may add a list and a row to the depth of the type.
	isTooLarge := len(in.enclosing) >= maxInferredDepth || in.memberCount > maxSchemaMembers
	if isWellKnownValue(message) || message.Fields().Len() == 0 || slices.Contains(in.enclosing, message) || isTooLarge {
		return stringType
	}
	return sqltype.StructOf(in.members(message))
}
