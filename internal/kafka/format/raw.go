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
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

var rawChoices = Choices{"charset": {"utf-8"}, "endianness": {"big-endian", "little-endian"}}

// rawFormat has the bytes of one column as the whole message. Numbers are as Java's serializers write them.
type rawFormat struct {
	littleEndian bool
	isKey        bool
	// escapes shows a byte that is not UTF-8 as \xNN, where it would otherwise be an error.
	escapes bool
}

func newRaw(options map[string]string, isKey bool) (Format, error) {
	return rawFormat{littleEndian: options["endianness"] == "little-endian", isKey: isKey}, nil
}

// Text is the raw format for a STRING that takes any bytes, so that any topic can be looked at.
var Text Format = rawFormat{escapes: true}

// IsRaw reports whether f is the raw format. That has a NULL for an absent message, where the others have no row.
func IsRaw(f Format) bool {
	_, isRaw := f.(interface{ isRaw() })
	return isRaw
}

// isRaw marks the raw format, and those that embed it.
func (rawFormat) isRaw() {}

func (rawFormat) Check(fields []sqltype.Field) error {
	if len(fields) == 1 && hasRawForm(fields[0].Type.Kind) {
		return nil
	}
	return engine.Errorf(engine.Invalid,
		"The format 'raw' takes one column of the type STRING, BYTES, BOOLEAN, an integer or a float. "+
			"Columns of the key stay out of the value with 'value.fields-include'='EXCEPT_KEY'")
}

func hasRawForm(kind sqltype.Kind) bool {
	isNumber := kind.IsInteger() || kind.IsFloat()
	return isNumber || kind == sqltype.Boolean || kind == sqltype.String || kind == sqltype.Bytes
}

func (f rawFormat) NewDecoder(_ Env, columns []Column) Decoder {
	c := &columns[0]
	return func(_ context.Context, _ string, message []byte, row int) error {
		if err := f.appendMessage(c, message); err != nil {
			return c.settle(row, err)
		}
		return nil
	}
}

func (f rawFormat) appendMessage(c *Column, message []byte) error {
	switch kind := c.Type.Kind; {
	case kind == sqltype.String && f.escapes:
		AppendAsText(c.Values, message)
	case kind == sqltype.String && !utf8.Valid(message):
		return errors.New("it is not UTF-8; a BYTES column takes anything")
	case !kind.IsFixedWidth():
		c.Values.AppendBytes(message)
	case len(message) != c.Type.Width():
		return fmt.Errorf("it has %d bytes, and the column %s takes %d", len(message), c.Name, c.Type.Width())
	case kind == sqltype.Boolean:
		c.Values.AppendInt(int64(min(message[0], 1)))
	default:
		c.Values.AppendInt(f.readBits(message))
	}
	return nil
}

// readBits returns the bits of a number of up to eight bytes.
func (f rawFormat) readBits(message []byte) int64 {
	var bits [8]byte
	copy(bits[:], message)
	if !f.littleEndian {
		slices.Reverse(bits[:len(message)])
	}
	return int64(binary.LittleEndian.Uint64(bits[:]))
}

// AppendAsText appends any bytes as a string, with \xNN for each byte that is not UTF-8. It appends nil as NULL.
func AppendAsText(values Appender, raw []byte) {
	switch {
	case raw == nil:
		values.AppendNull()
	case utf8.Valid(raw):
		values.AppendBytes(raw)
	default:
		values.AppendBytes(escapeInvalidUTF8(raw))
	}
}

func escapeInvalidUTF8(raw []byte) []byte {
	var text []byte
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if r == utf8.RuneError && size == 1 {
			text = fmt.Appendf(text, `\x%02X`, raw[0])
		} else {
			text = append(text, raw[:size]...)
		}
		raw = raw[size:]
	}
	return text
}

func (f rawFormat) NewEncoder(_ context.Context, _ Env, _ string, fields []sqltype.Field) (Encoder, error) {
	width := fields[0].Type.Width()
	return func(values []any) ([]byte, error) { return f.encode(values[0], width), nil }, nil
}

// encode returns the message for a value, which is nil only for NULL.
func (f rawFormat) encode(value any, width int) []byte {
	var bits uint64
	switch value := value.(type) {
	case nil:
		return nil
	case string:
		return append([]byte{}, value...)
	case []byte:
		return value
	case bool:
		if value {
			bits = 1
		}
	case int64:
		bits = uint64(value)
	case float32:
		bits = uint64(math.Float32bits(value))
	case float64:
		bits = math.Float64bits(value)
	}
	message := binary.LittleEndian.AppendUint64(nil, bits)[:width]
	if !f.littleEndian {
		slices.Reverse(message)
	}
	return message
}

// Infer returns one STRING column.
func (f rawFormat) Infer(context.Context, Env, string, Sampler) ([]sqltype.Field, error) {
	return []sqltype.Field{{Name: partName(f.isKey), Type: stringType}}, nil
}
