package format

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

var csvChoices = Choices{
	"field-delimiter":         nil,
	"array-element-delimiter": nil,
	"null-literal":            nil,
	"quote-character":         {`"`},
	"disable-quote-character": trueOrFalse,
	"allow-comments":          trueOrFalse,
	unitOption:                unitChoices,
}

// csvFormat has one line in each message, whose cells fill the columns in their order.
type csvFormat struct {
	delimiter        rune
	elementDelimiter string
	// nullLiteral is nil if no text stands for NULL.
	nullLiteral    *string
	quotesDisabled bool
	allowsComments bool
	times          timeStyle
}

func newCSV(options map[string]string, _ bool) (Format, error) {
	delimiter, err := parseDelimiter(cmp.Or(options["field-delimiter"], ","))
	if err != nil {
		return nil, err
	}
	f := csvFormat{
		delimiter:        delimiter,
		elementDelimiter: cmp.Or(options["array-element-delimiter"], ";"),
		quotesDisabled:   options["disable-quote-character"] == "true",
		allowsComments:   options["allow-comments"] == "true",
		times:            timeStyleOf(options),
	}
	if literal, given := options["null-literal"]; given {
		f.nullLiteral = &literal
	}
	return f, nil
}

func parseDelimiter(text string) (rune, error) {
	// Flink's strings have no escapes, so its users write the two characters \t for a tab.
	if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil {
		text = unescaped
	}
	delimiter, size := utf8.DecodeRuneInString(text)
	if size != len(text) || strings.ContainsAny(text, "\"\r\n\x00\uFFFD") {
		return 0, engine.Errorf(engine.Invalid, "'csv.field-delimiter' must be one character, and no quote or line end")
	}
	return delimiter, nil
}

func (f csvFormat) isNullLiteral(cell string) bool {
	return f.nullLiteral != nil && cell == *f.nullLiteral
}

func (csvFormat) Check(fields []sqltype.Field) error {
	for _, field := range fields {
		cellType := field.Type
		if cellType.Kind == sqltype.List {
			cellType = cellType.Element().Type
		}
		if cellType.Kind.IsNested() {
			return engine.Errorf(engine.Unsupported,
				"The column %s is nested, and CSV holds only scalars and arrays of them", field.Name)
		}
	}
	return nil
}

func (f csvFormat) NewEncoder(_ context.Context, _ Env, _ string, fields []sqltype.Field) (Encoder, error) {
	return func(values []any) ([]byte, error) {
		// An empty line must not be nil, which would be a tombstone.
		line := []byte{}
		for i, value := range values {
			cell, err := f.encodeCell(value, fields[i].Type, i == 0)
			if err != nil {
				return nil, inField(fields[i].Name, err)
			}
			if i > 0 {
				line = utf8.AppendRune(line, f.delimiter)
			}
			line = append(line, cell...)
		}
		return line, nil
	}, nil
}

// encodeCell spells a value, in quotes if it needs them.
func (f csvFormat) encodeCell(value any, t sqltype.Type, isFirst bool) (string, error) {
	cell, err := f.cellText(value, t)
	if err != nil {
		return "", err
	}
	hasDelimiter := strings.ContainsRune(cell, f.delimiter)
	if f.quotesDisabled {
		if hasDelimiter {
			return "", errors.New("holds the delimiter, and quotes are disabled")
		}
		return cell, nil
	}
	looksLikeComment := isFirst && strings.HasPrefix(cell, "#")
	if hasDelimiter || looksLikeComment || strings.ContainsAny(cell, "\"\r\n") {
		return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`, nil
	}
	return cell, nil
}

// cellText spells a scalar or an array of them, without quotes.
func (f csvFormat) cellText(value any, t sqltype.Type) (string, error) {
	elements, isList := value.([]any)
	if !isList {
		return f.scalarText(value, t), nil
	}
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = f.scalarText(element, t.Element().Type)
		if strings.Contains(texts[i], f.elementDelimiter) {
			return "", errors.New("has an element that holds the delimiter of elements")
		}
	}
	return strings.Join(texts, f.elementDelimiter), nil
}

func (f csvFormat) scalarText(value any, t sqltype.Type) string {
	switch {
	case value == nil && f.nullLiteral != nil:
		return *f.nullLiteral
	case value == nil:
		return ""
	}
	text, _ := f.times.scalarText(value, t)
	return text
}

// Infer names the columns c1, c2 and so on.
func (f csvFormat) Infer(_ context.Context, _ Env, _ string, sample Sampler) ([]sqltype.Field, error) {
	messages, err := sample()
	if err != nil {
		return nil, err
	}
	d := f.newDecoder(nil)
	row := &shape{}
	for _, message := range messages {
		cells, _ := d.split(message) // A malformed message adds only the cells that could be read.
		for i, cell := range cells {
			member := row.member("c" + strconv.Itoa(i+1))
			if cell != "" && !f.isNullLiteral(cell) {
				member.addCell(cell)
			}
		}
	}
	return row.fields(0), nil
}
