package format

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

var rawChoices = Choices{"charset": {"utf-8"}, "endianness": {"big-endian", "little-endian"}}

// rawFormat has the bytes of one column, which for a number are those of Java's serializers.
type rawFormat struct {
	littleEndian, isKey bool
	// escapes shows a byte that is not UTF-8 as \xNN, where it would otherwise be an error.
	escapes bool
}

func newRaw(options map[string]string, isKey bool) (Format, error) {
	return rawFormat{littleEndian: options["endianness"] == "little-endian", isKey: isKey}, nil
}

// Text is raw for a STRING that takes any bytes, so that any topic can be looked at.
var Text Format = rawFormat{escapes: true}

// IsRaw reports whether the format has a NULL for an absent message, where the others have no row.
func IsRaw(f Format) bool {
	_, isRaw := f.(rawFormat)
	return isRaw
}

func (rawFormat) Check(fields []column.Field) error {
	if len(fields) != 1 || fields[0].Type.Kind > column.Double && fields[0].Type.Kind != column.String && fields[0].Type.Kind != column.Bytes {
		return engine.Errorf(engine.Invalid, "The format 'raw' takes one column of the type STRING, BYTES, BOOLEAN, an integer or a float. "+
			"Columns of the key stay out of the value with 'value.fields-include'='EXCEPT_KEY'")
	}
	return nil
}

func (f rawFormat) NewDecoder(_ Env, target Target) Decoder {
	values := target.Columns[0]
	kind, width := values.Type.Kind, values.Type.Width()
	return func(_ context.Context, _ string, message []byte, row int) error {
		switch {
		case values.Len() > row:
		case kind == column.String && f.escapes:
			AppendAsText(values, message)
		case kind == column.String && !utf8.Valid(message):
			return errors.New("it is not UTF-8; a BYTES column takes anything")
		case width == 0:
			values.AppendBytes(message)
		case len(message) != width:
			return fmt.Errorf("it has %d bytes, and the column %s takes %d", len(message), target.Fields[0].Name, width)
		case kind == column.Boolean:
			values.AppendInt(int64(min(message[0], 1)))
		default:
			var bits [8]byte
			if copy(bits[:], message); !f.littleEndian {
				slices.Reverse(bits[:width])
			}
			values.AppendInt(int64(binary.LittleEndian.Uint64(bits[:])))
		}
		return nil
	}
}

// AppendAsText shows each byte that is not UTF-8 as \xNN, and nil as NULL.
func AppendAsText(values *column.Vector, raw []byte) {
	if raw == nil {
		values.AppendNull()
		return
	}
	text := raw
	if !utf8.Valid(raw) {
		text = nil
		for len(raw) > 0 {
			r, size := utf8.DecodeRune(raw)
			if r == utf8.RuneError && size == 1 {
				text = fmt.Appendf(text, `\x%02X`, raw[0])
			} else {
				text = append(text, raw[:size]...)
			}
			raw = raw[size:]
		}
	}
	values.AppendBytes(text)
}

func (f rawFormat) NewEncoder(_ context.Context, _ Env, _ string, fields []column.Field) (Encoder, error) {
	return func(values []any) ([]byte, error) {
		var bits uint64
		switch value := values[0].(type) {
		case nil:
			return nil, nil
		case string:
			return append([]byte{}, value...), nil
		case []byte:
			return value, nil
		case bool:
			bits = map[bool]uint64{true: 1}[value]
		case int64:
			bits = uint64(value)
		case float32:
			bits = uint64(math.Float32bits(value))
		case float64:
			bits = math.Float64bits(value)
		}
		message := binary.LittleEndian.AppendUint64(nil, bits)[:fields[0].Type.Width()]
		if !f.littleEndian {
			slices.Reverse(message)
		}
		return message, nil
	}, nil
}

func (f rawFormat) Infer(context.Context, Env, string, func() ([][]byte, error)) ([]column.Field, error) {
	return []column.Field{{Name: partName(f.isKey), Type: column.Type{Kind: column.String}}}, nil
}

// partName names the column of a key or a value that has no fields.
func partName(isKey bool) string { return map[bool]string{true: "key", false: "value"}[isKey] }
