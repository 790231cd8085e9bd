package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// A few bytes can claim billions of values that take no room, or nest without end. These limits are far beyond what
// real messages need.
const (
	maxDepth = 1000
	// A message may have one item of an array or a map for each of its bytes, and this many more.
	spareItems = 1 << 16
	// Reading may take workPerByte steps for each byte, and spareWork more.
	workPerByte = 64
	spareWork   = 1 << 22
)

var (
	errShort     = errors.New("the message ends inside an Avro value")
	errTooDeep   = fmt.Errorf("the Avro value is nested more than %d deep", maxDepth)
	errTooMany   = errors.New("the Avro value has far more parts than bytes")
	errBadNumber = errors.New("an Avro integer is too long for its type")
)

// Reader reads the values of one message, without copying them. After a fault of the encoding it gives only zeros and
// empty values, so callers need to check Err only where they would go on for long.
type Reader struct {
	at    Position
	depth int
	work  int
	err   error
}

// Position is a place to which a Reader can return.
type Position struct {
	rest []byte
	// items is how many more items of arrays and maps there may be.
	items int
}

// NewReader returns a reader at the start of a message.
func NewReader(message []byte) Reader {
	return Reader{at: PositionOf(message), work: spareWork + workPerByte*len(message)}
}

// PositionOf returns the start of other bytes than the message's, such as a field's default.
func PositionOf(data []byte) Position { return Position{rest: data, items: spareItems + len(data)} }

// Position returns where the next value starts.
func (r *Reader) Position() Position { return r.at }

// MoveTo goes on from another position.
func (r *Reader) MoveTo(to Position) {
	if r.err == nil {
		r.at = to
	}
}

// Err returns the first fault of the encoding.
func (r *Reader) Err() error { return r.err }

// End is Err, for which bytes that are left over are a fault too.
func (r *Reader) End() error {
	if len(r.at.rest) > 0 {
		return fmt.Errorf("%d bytes follow the Avro value", len(r.at.rest))
	}
	return r.err
}

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at.rest = nil
}

// Spend counts steps that may read no byte, such as visits to a record's fields. It returns false after a fault.
func (r *Reader) Spend(steps int) bool {
	r.work -= steps
	if r.work < 0 {
		r.fail(errTooMany)
	}
	return r.err == nil
}

// Descend is called before a recursion that the message steers, and Ascend after it, whatever Descend returned.
// It returns false after a fault.
func (r *Reader) Descend() bool {
	r.depth++
	if r.depth > maxDepth {
		r.fail(errTooDeep)
	}
	return r.err == nil
}

// Ascend undoes Descend.
func (r *Reader) Ascend() { r.depth-- }

// Long reads a long.
func (r *Reader) Long() int64 {
	value, size := binary.Varint(r.at.rest)
	switch {
	case size == 0:
		r.fail(errShort)
	case size < 0:
		r.fail(errBadNumber)
	default:
		r.at.rest = r.at.rest[size:]
	}
	return value
}

// Int reads an int.
func (r *Reader) Int() int64 {
	value := r.Long()
	if value != int64(int32(value)) {
		r.fail(errBadNumber)
		return 0
	}
	return value
}

// Integer reads an Int or a Long.
func (r *Reader) Integer(kind Kind) int64 {
	if kind == Int {
		return r.Int()
	}
	return r.Long()
}

// Boolean reads a boolean.
func (r *Reader) Boolean() bool {
	data := r.take(1)
	if len(data) == 1 && data[0] > 1 {
		r.fail(fmt.Errorf("an Avro boolean is %d", data[0]))
	}
	return r.err == nil && data[0] == 1
}

// Float reads a Float or a Double.
func (r *Reader) Float(kind Kind) float64 {
	if kind == Float {
		if data := r.take(4); r.err == nil {
			return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
		}
	} else if data := r.take(8); r.err == nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(data))
	}
	return 0
}

// Bytes reads bytes or a string.
func (r *Reader) Bytes() []byte { return r.take(r.Long()) }

// BytesOf reads Bytes, a String or a Fixed.
func (r *Reader) BytesOf(s *Schema) []byte {
	if s.Kind == Fixed {
		return r.take(int64(s.Size))
	}
	return r.Bytes()
}

func (r *Reader) take(size int64) []byte {
	if size < 0 || size > int64(len(r.at.rest)) {
		r.fail(errShort)
		return nil
	}
	data := r.at.rest[:size:size]
	r.at.rest = r.at.rest[size:]
	return data
}

// Index reads the position of an enum's symbol or a union's branch, of which there are count.
// It returns false after a fault.
func (r *Reader) Index(count int) (_ int, ok bool) {
	index := r.Long()
	if index < 0 || index >= int64(count) {
		r.fail(fmt.Errorf("an Avro union or enum of %d choices has the index %d", count, index))
	}
	return int(index), r.err == nil
}

// Items yields before each item of an array or each key of a map, which the caller must then read.
func (r *Reader) Items(yield func() bool) {
	for {
		count := r.Long()
		if count < 0 {
			count = -count
			r.Long() // The block's size in bytes, which Java does not check either.
		}
		if count < 0 || count > int64(r.at.items) {
			r.fail(errTooMany)
		}
		if count == 0 || !r.Spend(int(count)) {
			return
		}
		r.at.items -= int(count)
		for range count {
			if r.err != nil || !yield() {
				return
			}
		}
	}
}

// Skip passes over a value.
func (r *Reader) Skip(s *Schema) {
	switch s.Kind {
	case Null:
	case Boolean:
		r.Boolean()
	case Int, Long:
		r.Integer(s.Kind)
	case Float, Double:
		r.Float(s.Kind)
	case Bytes, String, Fixed:
		r.BytesOf(s)
	case Enum:
		r.Index(len(s.Symbols))
	case Union:
		if branch, ok := r.Index(len(s.Branches)); ok {
			r.Skip(s.Branches[branch])
		}
	default:
		if r.Descend() && r.Spend(len(s.Fields)) {
			r.skipNested(s)
		}
		r.Ascend()
	}
}

func (r *Reader) skipNested(s *Schema) {
	if s.Kind == Record {
		for _, field := range s.Fields {
			r.Skip(field.Type)
		}
		return
	}
	for range r.Items {
		if s.Kind == Map {
			r.Bytes()
		}
		r.Skip(s.Items)
	}
}
