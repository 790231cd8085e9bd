package shell

import (
	"bufio"
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/internal/wire"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// printer writes one result. Write errors surface when its writer is flushed.
type printer interface {
	print(rows [][]any)
	finish()
}

// newPrinter returns the printer for a result with these columns.
type newPrinter func(out *bufio.Writer, columns []thrift.Column) printer

// printers has the values of --format.
var printers = map[string]newPrinter{"table": newTablePrinter, "csv": newCSVPrinter, "json": newJSONPrinter}

func writeLine(out *bufio.Writer, line string) {
	_, _ = out.WriteString(line)
	_ = out.WriteByte('\n')
}

// printable escapes control characters, so that a topic's content cannot drive the terminal.
func printable(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) && utf8.ValidString(text) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// printableLines is printable for a text whose line ends are to stay.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

func namesOf(columns []thrift.Column) []any {
	names := make([]any, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// csvPrinter writes NULL as nothing and the empty string as "", which encoding/csv cannot tell apart.
type csvPrinter struct{ out *bufio.Writer }

func newCSVPrinter(out *bufio.Writer, columns []thrift.Column) printer {
	p := csvPrinter{out}
	p.print([][]any{namesOf(columns)})
	return p
}

func (p csvPrinter) print(rows [][]any) {
	for _, row := range rows {
		fields := make([]string, len(row))
		for c, cell := range row {
			fields[c] = csvField(cell)
		}
		writeLine(p.out, strings.Join(fields, ","))
	}
}

func (csvPrinter) finish() {}

func csvField(cell any) string {
	if cell == nil {
		return ""
	}
	text := wire.CellText(cell)
	if text == "" || strings.ContainsAny(text, ",\"\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

// jsonPrinter writes one object a line, since a stream never gets to close an array.
type jsonPrinter struct {
	out     *bufio.Writer
	columns []thrift.Column
}

func newJSONPrinter(out *bufio.Writer, columns []thrift.Column) printer {
	return jsonPrinter{out: out, columns: columns}
}

func (p jsonPrinter) print(rows [][]any) {
	for _, row := range rows {
		members := make([]string, len(row))
		for c, cell := range row {
			members[c] = toJSON(p.columns[c].Name) + ":" + jsonCell(cell, p.columns[c].Type.ID)
		}
		writeLine(p.out, "{"+strings.Join(members, ",")+"}")
	}
}

func (jsonPrinter) finish() {}

// jsonCell writes a cell as JSON. Decimals and nested values arrive as text that is JSON already, and get no quotes.
func jsonCell(cell any, id tcli.TTypeId) string {
	if id == tcli.TTypeId_DECIMAL_TYPE || isNested(id) {
		if text, isText := cell.(string); isText && json.Valid([]byte(text)) {
			return text
		}
	}
	return toJSON(cell)
}

func toJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		// JSON has no NaN and no infinities.
		return strconv.Quote(wire.CellText(value))
	}
	return strings.TrimSuffix(text.String(), "\n")
}
