package wire

import (
	"errors"

	"github.com/tailgate-sql/tailgate/internal/types/valuetext"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// DecodeRows turns a columnar row set into rows of Go values.
func DecodeRows(set *tcli.TRowSet) ([][]any, error) {
	var rows [][]any
	for c, column := range set.Columns {
		cells := decodeColumn(column)
		if c == 0 {
			rows = makeRows(len(cells), len(set.Columns))
		}
		if len(cells) != len(rows) {
			return nil, errors.New("the columns of a row set differ in length")
		}
		for r, cell := range cells {
			rows[r][c] = cell
		}
	}
	return rows, nil
}

// makeRows returns count rows of width cells, which share one allocation.
func makeRows(count, width int) [][]any {
	cells := make([]any, count*width)
	rows := make([][]any, count)
	for r := range rows {
		start, end := r*width, (r+1)*width
		rows[r] = cells[start:end:end]
	}
	return rows
}

func decodeColumn(column *tcli.TColumn) []any {
	switch {
	case column.BoolVal != nil:
		return withNulls(column.BoolVal.Values, column.BoolVal.Nulls)
	case column.ByteVal != nil:
		return withNulls(column.ByteVal.Values, column.ByteVal.Nulls)
	case column.I16Val != nil:
		return withNulls(column.I16Val.Values, column.I16Val.Nulls)
	case column.I32Val != nil:
		return withNulls(column.I32Val.Values, column.I32Val.Nulls)
	case column.I64Val != nil:
		return withNulls(column.I64Val.Values, column.I64Val.Nulls)
	case column.DoubleVal != nil:
		return withNulls(column.DoubleVal.Values, column.DoubleVal.Nulls)
	case column.StringVal != nil:
		return withNulls(column.StringVal.Values, column.StringVal.Nulls)
	case column.BinaryVal != nil:
		return withNulls(column.BinaryVal.Values, column.BinaryVal.Nulls)
	}
	return nil
}

// withNulls returns the values as cells, with nil where the bitmap has a bit set.
// It accepts a bitmap that is too short, which other servers send.
func withNulls[T any](values []T, nulls []byte) []any {
	cells := make([]any, len(values))
	for i, value := range values {
		isNull := i/8 < len(nulls) && nulls[i/8]&(1<<(i%8)) != 0
		if !isNull {
			cells[i] = value
		}
	}
	return cells
}

// CellText spells a decoded value for a person.
func CellText(cell any) string { return valuetext.Cell(cell) }
