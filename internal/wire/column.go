package wire

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
	"github.com/tailgate-sql/tailgate/internal/types/valuetext"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// variant is a member of the TColumn union.
type variant struct {
	field   uint16
	element apache.TType
	// width is the size of a value, or zero where each carries its length.
	width int
}

func variantOf(id tcli.TTypeId) variant {
	switch id {
	case tcli.TTypeId_BOOLEAN_TYPE:
		return variant{1, apache.BOOL, 1}
	case tcli.TTypeId_TINYINT_TYPE:
		return variant{2, apache.BYTE, 1}
	case tcli.TTypeId_SMALLINT_TYPE:
		return variant{3, apache.I16, 2}
	case tcli.TTypeId_INT_TYPE:
		return variant{4, apache.I32, 4}
	case tcli.TTypeId_BIGINT_TYPE:
		return variant{5, apache.I64, 8}
	case tcli.TTypeId_FLOAT_TYPE, tcli.TTypeId_DOUBLE_TYPE:
		return variant{6, apache.DOUBLE, 8}
	case tcli.TTypeId_BINARY_TYPE:
		return variant{8, apache.STRING, 0}
	default:
		return variant{7, apache.STRING, 0}
	}
}

// columnEncoder writes TColumns from the first rows of some batches.
type columnEncoder struct {
	batches  []arrow.RecordBatch
	rows     int
	maxBytes int
	nulls    []byte
}

func (e *columnEncoder) appendColumn(dst []byte, index int, dataType arrow.DataType) ([]byte, error) {
	v := variantOf(typeID(hivetype.Base(dataType)))
	dst = appendField(dst, apache.STRUCT, v.field)
	dst = appendListHeader(appendField(dst, apache.LIST, 1), v.element, e.rows)
	e.nulls = append(e.nulls[:0], make([]byte, (e.rows+7)/8)...)

	for done, i := 0, 0; done < e.rows; i++ {
		values := e.batches[i].Column(index)
		count := min(values.Len(), e.rows-done)
		var err error
		if v.width > 0 {
			dst = e.appendFixed(dst, values, count, done, v.width)
		} else if dst, err = e.appendText(dst, values, count, done); err != nil {
			return dst, err
		}
		done += count
	}

	dst = binary.BigEndian.AppendUint32(appendField(dst, apache.STRING, 2), uint32(len(e.nulls)))
	dst = append(append(dst, e.nulls...), apache.STOP, apache.STOP)
	if e.overCap(dst) {
		return dst, errOverCap
	}
	return dst, nil
}

func (e *columnEncoder) overCap(dst []byte) bool { return e.maxBytes > 0 && len(dst) > e.maxBytes }

func (e *columnEncoder) markNull(row int) { e.nulls[row/8] |= 1 << (row % 8) }

func (e *columnEncoder) appendFixed(dst []byte, values arrow.Array, count, firstRow, width int) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, count*width)...)
	out := dst[start:]
	putFixed(out, values, count)
	if values.NullN() > 0 {
		for i := range count {
			if values.IsNull(i) {
				e.markNull(firstRow + i)
				// Arrow leaves the memory under a NULL undefined.
				clear(out[i*width : (i+1)*width])
			}
		}
	}
	return dst
}

func putFixed(out []byte, values arrow.Array, count int) {
	switch values := values.(type) {
	case *array.Boolean:
		for i := range count {
			out[i] = boolByte(values.Value(i))
		}
	case *array.Int8:
		copy(out, arrow.Int8Traits.CastToBytes(values.Values()))
	case *array.Uint8:
		put16(out, values.Values()[:count])
	case *array.Int16:
		put16(out, values.Values()[:count])
	case *array.Uint16:
		put32(out, values.Values()[:count])
	case *array.Int32:
		put32(out, values.Values()[:count])
	case *array.Uint32:
		put64(out, values.Values()[:count])
	case *array.Int64:
		put64(out, values.Values()[:count])
	case *array.Float32:
		for i, v := range values.Values()[:count] {
			binary.BigEndian.PutUint64(out[i*8:], math.Float64bits(valuetext.WidenFloat(v)))
		}
	case *array.Float64:
		for i, v := range values.Values()[:count] {
			binary.BigEndian.PutUint64(out[i*8:], math.Float64bits(v))
		}
	}
}

func put16[T uint8 | int16](out []byte, values []T) {
	for i, v := range values {
		binary.BigEndian.PutUint16(out[i*2:], uint16(v))
	}
}

func put32[T uint16 | int32](out []byte, values []T) {
	for i, v := range values {
		binary.BigEndian.PutUint32(out[i*4:], uint32(v))
	}
}

func put64[T uint32 | int64](out []byte, values []T) {
	for i, v := range values {
		binary.BigEndian.PutUint64(out[i*8:], uint64(v))
	}
}

func (e *columnEncoder) appendText(dst []byte, values arrow.Array, count, firstRow int) ([]byte, error) {
	format, err := valuetext.NewFormatter(values)
	if err != nil {
		return dst, err
	}
	isNull := valuetext.NullTest(values)
	for i := range count {
		start := len(dst)
		dst = append(dst, 0, 0, 0, 0)
		if isNull != nil && isNull(i) {
			e.markNull(firstRow + i)
			continue
		}
		dst = format(dst, i)
		if e.overCap(dst) {
			return dst, errOverCap
		}
		binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst, nil
}
