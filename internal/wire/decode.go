package wire

import (
	"context"
	"errors"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/internal/types/valuetext"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// DecodeRows turns a columnar row set into rows of Go values.
func DecodeRows(set *tcli.TRowSet) ([][]any, error) {
	var rows [][]any
	for c, column := range set.Columns {
		cells := decodeColumn(column)
		if c == 0 {
			width := len(set.Columns)
			all := make([]any, len(cells)*width)
			rows = make([][]any, len(cells))
			for r := range rows {
				rows[r] = all[r*width : (r+1)*width : (r+1)*width]
			}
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

// withNulls accepts a short bitmap, which other servers send.
func withNulls[T any](values []T, nulls []byte) []any {
	cells := make([]any, len(values))
	for i, value := range values {
		if i/8 >= len(nulls) || nulls[i/8]&(1<<(i%8)) == 0 {
			cells[i] = value
		}
	}
	return cells
}

// CellText spells a decoded value for a person.
func CellText(cell any) string { return valuetext.Cell(cell) }

func decodeReply(columnar []byte) (*tcli.TFetchResultsResp, [][]any, error) {
	reply := tcli.NewTFetchResultsResp()
	if err := apache.NewTDeserializer().Read(context.Background(), reply, columnar); err != nil {
		return nil, nil, err
	}
	rows, err := DecodeRows(reply.Results)
	return reply, rows, err
}

// toRowBased transposes an encoded reply. No client asks for this layout by default,
// so it takes the slow way and shares the columnar encoder's spelling of values.
func toRowBased(columnar []byte) (*tcli.TFetchResultsResp, error) {
	reply, rows, err := decodeReply(columnar)
	if err != nil {
		return nil, err
	}
	for _, cells := range rows {
		row := &tcli.TRow{ColVals: make([]*tcli.TColumnValue, len(cells))}
		for c, cell := range cells {
			row.ColVals[c] = columnValue(reply.Results.Columns[c], cell)
		}
		reply.Results.Rows = append(reply.Results.Rows, row)
	}
	reply.Results.Columns = nil
	return reply, nil
}

func columnValue(column *tcli.TColumn, cell any) *tcli.TColumnValue {
	switch {
	case column.BoolVal != nil:
		return &tcli.TColumnValue{BoolVal: &tcli.TBoolValue{Value: optional[bool](cell)}}
	case column.ByteVal != nil:
		return &tcli.TColumnValue{ByteVal: &tcli.TByteValue{Value: optional[int8](cell)}}
	case column.I16Val != nil:
		return &tcli.TColumnValue{I16Val: &tcli.TI16Value{Value: optional[int16](cell)}}
	case column.I32Val != nil:
		return &tcli.TColumnValue{I32Val: &tcli.TI32Value{Value: optional[int32](cell)}}
	case column.I64Val != nil:
		return &tcli.TColumnValue{I64Val: &tcli.TI64Value{Value: optional[int64](cell)}}
	case column.DoubleVal != nil:
		return &tcli.TColumnValue{DoubleVal: &tcli.TDoubleValue{Value: optional[float64](cell)}}
	}
	if raw, ok := cell.([]byte); ok {
		cell = string(raw)
	}
	return &tcli.TColumnValue{StringVal: &tcli.TStringValue{Value: optional[string](cell)}}
}

func optional[T any](cell any) *T {
	if value, ok := cell.(T); ok {
		return &value
	}
	return nil
}
