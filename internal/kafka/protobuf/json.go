package protobuf

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// maxDepth bounds the nesting of a message that is shown as JSON. Java and C++ have the same limit.
const maxDepth = 100

// JSON returns a message in Protobuf's own mapping to JSON, with the names that its fields have in the schema, and with
// the fields that have no presence even if they are zero. An Any of a type that the schema lacks has its bytes as
// "value". The JSON cannot show unknown fields, so isComplete says that there were none.
func (s *Schema) JSON(message protoreflect.MessageDescriptor, parts ...Value) (text []byte, isComplete bool, _ error) {
	w := jsonWalk{types: anyTypes{s.types}}
	decoded := dynamicpb.NewMessage(message)
	for _, part := range parts {
		if err := w.merge(part.Bytes, decoded, 0); err != nil {
			return nil, false, err
		}
	}
	if err := w.visit(decoded, 0); err != nil {
		return nil, false, err
	}
	options := protojson.MarshalOptions{
		UseProtoNames: true, EmitDefaultValues: true, AllowPartial: true, Resolver: w.types,
	}
	text, err := options.Marshal(decoded)
	if err != nil {
		return nil, false, errors.New(withoutPrefix(err))
	}
	// protojson varies its blanks from build to build, on purpose.
	err = (*jsontext.Value)(&text).Compact()
	return text, !w.sawUnknown, err
}

// FromJSON fills a message from JSON in Protobuf's own mapping.
func (s *Schema) FromJSON(text []byte, message protoreflect.Message) error {
	if err := (protojson.UnmarshalOptions{Resolver: s.types}).Unmarshal(text, message.Interface()); err != nil {
		return errors.New(withoutPrefix(err))
	}
	return nil
}

// Append appends a message's bytes. The entries of maps are sorted, so that equal keys of records are equal bytes.
func Append(dst []byte, message protoreflect.Message) ([]byte, error) {
	dst, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, message.Interface())
	if err != nil {
		return nil, errors.New(withoutPrefix(err))
	}
	return dst, nil
}

// anyTypes are a schema's types, with BytesValue standing in for the type of an Any that is not among them.
type anyTypes struct{ *dynamicpb.Types }

func (t anyTypes) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	if known, err := t.Types.FindMessageByURL(url); err == nil {
		return known, nil
	}
	return new(wrapperspb.BytesValue).ProtoReflect().Type(), nil
}

// jsonWalk goes through a decoded message before protojson does. It looks for unknown fields, and wraps the contents
// of each Any of an unknown type as anyTypes expects.
type jsonWalk struct {
	types      anyTypes
	sawUnknown bool
}

// merge decodes bytes into a message that lies at a depth.
func (w *jsonWalk) merge(encoded []byte, into protoreflect.Message, depth int) error {
	if depth >= maxDepth {
		return fmt.Errorf("it is nested over %d deep", maxDepth)
	}
	options := proto.UnmarshalOptions{Merge: true, AllowPartial: true, Resolver: w.types, RecursionLimit: maxDepth - depth}
	if err := options.Unmarshal(encoded, into.Interface()); err != nil {
		return fmt.Errorf("it is no %s: %s", into.Descriptor().FullName(), withoutPrefix(err))
	}
	return nil
}

func (w *jsonWalk) visit(message protoreflect.Message, depth int) error {
	if len(message.GetUnknown()) > 0 {
		w.sawUnknown = true
	}
	if message.Descriptor().FullName() == "google.protobuf.Any" {
		return w.visitAny(message, depth)
	}
	for field, value := range message.Range {
		for _, nested := range messagesIn(field, value) {
			if err := w.visit(nested, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// messagesIn returns the messages that a field's value holds.
func messagesIn(field protoreflect.FieldDescriptor, value protoreflect.Value) (messages []protoreflect.Message) {
	switch {
	case field.Message() == nil, field.IsMap() && field.MapValue().Message() == nil:
	case field.IsMap():
		for _, item := range value.Map().Range {
			messages = append(messages, item.Message())
		}
	case field.IsList():
		for i := range value.List().Len() {
			messages = append(messages, value.List().Get(i).Message())
		}
	default:
		messages = append(messages, value.Message())
	}
	return messages
}

func (w *jsonWalk) visitAny(packed protoreflect.Message, depth int) error {
	fields := packed.Descriptor().Fields()
	url, valueField := packed.Get(fields.ByName("type_url")).String(), fields.ByName("value")
	encoded := packed.Get(valueField).Bytes()
	contents := wrapperspb.Bytes(encoded).ProtoReflect()
	if known, err := w.types.Types.FindMessageByURL(url); err == nil {
		contents = known.New()
		if err := w.merge(encoded, contents, depth+1); err != nil {
			return err
		}
		if err := w.visit(contents, depth+1); err != nil {
			return err
		}
	}
	encoded, err := proto.MarshalOptions{AllowPartial: true}.Marshal(contents.Interface())
	packed.Set(valueField, protoreflect.ValueOfBytes(encoded))
	return err
}
