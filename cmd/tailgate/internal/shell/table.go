package shell

import (
	"bufio"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const (
	// maxColumnWidth bounds how far a value widens its column. A longer one is still printed whole.
	maxColumnWidth = 120
	// timestampWidth is the least width for timestamps, whose trailing zeros come and go from row to row.
	timestampWidth = len("2006-01-02 15:04:05.000")
)

// PrintTable prints rows that are not a query's in the form of a query's.
func PrintTable(to io.Writer, header []string, rows [][]any) error {
	var columns []thrift.Column
	for _, name := range header {
		columns = append(columns, thrift.Column{Name: name, Type: thrift.ColumnType{ID: tcli.TTypeId_STRING_TYPE}})
	}
	out := bufio.NewWriter(to)
	table := newTablePrinter(out, columns)
	table.print(rows)
	table.finish()
	return out.Flush()
}

// tablePrinter draws a table. It sizes the columns by the first rows, and widens them when later ones need it.
type tablePrinter struct {
	grid
	out           *bufio.Writer
	headerPrinted bool
}

func newTablePrinter(out *bufio.Writer, columns []thrift.Column) printer {
	return &tablePrinter{out: out, grid: newGrid(columns)}
}

func (p *tablePrinter) print(rows [][]any) {
	texts := make([][]string, len(rows))
	for r, row := range rows {
		texts[r] = textsOf(row)
	}
	p.printTexts(texts)
}

func (p *tablePrinter) printTexts(rows [][]string) {
	for _, cells := range rows {
		p.widen(cells)
	}
	if !p.headerPrinted {
		p.writeHeader()
	}
	for _, cells := range rows {
		writeLine(p.out, p.row(cells))
	}
}

func (p *tablePrinter) finish() {
	if p.headerPrinted {
		writeLine(p.out, p.rule())
	} else {
		p.writeHeader()
	}
}

func (p *tablePrinter) writeHeader() {
	names := textsOf(namesOf(p.columns))
	p.widen(names)
	writeLine(p.out, p.rule())
	writeLine(p.out, p.row(names))
	writeLine(p.out, p.rule())
	p.headerPrinted = true
}

// textsOf returns a row's cells as a table shows them.
func textsOf(row []any) []string {
	cells := make([]string, len(row))
	for c, cell := range row {
		cells[c] = printable(wire.CellText(cell))
	}
	return cells
}

// grid is the widths of a table's columns, and makes its lines.
type grid struct {
	columns []thrift.Column
	widths  []int
}

func newGrid(columns []thrift.Column) grid {
	widths := make([]int, len(columns))
	for c, column := range columns {
		if column.Type.ID == tcli.TTypeId_TIMESTAMP_TYPE {
			widths[c] = timestampWidth
		}
	}
	return grid{columns: columns, widths: widths}
}

// widen makes room for a row.
func (g grid) widen(cells []string) {
	for c, cell := range cells {
		g.widths[c] = max(g.widths[c], min(runewidth.StringWidth(cell), maxColumnWidth))
	}
}

// row pads the cells in place, numbers to the right, and returns their line.
func (g grid) row(cells []string) string {
	for c, cell := range cells {
		if isNumber(g.columns[c].Type.ID) {
			cells[c] = runewidth.FillLeft(cell, g.widths[c])
		} else {
			cells[c] = runewidth.FillRight(cell, g.widths[c])
		}
	}
	return "| " + strings.Join(cells, " | ") + " |"
}

func (g grid) rule() string {
	dashes := make([]string, len(g.widths))
	for c, width := range g.widths {
		dashes[c] = strings.Repeat("-", width+2)
	}
	return "+" + strings.Join(dashes, "+") + "+"
}

func isNumber(id tcli.TTypeId) bool {
	switch id {
	case tcli.TTypeId_TINYINT_TYPE, tcli.TTypeId_SMALLINT_TYPE, tcli.TTypeId_INT_TYPE, tcli.TTypeId_BIGINT_TYPE,
		tcli.TTypeId_FLOAT_TYPE, tcli.TTypeId_DOUBLE_TYPE, tcli.TTypeId_DECIMAL_TYPE:
		return true
	}
	return false
}
