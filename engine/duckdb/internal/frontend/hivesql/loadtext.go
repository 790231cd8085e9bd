package hivesql

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file reads Hive's text format, which is no CSV: it has no quotes, and an empty field is an empty string.
// Where Hive would make NULL of a bad or missing field, or drop one too many, the load fails.

// The table properties that say how text is read.
const (
	nullProperty   = "serialization.null.format"
	headerProperty = "skip.header.line.count"
)

// textFormat has the SQL of the separators, and of the text for NULL.
type textFormat struct {
	fields, items, keys, null string
	headerLines               uint64
}

// otherTextProperty matches the properties that would change how Hive reads text, and are not followed here.
var otherTextProperty = regexp.MustCompile(`\.delim$|^skip\.footer\.|^serialization\.(?:encoding|format|last|escape)`)

func textFormatOf(layout Layout) (format textFormat, err error) {
	const advice = "use INSERT INTO name SELECT * FROM read_csv('path', ...)"
	for _, key := range slices.Sorted(maps.Keys(layout.Properties)) {
		if otherTextProperty.MatchString(key) {
			return format, unsupported("LOAD DATA with the property "+key, advice)
		}
	}
	if _, isEscaped := layout.RowFormat[escapedBy]; isEscaped || cmp.Or(layout.RowFormat[linesEnd], "\n") != "\n" {
		return format, unsupported("LOAD DATA with ESCAPED BY, or with lines that end otherwise than in \\n", advice)
	}
	format.headerLines, err = strconv.ParseUint(cmp.Or(layout.Properties[headerProperty], "0"), 10, 31)
	if err != nil {
		return format, invalid("The property %s must be a number of lines", headerProperty)
	}
	null, isGiven := layout.Properties[nullProperty]
	if !isGiven {
		null, isGiven = layout.RowFormat[nullText]
	}
	if !isGiven {
		null = `\N`
	}
	format.null = sqltext.QuoteString(null)
	// Hive's separators are the bytes 1, 2 and 3 unless they are declared.
	separators := []*string{&format.fields, &format.items, &format.keys}
	for i, words := range []string{fieldsEnd, itemsEnd, keysEnd} {
		separator := cmp.Or(layout.RowFormat[words], strconv.Itoa(i+1))
		if code, err := strconv.ParseUint(separator, 10, 7); err == nil {
			separator = string(rune(code)) // Hive takes a number for the code of a byte.
		}
		if len(separator) != 1 {
			return format, unsupported("LOAD DATA with more than one byte after "+words, advice)
		}
		*separators[i] = fmt.Sprintf("chr(%d)", separator[0])
	}
	return format, nil
}

// readText returns the query for the rows of a list of text files.
func readText(files string, columns []Column, layout Layout) (string, error) {
	format, err := textFormatOf(layout)
	if err != nil {
		return "", err
	}
	values := make([]string, len(columns))
	for i, column := range columns {
		if values[i], err = format.value(fmt.Sprintf("fields[%d]", i+1), column); err != nil {
			return "", err
		}
	}
	// The delimiter is no character, so that each line is one value. An empty line comes as NULL.
	lines := fmt.Sprintf("SELECT coalesce(line, '') AS line, filename FROM system.main.read_csv(%s, "+
		"columns = {'line': 'VARCHAR'}, delim = '\uFFFF', quote = '', escape = '', header = false, skip = %d, "+
		"auto_detect = false, hive_partitioning = false, filename = true)", files, format.headerLines)
	fields := fmt.Sprintf("CASE WHEN len(string_split(line, %[1]s)) = %[2]d THEN string_split(line, %[1]s) "+
		"ELSE error(concat('LOAD DATA: the table takes %[2]d fields, separated by ', to_json(%[1]s), ', but ', "+
		"filename, ' has the line ', to_json(left(line, 200)))) END", format.fields, len(columns))
	return "SELECT " + strings.Join(values, ", ") + " FROM (SELECT " + fields + " AS fields FROM (" + lines + "))", nil
}

const plainType = `[A-Z_ ]+(?:\(\d+,\d+\))?`

var (
	scalarType = regexp.MustCompile(`^` + plainType + `$`)
	listType   = regexp.MustCompile(`^(` + plainType + `)\[\]$`)
	mapType    = regexp.MustCompile(`^MAP\((` + plainType + `), (` + plainType + `)\)$`)
)

// value returns the expression for a column's value, given that of its field.
func (f textFormat) value(field string, column Column) (string, error) {
	// each returns the list of what an expression makes of each item in the field.
	each := func(expression string) string {
		return fmt.Sprintf("CASE WHEN %[1]s = %[2]s THEN NULL WHEN %[1]s = '' THEN [] "+
			"ELSE list_transform(string_split(%[1]s, %[3]s), lambda item: %[4]s) END", field, f.null, f.items, expression)
	}
	list, entries := listType.FindStringSubmatch(column.Type), mapType.FindStringSubmatch(column.Type)
	switch {
	case strings.Contains(column.Type, "BLOB"):
	case scalarType.MatchString(column.Type):
		return f.scalar(field, column.Type, column), nil
	case list != nil:
		return each(f.scalar("item", list[1], column)), nil
	case entries != nil:
		key := f.scalar("split_part(item, "+f.keys+", 1)", entries[1], column)
		afterKey := fmt.Sprintf("substr(item, nullif(instr(item, %s), 0) + 1)", f.keys)
		entry := "{'key': " + key + ", 'value': " + f.scalar(afterKey, entries[2], column) + "}"
		return "map_from_entries(" + each(entry) + ")", nil
	}
	return "", unsupported("LOAD DATA of text into the column "+column.Name+" of the type "+column.Type,
		"it reads plain types other than BINARY, and arrays and maps of those")
}

// scalar returns the expression for a value of a plain type, given that of its text.
func (f textFormat) scalar(text, typeName string, column Column) string {
	if typeName == textType {
		return "nullif(" + text + ", " + f.null + ")"
	}
	return fmt.Sprintf("CASE WHEN coalesce(%[1]s, '') IN (%[2]s, '') THEN NULL "+
		"ELSE coalesce(CASE WHEN %[3]s THEN TRY_CAST(%[1]s AS %[4]s) END, error(concat(%[5]s, to_json(%[1]s)))) END",
		text, f.null, isExact(text, typeName), typeName, misfit(column))
}

// isExact returns the condition that a text is written as Hive writes a value of the type.
// DuckDB's cast takes more: it rounds 1.5 to a whole number, and drops a timestamp's offset.
func isExact(text, typeName string) string {
	var pattern string
	switch {
	case typeName == "INTEGER" || strings.HasSuffix(typeName, "INT"):
		pattern = `[+-]?\d+`
	case typeName == "BOOLEAN":
		pattern = `(?i)true|false`
	case typeName == "TIMESTAMP":
		pattern = `[\d-]+(?:[ T][\d:.]+)?`
	default:
		return "true"
	}
	return "regexp_full_match(" + text + ", '" + pattern + "')"
}
