package format

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

var errNoCSVValue = errors.New("has no value, and the column is NOT NULL")

// csvDecoder makes a row of each line of a message.
type csvDecoder struct {
	options csvFormat
	lines   *csvSplitter
	rows    messageRows
}

func (f csvFormat) NewDecoder(env Env, columns []Column) Decoder {
	d := &csvDecoder{options: f, lines: newCSVSplitter(f), rows: messageRows{columns: columns, env: env}}
	return d.decode
}

func (d *csvDecoder) decode(_ context.Context, _ string, message []byte, row int) error {
	columns := d.rows.columns
	d.rows.start(row)
	d.lines.start(message, len(columns))
	if len(d.lines.rest) == 0 && len(columns) == 1 {
		// An empty line is how one empty cell is written.
		return d.appendCells(columns, row, [][]byte{nil})
	}
	for d.lines.hasLine() {
		cells, err := d.lines.nextLine()
		if err != nil {
			return d.rows.abandonRest(err)
		}
		// A delimiter may follow the last cell.
		if len(cells) == len(columns)+1 && len(cells[len(columns)]) == 0 {
			cells = cells[:len(columns)]
		}
		if err := d.rows.end(d.appendCells(columns, d.rows.next, cells)); err != nil {
			return err
		}
	}
	return d.rows.finish()
}

// appendCells fills the columns of a line or of a ROW in their order. One that has no cell counts as a bad value.
func (d *csvDecoder) appendCells(columns []Column, row int, cells [][]byte) error {
	if len(cells) != len(columns) {
		mismatch := fmt.Errorf("it has %d fields, and the table %d", len(cells), len(columns))
		if len(cells) > len(columns) {
			return mismatch
		}
		for i := len(cells); i < len(columns); i++ {
			if err := columns[i].settle(row, mismatch); err != nil {
				return err
			}
		}
	}
	for i, cell := range cells {
		c := &columns[i]
		if err := c.settle(row, d.appendCell(c, cell)); err != nil {
			return inField(c.Name, err)
		}
	}
	return nil
}

func (d *csvDecoder) appendCell(c *Column, cell []byte) error {
	kind := c.Type.Kind
	// An empty cell is an empty string, empty bytes or an empty list, and NULL for the other types.
	hasNoEmptyValue := kind.IsFixedWidth() || kind == sqltype.Struct
	isNull := d.options.isNullLiteral(cell) || hasNoEmptyValue && len(bytes.TrimSpace(cell)) == 0
	switch {
	case isNull && c.NotNull:
		return errNoCSVValue
	case isNull:
		c.Values.AppendNull()
		return nil
	case kind.IsNested():
		return d.appendNested(c, cell)
	}
	if wanted := d.options.times.appendScalar(c, cell, true); wanted != "" {
		return wrongValue(wanted, strconv.AppendQuote(nil, string(cell)))
	}
	return nil
}

// appendNested appends an ARRAY or a ROW, whose parts have the delimiter of elements between them.
func (d *csvDecoder) appendNested(c *Column, cell []byte) error {
	delimiter := []byte(d.options.elementDelimiter)
	if c.Type.Kind == sqltype.Struct {
		if err := d.appendCells(c.Children, c.Values.Len(), bytes.Split(cell, delimiter)); err != nil {
			return err
		}
	} else if len(cell) > 0 {
		element := &c.Children[0]
		for text := range bytes.SplitSeq(cell, delimiter) {
			row := element.Values.Len()
			if err := element.settle(row, d.appendCell(element, text)); err != nil {
				return err
			}
		}
	}
	c.Values.EndRow()
	return nil
}
