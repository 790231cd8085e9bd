package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/kafka"
)

// caseCheckedMessages bounds the search for fields that miss their column only by letter case.
const caseCheckedMessages = 100

// tableDecoder turns JSON messages into rows. It is not left to DuckDB,
// whose from_json makes a NULL of a value that has the wrong type.
type tableDecoder struct {
	table       *table
	topic       []byte
	failMissing bool
	log         func(line string)

	input    bytes.Buffer
	tokens   jsontext.Decoder
	unquoted []byte
	messages int
}

func newTableDecoder(t *table, topic string, failMissing bool, log func(string)) *tableDecoder {
	return &tableDecoder{table: t, topic: []byte(topic), failMissing: failMissing, log: log}
}

func (d *tableDecoder) decode(rows *column.Vector, record *kafka.Record) error {
	if record.Value == nil {
		return nil // A tombstone is no row, as in Flink.
	}
	d.messages++
	for i, key := range d.table.metadata {
		appendMetadata(rows.Children[i], key, d.topic, record)
	}
	d.input = *bytes.NewBuffer(record.Value)
	d.tokens.Reset(&d.input)
	if d.tokens.PeekKind() != '{' {
		return d.mismatch("a JSON object")
	}
	if err := d.members(rows); err != nil {
		return err
	}
	if len(bytes.TrimLeft(record.Value[d.tokens.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("more text follows the JSON object")
	}
	rows.EndRow()
	return nil
}

// members reads an object into the children of a Struct. Those that already have this row keep it.
func (d *tableDecoder) members(parent *column.Vector) error {
	fields, row := parent.Type.Fields, parent.Len()
	next := 0
	err := d.eachMember(func(name []byte) error {
		// Fields mostly come in the order of the columns, so the search starts after the last hit.
		for range fields {
			i := next
			next = (next + 1) % len(fields)
			if fields[i].Name == string(name) && parent.Children[i].Len() == row {
				return inField(fields[i].Name, d.value(parent.Children[i], fields[i].NotNull))
			}
		}
		d.noteNearMiss(name, fields)
		return d.tokens.SkipValue()
	})
	if err != nil {
		return err
	}
	for i, child := range parent.Children {
		if child.Len() > row {
			continue
		}
		if fields[i].NotNull || d.failMissing {
			return inField(fields[i].Name, errors.New("is missing"))
		}
		child.AppendNull()
	}
	return nil
}

func (d *tableDecoder) noteNearMiss(name []byte, fields []column.Field) {
	for i := 0; i < len(fields) && d.messages <= caseCheckedMessages; i++ {
		if fields[i].Name != string(name) && strings.EqualFold(fields[i].Name, string(name)) {
			d.log(fmt.Sprintf("The JSON field %q does not fill the column %q: letter case must match.", name, fields[i].Name))
			d.messages = caseCheckedMessages + 1
		}
	}
}

// eachMember calls read with each name of an object, which is valid until read reads the value.
func (d *tableDecoder) eachMember(read func(name []byte) error) error {
	return d.each('}', func() error {
		quoted, err := d.tokens.ReadValue()
		if err != nil {
			return err
		}
		return read(d.unquote(quoted))
	})
}

// each reads the brackets of an object or an array, and has read read what is between them.
func (d *tableDecoder) each(closing jsontext.Kind, read func() error) error {
	_, err := d.tokens.ReadToken()
	for err == nil && d.tokens.PeekKind() != closing {
		err = read()
	}
	if err == nil {
		_, err = d.tokens.ReadToken()
	}
	return err
}

func (d *tableDecoder) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	d.unquoted, _ = jsontext.AppendUnquote(d.unquoted[:0], quoted) // The decoder has validated it.
	return d.unquoted
}

func (d *tableDecoder) value(values *column.Vector, notNull bool) error {
	kind, next := values.Type.Kind, d.tokens.PeekKind()
	var err error
	switch {
	case next == 'n' && notNull:
		return d.mismatch("a value, since the column is NOT NULL")
	case next == 'n':
		values.AppendNull()
		return d.tokens.SkipValue()
	case kind < column.List:
		return d.scalar(values)
	case kind == column.List && next == '[':
		err = d.each(']', func() error { return d.value(values.Children[0], values.Type.Fields[0].NotNull) })
	case kind == column.List:
		return d.mismatch("an array")
	case next != '{':
		return d.mismatch("an object")
	case kind == column.Struct:
		err = d.members(values)
	default:
		err = d.eachMember(func(name []byte) error {
			values.Children[0].AppendBytes(name)
			return d.value(values.Children[1], values.Type.Fields[1].NotNull)
		})
	}
	if err == nil {
		values.EndRow()
	}
	return err
}

func (d *tableDecoder) scalar(values *column.Vector) error {
	raw, err := d.tokens.ReadValue()
	if err != nil {
		return err
	}
	text, quoted := []byte(raw), raw[0] == '"'
	if quoted {
		text = d.unquote(raw)
	}
	if wanted := appendScalar(values, text, quoted); wanted != "" {
		return wrongValue(wanted, raw)
	}
	return nil
}

// mismatch describes the next value, or the syntax error in its place.
func (d *tableDecoder) mismatch(wanted string) error {
	raw, err := d.tokens.ReadValue()
	if errors.Is(err, io.EOF) {
		return errors.New("the message is empty")
	} else if err != nil {
		return err
	}
	return wrongValue(wanted, raw)
}

func wrongValue(wanted string, raw []byte) error {
	return fmt.Errorf("expected %s, but found %.80s", wanted, raw)
}

func inField(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("field %q: %w", name, err)
}
