package protobuf

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Value is one occurrence of a field in a message, as it is on the wire.
type Value struct {
	Type protowire.Type
	// Bits holds a number, and Bytes the contents of anything else. They are part of the message, and no copy.
	Bits  uint64
	Bytes []byte
}

// consume reads the field at the start of a message into v, and returns its number and its size.
// A negative size is an error code of protowire.
func (v *Value) consume(message []byte) (_ protowire.Number, size int) {
	number, wireType, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 {
		return 0, tagSize
	}
	v.Type = wireType
	size = v.consumeContents(number, message[tagSize:])
	if size < 0 {
		return 0, size
	}
	return number, tagSize + size
}

// consumeContents is consume for what follows the tag, which has given v its type.
func (v *Value) consumeContents(number protowire.Number, rest []byte) (size int) {
	switch v.Type {
	case protowire.VarintType:
		v.Bits, size = protowire.ConsumeVarint(rest)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(rest)
		v.Bits = uint64(bits)
	case protowire.Fixed64Type:
		v.Bits, size = protowire.ConsumeFixed64(rest)
	case protowire.BytesType:
		v.Bytes, size = protowire.ConsumeBytes(rest)
	case protowire.StartGroupType:
		v.Bytes, size = protowire.ConsumeGroup(number, rest)
	default:
		size = protowire.ConsumeFieldValue(number, v.Type, rest)
	}
	return size
}

// wireTypeOf returns how a single value of a kind is written.
func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}

// scalar returns the value as one of a kind that is no message. A string is given as bytes, which needs no copy.
func (v *Value) scalar(kind protoreflect.Kind) protoreflect.Value {
	switch kind {
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(v.Bits != 0)
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(v.Bits))
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOfInt32(int32(v.Bits))
	case protoreflect.Sint32Kind:
		return protoreflect.ValueOfInt32(int32(protowire.DecodeZigZag(v.Bits & math.MaxUint32)))
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return protoreflect.ValueOfInt64(int64(v.Bits))
	case protoreflect.Sint64Kind:
		return protoreflect.ValueOfInt64(protowire.DecodeZigZag(v.Bits))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOfUint32(uint32(v.Bits))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOfUint64(v.Bits)
	case protoreflect.FloatKind:
		return protoreflect.ValueOfFloat32(math.Float32frombits(uint32(v.Bits)))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOfFloat64(math.Float64frombits(v.Bits))
	}
	return protoreflect.ValueOfBytes(v.Bytes)
}
