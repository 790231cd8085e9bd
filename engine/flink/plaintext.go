package flink

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/cells"
)

// unfoldRows rewrites the nested values of plain rows, such as {1=[2, NULL]}, as JSON. They must hold no strings.
func unfoldRows(rows []jsontext.Value, columns []cells.Member) error {
	for i, row := range rows {
		var values []jsontext.Value
		err := json.Unmarshal(row, &values, cells.Lenient)
		for c := 0; err == nil && c < min(len(values), len(columns)); c++ {
			if columns[c].Type.IsNested() && values[c].Kind() == '"' {
				values[c] = unfold(strings.Trim(string(values[c]), `"`))
			}
		}
		if err == nil {
			rows[i], err = json.Marshal(values, cells.Lenient)
		}
		if err != nil {
			return engine.Errorf(engine.Internal, "Flink's text for a row cannot be read: %w", err)
		}
	}
	return nil
}

const plainMarks, jsonMarks = "[](){},=", "[][]{},:"

// unfold makes an array of a ROW, and a string of every scalar and of every key, however nested that is.
func unfold(text string) jsontext.Value {
	var out []byte
	// open has the brackets that are not closed yet.
	var open []byte
	for expectKey := false; text != ""; {
		if mark := strings.IndexByte(plainMarks, text[0]); mark >= 0 && (!expectKey || text[0] == '}') {
			if c := text[0]; strings.IndexByte("[({", c) >= 0 {
				open = append(open, c)
			} else if strings.IndexByte("])}", c) >= 0 && len(open) > 0 {
				open = open[:len(open)-1]
			}
			expectKey = (text[0] == '{' || text[0] == ',') && len(open) > 0 && open[len(open)-1] == '{'
			out, text = append(out, jsonMarks[mark]), strings.TrimPrefix(text[1:], " ")
			continue
		}
		end := endOfValue(text)
		switch isNull := text[:end] == "NULL"; {
		case isNull && expectKey:
			out = append(out, `"null"`...)
		case isNull:
			out = append(out, "null"...)
		default:
			out, _ = jsontext.AppendQuote(out, text[:end]) // It came as valid JSON.
		}
		text, expectKey = text[end:], false
	}
	return out
}

func endOfValue(text string) int {
	depth := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '[' || c == '(' || c == '{':
			depth++
		case depth == 0 && strings.IndexByte(plainMarks, c) >= 0:
			return i
		case c == ']' || c == ')' || c == '}':
			depth--
		}
	}
	return len(text)
}
