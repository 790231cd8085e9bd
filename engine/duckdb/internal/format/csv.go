package format

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

var csvChoices = Choices{
	"field-delimiter": nil, "array-element-delimiter": nil, "null-literal": nil, "quote-character": {`"`},
	"disable-quote-character": yesOrNo, "allow-comments": yesOrNo, unitOption: unitChoices,
}

// csvFormat has one line in each message.
type csvFormat struct {
	delimiter                rune
	elementDelimiter         string
	null                     *string
	unquoted, allowsComments bool
	times                    timeStyle
}

func newCSV(options map[string]string, _ bool) (Format, error) {
	delimiter := cmp.Or(options["field-delimiter"], ",")
	// Flink's strings have no escapes, so its users write these two characters for a tab.
	if unescaped, err := strconv.Unquote(`"` + delimiter + `"`); err == nil {
		delimiter = unescaped
	}
	f := csvFormat{
		elementDelimiter: cmp.Or(options["array-element-delimiter"], ";"), times: timeStyleOf(options),
		unquoted: options["disable-quote-character"] == "true", allowsComments: options["allow-comments"] == "true",
	}
	var size int
	if f.delimiter, size = utf8.DecodeRuneInString(delimiter); size != len(delimiter) || strings.ContainsAny(delimiter, "\"\r\n\x00\uFFFD") {
		return nil, engine.Errorf(engine.Invalid, "'csv.field-delimiter' must be one character, and no quote or line end")
	}
	if null, given := options["null-literal"]; given {
		f.null = &null
	}
	return f, nil
}

func (csvFormat) Check(fields []column.Field) error {
	for _, field := range fields {
		if t := field.Type; t.Kind > column.List || t.Kind == column.List && t.Fields[0].Type.Kind >= column.List {
			return engine.Errorf(engine.Unsupported, "The column %s is nested, and CSV holds only scalars and arrays of them", field.Name)
		}
	}
	return nil
}

// newSplitter returns a function that cuts a message into cells.
func (f csvFormat) newSplitter() func(message []byte) ([]string, error) {
	var source bytes.Reader
	buffered := bufio.NewReader(&source)
	return func(message []byte) ([]string, error) {
		switch line := bytes.TrimRight(bytes.TrimPrefix(message, []byte("\uFEFF")), "\r\n"); {
		case f.allowsComments && bytes.HasPrefix(line, []byte("#")):
			return nil, ErrNoRow
		case !utf8.Valid(line):
			return nil, errors.New("it is not UTF-8")
		case f.unquoted || !bytes.ContainsAny(line, "\"\n"):
			return strings.Split(string(line), string(f.delimiter)), nil
		default:
			source.Reset(line)
		}
		buffered.Reset(&source)
		reader := csv.NewReader(buffered)
		reader.Comma = f.delimiter
		cells, err := reader.Read()
		if _, more := reader.Read(); err == nil && !errors.Is(more, io.EOF) {
			err = errors.New("it holds more than one line")
		}
		return cells, err
	}
}

func (f csvFormat) NewDecoder(_ Env, target Target) Decoder {
	split := f.newSplitter()
	return func(_ context.Context, _ string, message []byte, row int) error {
		cells, err := split(message)
		if err == nil && len(cells) != len(target.Fields) {
			return fmt.Errorf("it has %d fields, and the table %d", len(cells), len(target.Fields))
		}
		for i := 0; err == nil && i < len(cells); i++ {
			if target.Columns[i].Len() == row {
				err = inField(target.Fields[i].Name, f.appendCell(target.Columns[i], cells[i], target.Fields[i].NotNull))
			}
		}
		return err
	}
}

func (f csvFormat) appendCell(values *column.Vector, cell string, notNull bool) error {
	kind, isNull := values.Type.Kind, f.null != nil && cell == *f.null
	if kind != column.String && kind != column.List {
		cell = strings.TrimSpace(cell)
	}
	switch isNull = isNull || cell == "" && kind < column.String; {
	case isNull && notNull:
		return errors.New("has no value, and the column is NOT NULL")
	case isNull:
		values.AppendNull()
	case kind == column.List:
		for element := range strings.SplitSeq(cell, f.elementDelimiter) {
			if cell == "" {
				break
			} else if err := f.appendCell(values.Children[0], element, values.Type.Fields[0].NotNull); err != nil {
				return err
			}
		}
		values.EndRow()
	default:
		if wanted := f.times.appendScalar(values, []byte(cell), true); wanted != "" {
			return wrongValue(wanted, []byte(strconv.Quote(cell)))
		}
	}
	return nil
}

func (f csvFormat) NewEncoder(_ context.Context, _ Env, _ string, fields []column.Field) (Encoder, error) {
	return func(values []any) ([]byte, error) {
		cells := make([]string, len(values))
		for i, value := range values {
			cell, err := f.spell(value, fields[i].Type)
			needsQuotes := strings.ContainsAny(cell, "\"\r\n"+string(f.delimiter)) || i == 0 && strings.HasPrefix(cell, "#")
			switch {
			case err != nil:
				return nil, inField(fields[i].Name, err)
			case f.unquoted && strings.ContainsRune(cell, f.delimiter):
				return nil, inField(fields[i].Name, errors.New("holds the delimiter, and quotes are disabled"))
			case needsQuotes && !f.unquoted:
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			cells[i] = cell
		}
		return append([]byte{}, strings.Join(cells, string(f.delimiter))...), nil
	}, nil
}

func (f csvFormat) spell(value any, t column.Type) (string, error) {
	elements, isList := value.([]any)
	switch {
	case value == nil && f.null != nil:
		return *f.null, nil
	case value == nil:
		return "", nil
	case !isList:
		text, _ := f.times.scalarText(value, t)
		return text, nil
	}
	texts := make([]string, len(elements))
	for i, element := range elements {
		if texts[i], _ = f.spell(element, t.Fields[0].Type); strings.Contains(texts[i], f.elementDelimiter) {
			return "", errors.New("has an element that holds the delimiter of elements")
		}
	}
	return strings.Join(texts, f.elementDelimiter), nil
}

// Infer names the columns c1, c2 and so on.
func (f csvFormat) Infer(_ context.Context, _ Env, _ string, sample func() ([][]byte, error)) ([]column.Field, error) {
	messages, err := sample()
	split, row := f.newSplitter(), &shape{}
	for _, message := range messages {
		cells, _ := split(message)
		for i, cell := range cells {
			if member := row.member("c" + strconv.Itoa(i+1)); cell != "" && (f.null == nil || cell != *f.null) {
				member.addCell(cell)
			}
		}
	}
	return row.fields(0), err
}
