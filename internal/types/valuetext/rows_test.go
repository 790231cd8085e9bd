package valuetext

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

func TestRowsStopAtTheByteCapButGiveAtLeastOne(t *testing.T) {
	const rowBytes = 100
	row := []any{strings.Repeat("x", rowBytes-2*cellOverhead), nil}
	batch := arrowrows.Build(arrowrows.Strings("text", "null"), [][]any{row, row})
	defer batch.Release()
	for maxBytes, want := range map[int]int{1: 1, 3*rowBytes - 1: 2, 3 * rowBytes: 3, 9 * rowBytes: 4} {
		rows, err := Rows([]arrow.RecordBatch{batch, batch}, 0, maxBytes)
		testkit.Must(t, err)
		testkit.Equal(t, len(rows), want)
		testkit.Equal(t, rows[want-1], []*string{new(row[0].(string)), nil})
	}
}
