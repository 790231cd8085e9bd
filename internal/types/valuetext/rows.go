package valuetext

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/floattext"
	"github.com/tailgate-sql/tailgate/internal/types/hivetype"
)

// MaxRowBytes bounds a single row, which is sent even if it is larger than a page may be.
const MaxRowBytes = 256 << 20

// RowTooLarge returns the error for a row over MaxRowBytes. The offset is the number of rows before it.
func RowTooLarge(offset int64) error {
	return engine.Errorf(engine.Exhausted, "Row %d is larger than the limit of %d MiB", offset+1, MaxRowBytes>>20)
}

// cellOverhead is counted for each value besides its text, so that NULLs and empty strings fill a page too.
const cellOverhead = 4

// Rows spells the first rows of batches for a person: as many as fit in maxBytes, and at least one. A NULL is nil.
// Each value reads as Cell spells it for a HiveServer2 client. The offset is the number of rows before the batches.
func Rows(batches []arrow.RecordBatch, offset int64, maxBytes int) ([][]*string, error) {
	var rows [][]*string
	pageBytes := 0
	for _, batch := range batches {
		columns, err := newColumns(batch)
		if err != nil {
			return nil, err
		}
		for i := range int(batch.NumRows()) {
			limit := maxBytes - pageBytes
			if len(rows) == 0 {
				limit = MaxRowBytes
			}
			row, rowBytes := spellRow(columns, i, limit)
			if rowBytes > limit && len(rows) == 0 {
				return nil, RowTooLarge(offset)
			}
			if rowBytes > limit {
				return rows, nil
			}
			rows = append(rows, row)
			pageBytes += rowBytes
		}
	}
	return rows, nil
}

// spellRow returns row i and its size. It stops early, with a part of the row, once the size is over limit.
func spellRow(columns []column, i, limit int) (row []*string, size int) {
	row = make([]*string, len(columns))
	for c, column := range columns {
		size += cellOverhead
		if column.isNull == nil || !column.isNull(i) {
			text := column.text(i)
			row[c] = &text
			size += len(text)
		}
		if size > limit {
			break
		}
	}
	return row, size
}

// column spells the values of one array.
type column struct {
	// isNull is nil where there are no NULLs.
	isNull func(i int) bool
	text   func(i int) string
}

func newColumns(batch arrow.RecordBatch) ([]column, error) {
	columns := make([]column, batch.NumCols())
	for c, values := range batch.Columns() {
		text, err := cellSpeller(values)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", batch.ColumnName(c), err)
		}
		columns[c] = column{isNull: NullTest(values), text: text}
	}
	return columns, nil
}

func cellSpeller(values arrow.Array) (func(i int) string, error) {
	switch values := values.(type) {
	case *array.Float32:
		return func(i int) string { return Cell(WidenFloat(values.Value(i))) }, nil
	case *array.Float64:
		return func(i int) string { return Cell(values.Value(i)) }, nil
	}
	format, err := NewFormatter(values)
	if err != nil {
		return nil, err
	}
	isBinary := hivetype.Base(values.DataType()) == "BINARY"
	var scratch []byte
	return func(i int) string {
		scratch = format(scratch[:0], i)
		if isBinary {
			return Cell(scratch)
		}
		return string(scratch)
	}, nil
}

// Cell spells, for a person, a Go value such as a HiveServer2 client decodes.
func Cell(value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case string:
		return value
	case []byte:
		return fmt.Sprintf(`\x%x`, value)
	case float64:
		return floattext.Format(value)
	default:
		return fmt.Sprint(value)
	}
}
