package format

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

// caseCheckedMessages bounds the search for fields that miss their column only by letter case.
const caseCheckedMessages = 100

var jsonChoices = Choices{
	"fail-on-missing-field": yesOrNo, unitOption: unitChoices, "timestamp-format.standard": {"sql", "iso-8601"},
	"encode.decimal-as-plain-number": {"true"}, "encode.ignore-null-fields": {"false"},
}

type jsonFormat struct {
	times       timeStyle
	failMissing bool
	// takesScalar lets a message that is no object fill the only column.
	takesScalar bool
}

func newJSON(options map[string]string, isKey bool) (Format, error) {
	return jsonFormat{times: timeStyleOf(options), failMissing: options["fail-on-missing-field"] == "true", takesScalar: isKey}, nil
}

func (jsonFormat) Check([]column.Field) error { return nil }

func (f jsonFormat) NewDecoder(env Env, target Target) Decoder {
	return (&jsonDecoder{options: f, target: target, log: env.Log}).decode
}

func (f jsonFormat) NewEncoder(_ context.Context, _ Env, _ string, fields []column.Field) (Encoder, error) {
	return func(values []any) ([]byte, error) {
		return f.times.appendJSON(nil, named(fields, values), column.Type{Kind: column.Struct, Fields: fields}), nil
	}, nil
}

// jsonDecoder does not leave the work to DuckDB, whose from_json makes a NULL of a value that has the wrong type.
type jsonDecoder struct {
	options jsonFormat
	target  Target
	log     func(line string)

	input    bytes.Buffer
	tokens   jsontext.Decoder
	unquoted []byte
	messages int
}

func (d *jsonDecoder) decode(_ context.Context, _ string, message []byte, row int) (err error) {
	d.messages++
	d.input = *bytes.NewBuffer(message)
	d.tokens.Reset(&d.input)
	switch fields := d.target.Fields; {
	case d.tokens.PeekKind() == '{':
		err = d.members(d.target, row)
	case !d.options.takesScalar || len(fields) != 1 || len(message) == 0:
		return d.mismatch("a JSON object")
	case d.target.Columns[0].Len() > row:
		return nil
	default:
		err = inField(fields[0].Name, d.value(d.target.Columns[0], fields[0].NotNull))
	}
	if err == nil && len(bytes.TrimLeft(message[d.tokens.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("more text follows the JSON object")
	}
	return err
}

// members reads an object into some columns. Those that already have this row keep it.
func (d *jsonDecoder) members(parent Target, row int) error {
	fields := parent.Fields
	next := 0
	err := d.eachMember(func(name []byte) error {
		// Fields mostly come in the order of the columns, so the search starts after the last hit.
		for range fields {
			i := next
			next = (next + 1) % len(fields)
			if fields[i].Name == string(name) && parent.Columns[i].Len() == row {
				return inField(fields[i].Name, d.value(parent.Columns[i], fields[i].NotNull))
			}
		}
		d.noteNearMiss(name, fields)
		return d.tokens.SkipValue()
	})
	if err != nil {
		return err
	}
	for i, child := range parent.Columns {
		if child.Len() > row {
			continue
		}
		if fields[i].NotNull || d.options.failMissing {
			return inField(fields[i].Name, errors.New("is missing"))
		}
		child.AppendNull()
	}
	return nil
}

func (d *jsonDecoder) noteNearMiss(name []byte, fields []column.Field) {
	for i := 0; i < len(fields) && d.messages <= caseCheckedMessages; i++ {
		if fields[i].Name != string(name) && strings.EqualFold(fields[i].Name, string(name)) {
			d.log(fmt.Sprintf("The JSON field %q does not fill the column %q: letter case must match.", name, fields[i].Name))
			d.messages = caseCheckedMessages + 1
		}
	}
}

// eachMember calls read with each name of an object, which is valid until read reads the value.
func (d *jsonDecoder) eachMember(read func(name []byte) error) error {
	return d.each('}', func() error {
		quoted, err := d.tokens.ReadValue()
		if err != nil {
			return err
		}
		return read(d.unquote(quoted))
	})
}

// each reads the brackets of an object or an array, and has read read what is between them.
func (d *jsonDecoder) each(closing jsontext.Kind, read func() error) error {
	_, err := d.tokens.ReadToken()
	for err == nil && d.tokens.PeekKind() != closing {
		err = read()
	}
	if err == nil {
		_, err = d.tokens.ReadToken()
	}
	return err
}

func (d *jsonDecoder) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	d.unquoted, _ = jsontext.AppendUnquote(d.unquoted[:0], quoted) // The decoder has validated it.
	return d.unquoted
}

func (d *jsonDecoder) value(values *column.Vector, notNull bool) error {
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
		err = d.members(Target{values.Type.Fields, values.Children}, values.Len())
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

func (d *jsonDecoder) scalar(values *column.Vector) error {
	raw, err := d.tokens.ReadValue()
	if err != nil {
		return err
	}
	text, quoted := []byte(raw), raw[0] == '"'
	if quoted {
		text = d.unquote(raw)
	}
	if wanted := d.options.times.appendScalar(values, text, quoted); wanted != "" {
		return wrongValue(wanted, raw)
	}
	return nil
}

// mismatch describes the next value, or the syntax error in its place.
func (d *jsonDecoder) mismatch(wanted string) error {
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
