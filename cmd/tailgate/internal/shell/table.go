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
	out           *bufio.Writer
	columns       []thrift.Column
	widths        []int
	headerPrinted bool
}

func newTablePrinter(out *bufio.Writer, columns []thrift.Column) printer {
	widths := make([]int, len(columns))
	for c, column := range columns {
		if column.Type.ID == tcli.TTypeId_TIMESTAMP_TYPE {
			widths[c] = timestampWidth
		}
	}
	return &tablePrinter{out: out, columns: columns, widths: widths}
}

func (p *tablePrinter) print(rows [][]any) {
	texts := make([][]string, len(rows))
	for r, row := range rows {
		texts[r] = p.fit(row)
	}
	if !p.headerPrinted {
		p.writeHeader()
	}
	for _, cells := range texts {
		p.writeRow(cells)
	}
}

func (p *tablePrinter) finish() {
	if p.headerPrinted {
		p.writeRule()
	} else {
		p.writeHeader()
	}
}

// fit returns a row's cells as text, and widens the columns for them.
func (p *tablePrinter) fit(row []any) []string {
	cells := make([]string, len(row))
	for c, cell := range row {
		cells[c] = printable(wire.CellText(cell))
		p.widths[c] = max(p.widths[c], min(runewidth.StringWidth(cells[c]), maxColumnWidth))
	}
	return cells
}

func (p *tablePrinter) writeHeader() {
	names := p.fit(namesOf(p.columns))
	p.writeRule()
	p.writeRow(names)
	p.writeRule()
	p.headerPrinted = true
}

// writeRow pads the cells in place, numbers to the right, and writes them.
func (p *tablePrinter) writeRow(cells []string) {
	for c, cell := range cells {
		if isNumber(p.columns[c].Type.ID) {
			cells[c] = runewidth.FillLeft(cell, p.widths[c])
		} else {
			cells[c] = runewidth.FillRight(cell, p.widths[c])
		}
	}
	writeLine(p.out, "| "+strings.Join(cells, " | ")+" |")
}

func (p *tablePrinter) writeRule() {
	dashes := make([]string, len(p.widths))
	for c, width := range p.widths {
		dashes[c] = strings.Repeat("-", width+2)
	}
	writeLine(p.out, "+"+strings.Join(dashes, "+")+"+")
}

func isNumber(id tcli.TTypeId) bool {
	switch id {
	case tcli.TTypeId_TINYINT_TYPE, tcli.TTypeId_SMALLINT_TYPE, tcli.TTypeId_INT_TYPE, tcli.TTypeId_BIGINT_TYPE,
		tcli.TTypeId_FLOAT_TYPE, tcli.TTypeId_DOUBLE_TYPE, tcli.TTypeId_DECIMAL_TYPE:
		return true
	}
	return false
}
