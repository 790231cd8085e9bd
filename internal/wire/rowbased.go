package wire

import (
	"context"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// toRowBased turns an encoded columnar reply into the layout of protocol versions below V6. No client asks for that
// by default, so it takes the slow way and shares the columnar encoder's spelling of values.
func toRowBased(columnar []byte) (*tcli.TFetchResultsResp, error) {
	reply := tcli.NewTFetchResultsResp()
	if err := apache.NewTDeserializer().Read(context.Background(), reply, columnar); err != nil {
		return nil, err
	}
	rows, err := DecodeRows(reply.Results)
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

// columnValue wraps a cell in the member of TColumnValue that matches its column. There is none for binary values.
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

// optional returns a pointer to the cell's value, or nil for a NULL.
func optional[T any](cell any) *T {
	if value, ok := cell.(T); ok {
		return &value
	}
	return nil
}
