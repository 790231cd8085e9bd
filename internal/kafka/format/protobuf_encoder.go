package format

import (
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/protobuf"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// protoFiller puts a column's value, which is not nil and is in the form that Value gives, into a message.
type protoFiller func(message protoreflect.Message, value any) error

// protoConverter returns a column's value as a single value of a field, or as one of its elements.
type protoConverter func(value any) (protoreflect.Value, error)

// protoWriter matches columns with the fields of one schema's messages. What it plans fills a dynamic message, so that
// the Protobuf library decides the bytes.
type protoWriter struct {
	options protoOptions
	env     Env
	schema  *protobuf.Schema
}

// newEncoder returns an encoder that writes each message after the prefix.
func (w protoWriter) newEncoder(
	prefix []byte, descriptor protoreflect.MessageDescriptor, fields []sqltype.Field,
) (Encoder, error) {
	isSingle := len(fields) == 1 && isOneValue(descriptor, fields[0])
	rowType := sqltype.StructOf(fields)
	if isSingle {
		rowType = fields[0].Type
	}
	fill, err := w.planNested(descriptor, nil, rowType)
	if err != nil {
		return nil, engine.Errorf(engine.Invalid, "The columns cannot be written as the message %s: %w",
			descriptor.FullName(), err)
	}
	return func(values []any) ([]byte, error) {
		var row any = byName(fields, values)
		if isSingle {
			row = values[0]
		}
		if row == nil {
			return nil, nil
		}
		message := dynamicpb.NewMessage(descriptor)
		if err := fill(message, row); err != nil {
			return nil, err
		}
		// A message with nothing set has no bytes, but must not be nil, which is a tombstone.
		return protobuf.Append(append([]byte{}, prefix...), message)
	}, nil
}

// planRow returns the filler of a message from a row, each of whose members must have a field.
func (w protoWriter) planRow(message protoreflect.MessageDescriptor, members []sqltype.Field) (protoFiller, error) {
	matches := w.env.matchNames(columnsWithoutValues(members), protoFieldNames(message))
	fillers := make([]protoFiller, len(members))
	for at, member := range members {
		position := slices.Index(matches, at)
		if position < 0 {
			return nil, fmt.Errorf("%s has no field %s", message.FullName(), member.Name)
		}
		var err error
		fillers[at], err = w.planField(message.Fields().Get(position), member.Type)
		if err != nil {
			return nil, inField(member.Name, err)
		}
	}
	return func(message protoreflect.Message, row any) error {
		for at, member := range members {
			// A NULL leaves its field unset.
			if value := row.(map[string]any)[member.Name]; value != nil {
				if err := fillers[at](message, value); err != nil {
					return inField(member.Name, err)
				}
			}
		}
		return nil
	}, nil
}

// planField returns the filler of one field.
func (w protoWriter) planField(field protoreflect.FieldDescriptor, t sqltype.Type) (protoFiller, error) {
	switch {
	case field.IsMap() && t.Kind == sqltype.Map:
		return w.planMap(field, t)
	case field.IsList() && t.Kind == sqltype.List:
		return w.planList(field, t.Element().Type)
	case field.Cardinality() == protoreflect.Repeated:
		return nil, misfitError(field, t)
	}
	convert, err := w.planValue(field, t)
	return func(message protoreflect.Message, value any) error {
		if oneof := field.ContainingOneof(); oneof != nil && message.WhichOneof(oneof) != nil {
			return fmt.Errorf("%s is not NULL either, and the oneof %s holds only one of them",
				message.WhichOneof(oneof).Name(), oneof.Name())
		}
		converted, err := convert(value)
		if err == nil {
			message.Set(field, converted)
		}
		return err
	}, err
}

func (w protoWriter) planList(field protoreflect.FieldDescriptor, element sqltype.Type) (protoFiller, error) {
	convert, err := w.planValue(field, element)
	return func(message protoreflect.Message, value any) error {
		list := message.Mutable(field).List()
		for _, item := range value.([]any) {
			converted, err := convert(item)
			if err != nil {
				return err
			}
			list.Append(converted)
		}
		return nil
	}, err
}

func (w protoWriter) planMap(field protoreflect.FieldDescriptor, t sqltype.Type) (protoFiller, error) {
	if !scalarFits(field.MapKey().Kind(), t.Fields[0].Type.Kind) {
		return nil, misfitError(field.MapKey(), t.Fields[0].Type)
	}
	convert, err := w.planValue(field.MapValue(), t.Element().Type)
	return func(message protoreflect.Message, value any) error {
		entries := message.Mutable(field).Map()
		for text, item := range value.(map[string]any) {
			key, err := protoScalarOf(field.MapKey(), text, stringType)
			if err != nil {
				return err
			}
			if entries.Has(key.MapKey()) {
				return fmt.Errorf("two of its keys are %v", key)
			}
			converted, err := convert(item)
			if err != nil {
				return err
			}
			entries.Set(key.MapKey(), converted)
		}
		return nil
	}, err
}

// planValue returns the converter for a field. Lists and maps cannot hold a NULL, so as in Flink it gives the
// default for that.
func (w protoWriter) planValue(field protoreflect.FieldDescriptor, t sqltype.Type) (protoConverter, error) {
	if field.Message() == nil {
		if !scalarFits(field.Kind(), t.Kind) {
			return nil, misfitError(field, t)
		}
		return func(value any) (protoreflect.Value, error) {
			if value == nil {
				return protoScalarOf(field, w.nullText(field), stringType)
			}
			return protoScalarOf(field, value, t)
		}, nil
	}
	fill, err := w.planNested(field.Message(), field, t)
	return func(value any) (_ protoreflect.Value, err error) {
		message := dynamicpb.NewMessage(field.Message())
		if value != nil {
			err = fill(message, value)
		}
		return protoreflect.ValueOfMessage(message), err
	}, err
}

// nullText spells the scalar that stands for a NULL in a list or a map.
func (w protoWriter) nullText(field protoreflect.FieldDescriptor) string {
	switch field.Kind() {
	case protoreflect.StringKind:
		return w.options.nullLiteral
	case protoreflect.BytesKind:
		return ""
	case protoreflect.BoolKind:
		return "false"
	case protoreflect.EnumKind:
		return string(field.Enum().Values().Get(0).Name())
	}
	return "0"
}

// planNested returns the filler of a message from a ROW, from the one value that it stands for, or from JSON.
// The field that has the message is nil for a whole record.
func (w protoWriter) planNested(
	message protoreflect.MessageDescriptor, field protoreflect.FieldDescriptor, t sqltype.Type,
) (protoFiller, error) {
	valueType, isValueType := valueTypeOf(message)
	switch {
	case t.Kind == sqltype.Struct:
		return w.planRow(message, t.Fields)
	case wrappedField(message) != nil:
		return w.planField(wrappedField(message), t)
	case isValueType && slices.Contains(valueType.kinds, t.Kind):
		return func(into protoreflect.Message, value any) error {
			parts, err := valueType.write(value, t, field)
			for i, part := range parts {
				into.Set(message.Fields().Get(i), protoreflect.ValueOf(part))
			}
			return err
		}, nil
	case t.Kind == sqltype.String:
		return func(into protoreflect.Message, value any) error {
			text := value.(string)
			if hasTextAsJSON(message) {
				text = strconv.Quote(text)
			}
			return w.schema.FromJSON([]byte(text), into)
		}, nil
	}
	return nil, misfitError(message, t)
}
