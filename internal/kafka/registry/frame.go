package registry

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The first byte of a schema's id says which kind follows.
const (
	numberMagic = 0
	guidMagic   = 1
)

// ID names a schema by its number or by its GUID.
type ID struct {
	isGUID bool
	number uint32
	guid   [16]byte
}

func (id ID) String() string {
	if !id.isGUID {
		return strconv.FormatUint(uint64(id.number), 10)
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", id.guid[:4], id.guid[4:6], id.guid[6:8], id.guid[8:10], id.guid[10:])
}

// path returns where the registry's API has the schema.
func (id ID) path() string {
	if id.isGUID {
		return "/schemas/guids/" + id.String()
	}
	return "/schemas/ids/" + id.String()
}

// Frame is a key or a value, split into the id of its schema and what was written with that.
type Frame struct {
	ID      ID
	Payload []byte
	// InHeader means that the id is in a header of the record. Protobuf's message indexes, which follow the id, are
	// then in HeaderRest and not at the start of Payload.
	InHeader   bool
	HeaderRest []byte
}

// FrameOf splits a record's key or value. As in Confluent's deserializers, the last header __key_schema_id or
// __value_schema_id has the id, and without one the message starts with it. It returns false if there is no id.
func FrameOf(headers []kmsg.Header, message []byte, isKey bool) (_ Frame, ok bool) {
	name := "__value_schema_id"
	if isKey {
		name = "__key_schema_id"
	}
	for _, header := range slices.Backward(headers) {
		if header.Key != name {
			continue
		}
		if header.Value == nil {
			break
		}
		id, rest, ok := cutID(header.Value)
		return Frame{ID: id, Payload: message, InHeader: true, HeaderRest: rest}, ok
	}
	id, payload, ok := cutID(message)
	return Frame{ID: id, Payload: payload}, ok
}

func cutID(data []byte) (id ID, rest []byte, ok bool) {
	switch {
	case len(data) > 4 && data[0] == numberMagic:
		return ID{number: binary.BigEndian.Uint32(data[1:])}, data[5:], true
	case len(data) > 16 && data[0] == guidMagic:
		return ID{isGUID: true, guid: [16]byte(data[1:])}, data[17:], true
	}
	return ID{}, nil, false
}

// Prefix returns the start of a message that is written with a schema: a zero byte and the schema's id.
func Prefix(id uint32) []byte { return binary.BigEndian.AppendUint32([]byte{numberMagic}, id) }
