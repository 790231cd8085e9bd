package format

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/internal/kafka/avro"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
)

// This file spells Avro values as text and as plain JSON, in which a union is just its value.

// maxAvroTextBytes bounds the JSON of one value, which repeats the names of fields for each item of an array.
const maxAvroTextBytes = 64 << 20

var errHugeAvroText = fmt.Errorf("the Avro value is over %d MiB as JSON", maxAvroTextBytes>>20)

// avroSpelling says how values are spelled. The zero value is for a STRING column, whose text stored tables rely on:
// fields are sorted by name, a decimal has no trailing zero, and every date or timestamp is an instant in UTC.
type avroSpelling struct {
	// isFaithful keeps the order of fields, the scale of a decimal, and what kind of time a value is.
	isFaithful bool
	added      avro.Evolution
}

// newAvroText returns a function that appends a message of a schema as JSON for people. payload follows the id.
func newAvroText(schema registry.Schema) (func(dst, payload []byte) ([]byte, error), error) {
	written, err := parseAvro(schema)
	if err != nil {
		return nil, err
	}
	return func(dst, payload []byte) ([]byte, error) {
		r := newAvroReader(written, payload)
		dst, err := avroSpelling{isFaithful: true}.appendJSON(dst, &r, written)
		if err != nil {
			return nil, err
		}
		return dst, r.End()
	}, nil
}

// jsonText reads a nested value into a STRING.
func (p *avroPlanner) jsonText(s *avro.Schema, c *Column) avroStep {
	return func(r *avro.Reader) error {
		text, err := avroSpelling{added: p.added}.appendJSON(nil, r, s)
		if err != nil {
			return err
		}
		c.Values.AppendBytes(text)
		return nil
	}
}

func (a avroSpelling) appendJSON(dst []byte, r *avro.Reader, s *avro.Schema) ([]byte, error) {
	if len(dst) > maxAvroTextBytes {
		return nil, errHugeAvroText
	}
	switch s.Kind {
	case avro.Null:
		return append(dst, "null"...), nil
	case avro.Union:
		branch, ok := r.Index(len(s.Branches))
		if !ok {
			return nil, r.Err()
		}
		return a.appendJSON(dst, r, s.Branches[branch])
	case avro.Array, avro.Map, avro.Record:
		defer r.Ascend()
		if !r.Descend() {
			return nil, r.Err()
		}
		if s.Kind == avro.Array {
			return a.appendArray(dst, r, s)
		}
		return a.appendObject(dst, r, s)
	}
	start := len(dst)
	dst, isBare, err := a.appendScalar(dst, r, s)
	if err != nil || isBare {
		return dst, err
	}
	return appendQuoted(dst[:start], string(dst[start:])), nil
}

func (a avroSpelling) appendArray(dst []byte, r *avro.Reader, s *avro.Schema) (_ []byte, err error) {
	dst = append(dst, '[')
	for range r.Items {
		if dst, err = a.appendJSON(dst, r, s.Items); err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	return append(bytes.TrimSuffix(dst, []byte{','}), ']'), r.Err()
}

func (a avroSpelling) appendObject(dst []byte, r *avro.Reader, s *avro.Schema) (_ []byte, err error) {
	entries := r.Entries(s, a.added)
	if s.Kind == avro.Map || !a.isFaithful {
		entries = avro.SortEntries(entries)
	}
	defer r.MoveTo(r.Position())
	dst = append(dst, '{')
	for _, entry := range entries {
		dst = append(appendQuoted(dst, string(entry.Name)), ':')
		r.MoveTo(entry.At)
		if dst, err = a.appendJSON(dst, r, entry.Type); err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	return append(bytes.TrimSuffix(dst, []byte{','}), '}'), r.Err()
}

// appendScalar appends the text of a value that is neither nested nor null. isBare means that JSON has no quotes
// around it.
func (a avroSpelling) appendScalar(dst []byte, r *avro.Reader, s *avro.Schema) (_ []byte, isBare bool, _ error) {
	switch s.Kind {
	case avro.Boolean:
		return strconv.AppendBool(dst, r.Boolean()), true, nil
	case avro.Int, avro.Long:
		count := r.Integer(s.Kind)
		if s.Logical == "" {
			return strconv.AppendInt(dst, count, 10), true, nil
		}
		clock, _ := s.Clock()
		return a.appendTime(dst, clock, count)
	case avro.Float, avro.Double:
		bits := 64
		if s.Kind == avro.Float {
			bits = 32
		}
		text, isBare := floatText(r.Float(s.Kind), bits)
		return append(dst, text...), isBare, nil
	case avro.String:
		return append(dst, avro.ValidText(r.Bytes())...), false, nil
	case avro.Enum:
		index, ok := r.Index(len(s.Symbols))
		if !ok {
			return nil, false, r.Err()
		}
		return append(dst, s.Symbols[index]...), false, nil
	}
	data := r.BytesOf(s)
	if r.Err() != nil {
		return nil, false, r.Err()
	}
	return a.appendBytes(dst, s, data)
}

// appendBytes is appendScalar for Bytes and a Fixed.
func (a avroSpelling) appendBytes(dst []byte, s *avro.Schema, data []byte) (_ []byte, isBare bool, _ error) {
	switch s.Logical {
	case "":
		return base64.StdEncoding.AppendEncode(dst, data), false, nil
	case "uuid":
		return fmt.Appendf(dst, "%x-%x-%x-%x-%x", data[:4], data[4:6], data[6:8], data[8:10], data[10:]), false, nil
	case "duration":
		return append(dst, avro.DurationText(data)...), false, nil
	}
	unscaled, scale, err := s.Decimal(data)
	if err != nil {
		return nil, false, err
	}
	dst = appendScaled(dst, unscaled, scale)
	if scale > 0 && !a.isFaithful {
		dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte{'.'})
	}
	return dst, true, nil
}

// appendTime is appendScalar for a number that is a time.
func (a avroSpelling) appendTime(dst []byte, clock avro.Clock, count int64) (_ []byte, isBare bool, _ error) {
	layout := time.RFC3339Nano
	switch {
	case clock.Moment == avro.TimeOfDay && (count < 0 || count >= int64(avro.Day/clock.Unit)):
		// No clock shows it, so the number is all that there is to say.
		return strconv.AppendInt(dst, count, 10), true, nil
	case clock.Moment == avro.TimeOfDay:
		layout = "15:04:05.999999999"
	case clock.Moment == avro.Date && a.isFaithful:
		layout = time.DateOnly
	case clock.Moment == avro.LocalTimestamp && a.isFaithful:
		layout = "2006-01-02T15:04:05.999999999"
	}
	return clock.Time(count).AppendFormat(dst, layout), false, nil
}

// appendScaled appends a number that has scale digits after its point, without an exponent.
func appendScaled(dst []byte, unscaled *big.Int, scale int) []byte {
	digits, isNegative := strings.CutPrefix(unscaled.String(), "-")
	if isNegative {
		dst = append(dst, '-')
	}
	if scale <= 0 {
		if unscaled.Sign() != 0 {
			digits += strings.Repeat("0", -scale)
		}
		return append(dst, digits...)
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	point := len(digits) - scale
	return fmt.Appendf(dst, "%s.%s", digits[:point], digits[point:])
}
