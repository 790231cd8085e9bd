package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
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
	"quote-character":         nil,
	"escape-character":        nil,
	"disable-quote-character": trueOrFalse,
	"allow-comments":          trueOrFalse,
	unitOption:                unitChoices,

	// This asks for what is done anyway.
	"write-bigdecimal-in-scientific-notation": {"false"},
}

// csvFormat has a line for each row, whose cells fill the columns in their order.
type csvFormat struct {
	csvSyntax
	elementDelimiter string
	// nullLiteral is nil if no text stands for NULL.
	nullLiteral    *string
	allowsComments bool
	times          timeStyle
}

func newCSV(options map[string]string, _ bool) (Format, error) {
	syntax, err := csvSyntaxOf(options)
	if err != nil {
		return nil, err
	}
	f := csvFormat{
		csvSyntax:        syntax,
		elementDelimiter: cmp.Or(options["array-element-delimiter"], ";"),
		allowsComments:   options["allow-comments"] == "true",
		times:            timeStyleOf(options),
	}
	if literal, given := options["null-literal"]; given {
		f.nullLiteral = &literal
	}
	return f, nil
}

func csvSyntaxOf(options map[string]string) (csvSyntax, error) {
	syntax := csvSyntax{delimiter: []byte{','}, quote: []byte{'"'}}
	for _, mark := range []struct {
		option    string
		character *[]byte
	}{{"field-delimiter", &syntax.delimiter}, {"quote-character", &syntax.quote}, {"escape-character", &syntax.escape}} {
		text := options[mark.option]
		if text == "" {
			continue
		}
		// Flink's strings have no escapes, so its users write the two characters \t for a tab.
		if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil {
			text = unescaped
		}
		if utf8.RuneCountInString(text) != 1 || strings.ContainsAny(text, "\r\n\x00\uFFFD") {
			return syntax, engine.Errorf(engine.Invalid, "'csv.%s' must be one character, and no line end", mark.option)
		}
		*mark.character = []byte(text)
	}
	if bytes.Equal(syntax.delimiter, syntax.quote) || bytes.Equal(syntax.delimiter, syntax.escape) {
		return syntax, engine.Errorf(engine.Invalid,
			"'csv.field-delimiter' must be one character, and neither the quote nor the escape")
	}
	if options["disable-quote-character"] == "true" {
		syntax.quote = nil
	}
	// A quote that is its own escape is the doubled quote, which is always read.
	if bytes.Equal(syntax.escape, syntax.quote) {
		syntax.escape = nil
	}
	return syntax, nil
}

func (f csvFormat) isNullLiteral(cell []byte) bool {
	return f.nullLiteral != nil && string(cell) == *f.nullLiteral
}

func (csvFormat) Check(fields []sqltype.Field) error {
	isNested := func(f sqltype.Field) bool { return f.Type.Kind.IsNested() }
	for _, field := range fields {
		if field.Type.Kind == sqltype.Map || slices.ContainsFunc(field.Type.Fields, isNested) {
			return engine.Errorf(engine.Unsupported,
				"The column %s is nested, and CSV holds only scalars, and arrays and rows of them", field.Name)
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
				line = append(line, f.delimiter...)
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
	delimiter, quote, escape := string(f.delimiter), string(f.quote), string(f.escape)
	if escape != "" {
		cell = strings.ReplaceAll(cell, escape, escape+escape)
	}
	hasDelimiter := strings.Contains(cell, delimiter)
	looksLikeComment := isFirst && strings.HasPrefix(cell, "#")
	switch {
	case quote == "" && hasDelimiter && escape == "":
		return "", errors.New("holds the delimiter, and quotes are disabled")
	case quote == "" && escape != "":
		return strings.NewReplacer(delimiter, escape+delimiter, "\n", escape+"n", "\r", escape+"r").Replace(cell), nil
	case quote != "" && (hasDelimiter || looksLikeComment || strings.ContainsAny(cell, quote+"\r\n")):
		return quote + strings.ReplaceAll(cell, quote, quote+quote) + quote, nil
	}
	return cell, nil
}

// cellText spells a scalar, or an array or a row of them, without quotes.
func (f csvFormat) cellText(value any, t sqltype.Type) (string, error) {
	var texts []string
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			texts = append(texts, f.scalarText(element, t.Element().Type))
		}
	case map[string]any:
		for _, member := range t.Fields {
			texts = append(texts, f.scalarText(value[member.Name], member.Type))
		}
	default:
		return f.scalarText(value, t), nil
	}
	if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, f.elementDelimiter) }) {
		return "", errors.New("has an element that holds the delimiter of elements")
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
	lines := newCSVSplitter(f)
	row := &shape{}
	for _, message := range messages {
		if !utf8.Valid(withoutByteOrderMark(message)) {
			continue
		}
		lines.start(message, 0)
		for lines.hasLine() {
			cells, err := lines.nextLine()
			if err != nil {
				break
			}
			for i, cell := range cells {
				member := row.member("c" + strconv.Itoa(i+1))
				if len(cell) > 0 && !f.isNullLiteral(cell) {
					member.addCell(string(cell))
				}
			}
		}
	}
	return row.fields(0), nil
}
