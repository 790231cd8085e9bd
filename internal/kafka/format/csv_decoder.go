package format

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// csvDecoder reads one line of CSV from each message.
type csvDecoder struct {
	options csvFormat
	columns []Column

	// These are reused from message to message.
	source   bytes.Reader
	buffered *bufio.Reader
	text     []byte
}

func (f csvFormat) NewDecoder(_ Env, columns []Column) Decoder { return f.newDecoder(columns).decode }

func (f csvFormat) newDecoder(columns []Column) *csvDecoder {
	d := &csvDecoder{options: f, columns: columns}
	d.buffered = bufio.NewReader(&d.source)
	return d
}

func (d *csvDecoder) decode(_ context.Context, _ string, message []byte, row int) error {
	cells, err := d.split(message)
	if err != nil {
		return err
	}
	if len(cells) != len(d.columns) {
		return fmt.Errorf("it has %d fields, and the table %d", len(cells), len(d.columns))
	}
	for i, cell := range cells {
		c := &d.columns[i]
		if c.hasRow(row) {
			continue
		}
		if err := d.appendCell(c, cell); err != nil {
			return inField(c.Name, err)
		}
	}
	return nil
}

// split cuts a message into cells.
func (d *csvDecoder) split(message []byte) ([]string, error) {
	const byteOrderMark = "\uFEFF"
	line := bytes.TrimPrefix(message, []byte(byteOrderMark))
	line = bytes.TrimRight(line, "\r\n")
	switch {
	case d.options.allowsComments && bytes.HasPrefix(line, []byte("#")):
		return nil, ErrNoRow
	case !utf8.Valid(line):
		return nil, errors.New("it is not UTF-8")
	case d.options.quotesDisabled || !bytes.ContainsAny(line, "\"\n"):
		return strings.Split(string(line), string(d.options.delimiter)), nil
	}
	return d.splitQuoted(line)
}

func (d *csvDecoder) splitQuoted(line []byte) ([]string, error) {
	d.source.Reset(line)
	d.buffered.Reset(&d.source)
	reader := csv.NewReader(d.buffered)
	reader.Comma = d.options.delimiter
	cells, err := reader.Read()
	if err != nil {
		return cells, err
	}
	if _, err := reader.Read(); !errors.Is(err, io.EOF) {
		return cells, errors.New("it holds more than one line")
	}
	return cells, nil
}

func (d *csvDecoder) appendCell(c *Column, cell string) error {
	kind := c.Type.Kind
	isNull := d.options.isNullLiteral(cell)
	if kind != sqltype.String && kind != sqltype.List {
		cell = strings.TrimSpace(cell)
	}
	// An empty cell is an empty string, empty bytes or an empty list, and NULL for the other types.
	isNull = isNull || cell == "" && kind.IsFixedWidth()
	switch {
	case isNull && c.NotNull:
		return errors.New("has no value, and the column is NOT NULL")
	case isNull:
		c.Values.AppendNull()
		return nil
	case kind == sqltype.List:
		return d.appendList(c, cell)
	}
	d.text = append(d.text[:0], cell...)
	if wanted := d.options.times.appendScalar(c, d.text, true); wanted != "" {
		return wrongValue(wanted, []byte(strconv.Quote(cell)))
	}
	return nil
}

func (d *csvDecoder) appendList(c *Column, cell string) error {
	if cell != "" {
		for element := range strings.SplitSeq(cell, d.options.elementDelimiter) {
			if err := d.appendCell(&c.Children[0], element); err != nil {
				return err
			}
		}
	}
	c.Values.EndRow()
	return nil
}
