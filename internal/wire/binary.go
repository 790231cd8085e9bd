package wire

import (
	"encoding/binary"

	apache "github.com/apache/thrift/lib/go/thrift"
)

// These functions write Thrift's binary protocol by hand, for the row set encoder. An id is the field's in the IDL.

// appendField appends a field's header. Its value follows, and that of a struct ends with apache.STOP.
func appendField(dst []byte, kind apache.TType, id uint16) []byte {
	return binary.BigEndian.AppendUint16(append(dst, byte(kind)), id)
}

func appendBoolField(dst []byte, id uint16, value bool) []byte {
	return append(appendField(dst, apache.BOOL, id), boolByte(value))
}

func appendI32Field(dst []byte, id uint16, value int32) []byte {
	return binary.BigEndian.AppendUint32(appendField(dst, apache.I32, id), uint32(value))
}

func appendI64Field(dst []byte, id uint16, value int64) []byte {
	return binary.BigEndian.AppendUint64(appendField(dst, apache.I64, id), uint64(value))
}

func appendBinaryField(dst []byte, id uint16, value []byte) []byte {
	dst = appendField(dst, apache.STRING, id)
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(value)))
	return append(dst, value...)
}

// appendListField appends the headers of a field that is a list. Its elements follow.
func appendListField(dst []byte, id uint16, element apache.TType, size int) []byte {
	dst = appendField(dst, apache.LIST, id)
	return binary.BigEndian.AppendUint32(append(dst, byte(element)), uint32(size))
}

func boolByte(b bool) byte {
	if b {
		return 1
	}
	return 0
}
