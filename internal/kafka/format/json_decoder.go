package format

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// caseCheckedMessages is how many messages are searched for fields that miss their column only by letter case.
const caseCheckedMessages = 100

// jsonDecoder reads JSON token by token, straight into columns. It does not leave the work to DuckDB, whose
// from_json makes a NULL of a value that has the wrong type.
type jsonDecoder struct {
	options jsonFormat
	columns []Column
	log     func(line string)

	input  bytes.Buffer
	tokens jsontext.Decoder
	// unquoted is reused for strings that have escapes.
	unquoted     []byte
	messageCount int
	loggedCase   bool
}

func (d *jsonDecoder) decode(_ context.Context, _ string, message []byte, row int) error {
	d.messageCount++
	d.input = *bytes.NewBuffer(message)
	d.tokens.Reset(&d.input)
	var err error
	switch {
	case d.tokens.PeekKind() == '{':
		err = d.readObject(d.columns, row)
	case !d.options.takesScalar || len(d.columns) != 1 || len(message) == 0:
		return d.mismatch("a JSON object")
	case d.columns[0].hasRow(row):
		return nil
	default:
		err = inField(d.columns[0].Name, d.readValue(&d.columns[0]))
	}
	if err != nil {
		return err
	}
	rest := message[d.tokens.InputOffset():]
	if len(bytes.TrimLeft(rest, " \t\r\n")) > 0 {
		return errors.New("more text follows the JSON object")
	}
	return nil
}

// readObject reads an object's members into the columns of their names. Columns that have this row already keep it.
func (d *jsonDecoder) readObject(columns []Column, row int) error {
	// Members mostly come in the order of the columns, so each search starts after the last hit.
	next, filled := 0, 0
	err := d.eachMember(func(name []byte) error {
		for range columns {
			c := &columns[next]
			next = (next + 1) % len(columns)
			if c.Name == string(name) && !c.hasRow(row) {
				filled++
				return inField(c.Name, d.readValue(c))
			}
		}
		d.logCaseMismatch(name, columns)
		return d.tokens.SkipValue()
	})
	if err != nil || filled == len(columns) {
		return err
	}
	return d.fillMissing(columns, row)
}

// fillMissing gives a NULL to each column for which the object had no member.
func (d *jsonDecoder) fillMissing(columns []Column, row int) error {
	for i := range columns {
		c := &columns[i]
		if c.hasRow(row) {
			continue
		}
		if c.NotNull || d.options.failsOnMissing {
			return inField(c.Name, errors.New("is missing"))
		}
		c.Values.AppendNull()
	}
	return nil
}

// logCaseMismatch tells the user, once, of a member whose name differs from a column's only in letter case.
func (d *jsonDecoder) logCaseMismatch(name []byte, columns []Column) {
	if d.loggedCase || d.messageCount > caseCheckedMessages {
		return
	}
	for i := range columns {
		wanted := columns[i].Name
		if wanted != string(name) && strings.EqualFold(wanted, string(name)) {
			d.log(fmt.Sprintf("The JSON field %q does not fill the column %q: letter case must match.", name, wanted))
			d.loggedCase = true
			return
		}
	}
}

// readValue appends the next value to a column.
func (d *jsonDecoder) readValue(c *Column) error {
	kind := c.Type.Kind
	next := d.tokens.PeekKind()
	switch {
	case next == 'n' && c.NotNull:
		return d.mismatch("a value, since the column is NOT NULL")
	case next == 'n':
		c.Values.AppendNull()
		return d.tokens.SkipValue()
	case !kind.IsNested():
		return d.readScalar(c)
	case kind == sqltype.List && next != '[':
		return d.mismatch("an array")
	case kind != sqltype.List && next != '{':
		return d.mismatch("an object")
	}
	if err := d.readChildren(c); err != nil {
		return err
	}
	c.Values.EndRow()
	return nil
}

// readChildren appends the contents of an array or an object to the children of a nested column.
func (d *jsonDecoder) readChildren(c *Column) error {
	switch c.Type.Kind {
	case sqltype.List:
		return d.eachItem(']', func() error { return d.readValue(&c.Children[0]) })
	case sqltype.Map:
		return d.eachMember(func(name []byte) error {
			c.Children[0].Values.AppendBytes(name)
			return d.readValue(&c.Children[1])
		})
	default:
		return d.readObject(c.Children, c.Values.Len())
	}
}

func (d *jsonDecoder) readScalar(c *Column) error {
	raw, err := d.tokens.ReadValue()
	if err != nil {
		return err
	}
	text := []byte(raw)
	quoted := raw[0] == '"'
	if quoted {
		text = d.unquote(raw)
	}
	if wanted := d.options.times.appendScalar(c, text, quoted); wanted != "" {
		return wrongValue(wanted, raw)
	}
	return nil
}

// eachMember calls read with each name of an object. The name is valid until read reads the member's value.
func (d *jsonDecoder) eachMember(read func(name []byte) error) error {
	return d.eachItem('}', func() error {
		quoted, err := d.tokens.ReadValue()
		if err != nil {
			return err
		}
		return read(d.unquote(quoted))
	})
}

// eachItem reads the brackets of an object or an array, and calls read for each item between them.
func (d *jsonDecoder) eachItem(closing jsontext.Kind, read func() error) error {
	if _, err := d.tokens.ReadToken(); err != nil {
		return err
	}
	for d.tokens.PeekKind() != closing {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := d.tokens.ReadToken()
	return err
}

// unquote returns the text of a JSON string, which is valid until the next call.
func (d *jsonDecoder) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	d.unquoted, _ = jsontext.AppendUnquote(d.unquoted[:0], quoted) // The tokenizer has validated the string.
	return d.unquoted
}

// mismatch returns an error that shows the next value, or the syntax error in its place.
func (d *jsonDecoder) mismatch(wanted string) error {
	raw, err := d.tokens.ReadValue()
	if errors.Is(err, io.EOF) {
		return errors.New("the message is empty")
	}
	if err != nil {
		return err
	}
	return wrongValue(wanted, raw)
}
