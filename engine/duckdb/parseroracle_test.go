package duckdb

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// parserOracle asks DuckDB's parser and tokenizer about texts. DuckDB gets a text only as an argument of those two,
// and never binds or runs it: binding alone opens files and computes constants of any size.
type parserOracle struct {
	t    *testing.T
	conn *duck.Conn
}

// findWriteInAnySpelling describes a write in the text, or in what the engine makes of it in a dialect, or returns "".
func (o parserOracle) findWriteInAnySpelling(text string) string {
	spellings := []string{text}
	for _, d := range []engine.Dialect{engine.HiveDialect, engine.NativeDialect} {
		// What cannot be spelled is not run.
		if sql, err := spellForDuckDB(text, d); err == nil {
			spellings = append(spellings, sql)
		}
	}
	for _, sql := range slices.Compact(spellings) {
		sql, _, _ = strings.Cut(sql, "\x00") // DuckDB gets a C string.
		if !utf8.ValidString(sql) {
			continue
		}
		if write := o.findWrite(sql); write != "" {
			return fmt.Sprintf("%s in %q", write, sql)
		}
	}
	return ""
}

func spellForDuckDB(text string, d engine.Dialect) (string, error) {
	scanned, err := dialect.Scan(sqltext.DuckDB, d, parsed.New(text))
	if err != nil {
		return "", err
	}
	return dialect.Tokens(scanned, d).Standard()
}

// writingNode matches the parts of a syntax tree that write: a statement in a CTE, or a call that changes something.
var writingNode = regexp.MustCompile(
	`"type":"\w+_QUERY_NODE"|(?i)"function_name":"(?:nextval|setval|dbgen|dsdgen|checkpoint)"`)

// findWrite describes the first thing in sql that DuckDB takes for a write or for a second statement, or returns "".
func (o parserOracle) findWrite(sql string) string {
	switch result := o.parse(sql); {
	case result.isSyntaxError():
		return ""
	case result.ErrorType != "":
		return o.findWriteWithoutTree(sql)
	case len(result.Statements) > 1:
		return "a second statement"
	case len(result.Statements) == 1:
		return string(writingNode.Find(result.Statements[0]))
	}
	return ""
}

// findWriteWithoutTree is findWrite for valid SQL whose tree DuckDB does not show: all but plain queries.
// It cuts the text at DuckDB's tokens, and asks the parser about the pieces.
func (o parserOracle) findWriteWithoutTree(sql string) string {
	sql = unicodeSpace.ReplaceAllString(sql, " ")
	statements := o.tokenize(sql)
	if len(statements) != 1 {
		return "a second statement"
	}
	tokens := statements[0]
	textOf := func(tokens []duckToken) string {
		if len(tokens) == 0 {
			return ""
		}
		return sql[tokens[0].start:tokens[len(tokens)-1].end]
	}

	// pieces are those that may be statements of their own. One that is not has a syntax error, and so no write.
	pieces := cteBodies(tokens)
	switch verb := tokens[0].text; verb {
	case "SET", "RESET", "USE", "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "PRAGMA":
	case "EXPLAIN":
		explained := tokens[1:]
		if explained[0].text == "ANALYZE" || explained[0].text == "ANALYSE" {
			explained = explained[1:]
		}
		_, afterOptions := cutGroup(explained)
		pieces = append(pieces, explained, afterOptions)
	default:
		// The grammar takes only a query here. One with a PIVOT is the kind that has no tree.
		if o.parse("SELECT 1 UNION (" + textOf(tokens) + ")").isSyntaxError() {
			return "a statement that starts with " + verb + " and is no query"
		}
	}
	for _, piece := range pieces {
		if write := o.findWrite(textOf(piece)); write != "" {
			return write
		}
	}
	return ""
}

// unicodeSpace matches what DuckDB's parser turns into spaces before it tokenizes. sql_tokenize does not do that.
var unicodeSpace = regexp.MustCompile(`[\x{a0}\x{2000}-\x{200f}\x{202f}\x{205f}\x{2060}\x{3000}\x{feff}]`)

// cteBodies returns what stands in the brackets after each AS and MATERIALIZED.
func cteBodies(tokens []duckToken) (bodies [][]duckToken) {
	for len(tokens) > 0 {
		word := tokens[0].text
		tokens = tokens[1:]
		if word == "AS" || word == "MATERIALIZED" {
			var body []duckToken
			body, tokens = cutGroup(tokens)
			bodies = append(bodies, body)
		}
	}
	return bodies
}

// cutGroup returns what is inside the brackets at the start of tokens, if there are any, and what follows.
func cutGroup(tokens []duckToken) (inside, after []duckToken) {
	depth := 0
	for i, token := range tokens {
		switch {
		case token.text == "(":
			depth++
		case depth == 0:
			return nil, tokens
		case token.text == ")" && depth == 1:
			return tokens[1:i], tokens[i+1:]
		case token.text == ")":
			depth--
		}
	}
	return nil, tokens
}

// parseResult is the answer of json_serialize_sql.
type parseResult struct {
	ErrorType  string            `json:"error_type"`
	Message    string            `json:"error_message"`
	Statements []json.RawMessage `json:"statements"`
}

// isSyntaxError reports whether the parser refused the text, as opposed to reading it and having no tree to show.
func (r parseResult) isSyntaxError() bool {
	return r.ErrorType != "" && !strings.HasPrefix(r.Message, "Only SELECT statements")
}

func (o parserOracle) parse(sql string) (result parseResult) {
	rows := o.ask("SELECT json_serialize_sql(%s, skip_null := true, skip_empty := true, skip_default := true)", sql)
	testkit.Must(o.t, json.Unmarshal([]byte(rows[0][0]), &result))
	return result
}

// duckToken is a token as DuckDB finds it. text is in upper case, and start and end are offsets in the SQL.
type duckToken struct {
	text       string
	start, end int
}

// tokenize returns the tokens of each statement that is not empty, without the comments.
func (o parserOracle) tokenize(sql string) [][]duckToken {
	statements := [][]duckToken{nil}
	for _, row := range o.ask("SELECT start, token_type, word FROM sql_tokenize(%s)", sql) {
		start, err := strconv.Atoi(row[0])
		testkit.Must(o.t, err)
		switch kind, text := row[1], row[2]; kind {
		case "COMMENT":
		case "TERMINATOR":
			statements = append(statements, nil)
		default:
			last := len(statements) - 1
			statements[last] = append(statements[last], duckToken{strings.ToUpper(text), start, start + len(text)})
		}
	}
	return slices.DeleteFunc(statements, func(tokens []duckToken) bool { return len(tokens) == 0 })
}

// ask runs a query whose %s stands for the text. That goes in as hexadecimal digits, so no quoting of ours is trusted.
func (o parserOracle) ask(query, text string) [][]string {
	rows, err := o.conn.Strings(o.t.Context(), fmt.Sprintf(query, fmt.Sprintf("decode(unhex('%x'))", text)))
	testkit.Must(o.t, err)
	return rows
}
