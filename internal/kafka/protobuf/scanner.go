package protobuf

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Field is what the last scan has found of one field.
type Field struct {
	Descriptor protoreflect.FieldDescriptor
	// Values has the elements of a list or the entries of a map. Of any other scalar the last value counts, and
	// those of any other message are parts of it, which merge.
	Values []Value
	// Err is set if the field was not written as its type demands. Protobuf's own readers pass over such a value and
	// give the default, which would hide that the schema is not the writer's.
	Err error

	kind         protoreflect.Kind
	wireType     protowire.Type
	mayBePacked  bool
	defaultValue protoreflect.Value
	// oneof has all the fields of the field's oneof, if it is in one.
	oneof []*Field
}

// Scalar returns the last of some of the field's values, or for none its default. A string is given as bytes.
func (f *Field) Scalar(values []Value) protoreflect.Value {
	if len(values) == 0 {
		return f.defaultValue
	}
	return values[len(values)-1].scalar(f.kind)
}

func (f *Field) reset() { f.Values, f.Err = f.Values[:0], nil }

func (f *Field) add(value Value) {
	switch {
	case value.Type == f.wireType:
		for _, member := range f.oneof {
			if member != f {
				member.reset()
			}
		}
		f.Values = append(f.Values, value)
	case value.Type == protowire.BytesType && f.mayBePacked:
		f.addPacked(value.Bytes)
	case f.Err == nil:
		f.Err = fmt.Errorf("it is not written as %s, so the writer's schema has another field %d",
			f.kind, f.Descriptor.Number())
	}
}

func (f *Field) addPacked(packed []byte) {
	for len(packed) > 0 {
		element := Value{Type: f.wireType}
		size := element.consumeContents(0, packed)
		if size < 0 {
			f.Err = errors.New("its packed elements are malformed")
			return
		}
		f.Values = append(f.Values, element)
		packed = packed[size:]
	}
}

// Scanner sorts the contents of messages of one type by field. Fields may come in any order and more than once, so
// none is known before the whole message has been seen. It reuses its memory, and does not look inside nested messages.
type Scanner struct {
	// Fields are in the order of their declaration.
	Fields []Field
	// Unknown is the number of a field of the last message that the type does not declare, or zero.
	Unknown protowire.Number

	declared protoreflect.FieldDescriptors
	// lowNumbers has the fields with the most usual numbers, since indexing is faster than asking declared.
	lowNumbers [32]*Field
}

// NewScanner returns a scanner for messages of a type.
func NewScanner(message protoreflect.MessageDescriptor) *Scanner {
	declared := message.Fields()
	s := &Scanner{Fields: make([]Field, declared.Len()), declared: declared}
	oneofs := make([][]*Field, message.Oneofs().Len())
	for i := range s.Fields {
		s.Fields[i] = newField(declared.Get(i))
		if number := int(declared.Get(i).Number()); number < len(s.lowNumbers) {
			s.lowNumbers[number] = &s.Fields[i]
		}
		if oneof := declared.Get(i).ContainingOneof(); oneof != nil {
			oneofs[oneof.Index()] = append(oneofs[oneof.Index()], &s.Fields[i])
		}
	}
	for _, members := range oneofs {
		for _, member := range members {
			member.oneof = members
		}
	}
	return s
}

func newField(descriptor protoreflect.FieldDescriptor) Field {
	f := Field{Descriptor: descriptor, kind: descriptor.Kind(), defaultValue: descriptor.Default()}
	f.wireType = wireTypeOf(f.kind)
	f.mayBePacked = descriptor.IsList() && f.wireType != protowire.BytesType && f.wireType != protowire.StartGroupType
	if f.kind == protoreflect.StringKind && !descriptor.IsList() {
		f.defaultValue = protoreflect.ValueOfBytes([]byte(f.defaultValue.String()))
	}
	return f
}

// Scan fills Fields from the parts of one message.
func (s *Scanner) Scan(parts []Value) error {
	s.Unknown = 0
	for i := range s.Fields {
		s.Fields[i].reset()
	}
	for i := range parts {
		for rest := parts[i].Bytes; len(rest) > 0; {
			var value Value
			number, size := value.consume(rest)
			if size < 0 {
				return fmt.Errorf("it is no Protobuf message: %s", withoutPrefix(protowire.ParseError(size)))
			}
			rest = rest[size:]
			if field := s.fieldOf(number); field != nil {
				field.add(value)
			} else {
				s.Unknown = number
			}
		}
	}
	return nil
}

// ScanAll is Scan for a caller that needs every field, and so fails if any has an error.
func (s *Scanner) ScanAll(parts []Value) error {
	if err := s.Scan(parts); err != nil {
		return err
	}
	for i := range s.Fields {
		if f := &s.Fields[i]; f.Err != nil {
			return fmt.Errorf("field %q: %w", f.Descriptor.Name(), f.Err)
		}
	}
	return nil
}

// Scalar returns the value of the field at a position, which is neither repeated nor a message.
func (s *Scanner) Scalar(position int) protoreflect.Value {
	return s.Fields[position].Scalar(s.Fields[position].Values)
}

// fieldOf returns the field with a number, or nil.
func (s *Scanner) fieldOf(number protowire.Number) *Field {
	if int(number) < len(s.lowNumbers) {
		return s.lowNumbers[number]
	}
	if descriptor := s.declared.ByNumber(number); descriptor != nil {
		return &s.Fields[descriptor.Index()]
	}
	return nil
}
