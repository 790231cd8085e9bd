package flink

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/cells"
)

// nestedValuesToJSON rewrites in place the nested values of rows in the format plainRows, such as {1=[2, NULL]}.
// Those values must hold no strings, in which plain text escapes nothing.
func nestedValuesToJSON(rows []jsontext.Value, columns []cells.Member) error {
	for i, row := range rows {
		rewritten, err := rewriteRow(row, columns)
		if err != nil {
			return engine.Errorf(engine.Internal, "Flink's text for a row cannot be read: %w", err)
		}
		rows[i] = rewritten
	}
	return nil
}

func rewriteRow(row jsontext.Value, columns []cells.Member) (jsontext.Value, error) {
	var values []jsontext.Value
	if err := json.Unmarshal(row, &values, cells.Lenient); err != nil {
		return nil, err
	}
	for i := range min(len(values), len(columns)) {
		if columns[i].Type.IsNested() && values[i].Kind() == '"' {
			values[i] = plainTextToJSON(strings.Trim(string(values[i]), `"`))
		}
	}
	return json.Marshal(values, cells.Lenient)
}

// Each character of plainPunctuation becomes the one at the same index of jsonPunctuation.
const (
	plainPunctuation = "[](){},="
	jsonPunctuation  = "[][]{},:"
)

// plainTextToJSON converts one nested value.
// It makes an array of a ROW, and a string of every scalar and of every key, however nested that key is.
func plainTextToJSON(text string) jsontext.Value {
	var out []byte
	// unclosed is a stack of opening brackets.
	var unclosed []byte
	expectKey := false
	for text != "" {
		c := text[0]
		punctuation := strings.IndexByte(plainPunctuation, c)
		// A key may start with a bracket. Only the end of an empty map comes in its place.
		if punctuation < 0 || expectKey && c != '}' {
			end := endOfValue(text)
			out = appendScalar(out, text[:end], expectKey)
			text = text[end:]
			expectKey = false
			continue
		}
		switch {
		case isOpening(c):
			unclosed = append(unclosed, c)
		case isClosing(c) && len(unclosed) > 0:
			unclosed = unclosed[:len(unclosed)-1]
		}
		inMap := len(unclosed) > 0 && unclosed[len(unclosed)-1] == '{'
		expectKey = inMap && (c == '{' || c == ',')
		out = append(out, jsonPunctuation[punctuation])
		text = strings.TrimPrefix(text[1:], " ")
	}
	return out
}

// appendScalar appends a value or a key as a JSON string, or as null for a value that is NULL.
func appendScalar(out []byte, text string, isKey bool) []byte {
	switch {
	case text == "NULL" && isKey:
		return append(out, `"null"`...)
	case text == "NULL":
		return append(out, "null"...)
	}
	out, _ = jsontext.AppendQuote(out, text) // It came as valid JSON.
	return out
}

// endOfValue returns the length of the value at the start of text, with any brackets that the value opens.
func endOfValue(text string) int {
	depth := 0
	for i := range len(text) {
		switch c := text[i]; {
		case isOpening(c):
			depth++
		case depth == 0 && strings.IndexByte(plainPunctuation, c) >= 0:
			return i
		case isClosing(c):
			depth--
		}
	}
	return len(text)
}

func isOpening(c byte) bool { return c == '[' || c == '(' || c == '{' }

func isClosing(c byte) bool { return c == ']' || c == ')' || c == '}' }
