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
	"github.com/tailgate-sql/tailgate/internal/security/sqlcheck"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// readingSeeds pass the check for read-only users. Many are a character or two away from a write.
var readingSeeds = []string{
	`WITH a AS (SELECT 'x', "x") /* ' */ SELECT 'INSERT' -- '`,
	"SELECT '; DROP TABLE t --' AS `;`; -- ; DROP TABLE t",
	"WITH a AS (/* DELETE */ FROM t) SELECT 'nextval(1)'",
	"EXPLAIN (ANALYZE) /* CREATE TABLE t AS */ SELECT 1",
	"/* DROP */ TABLE t",
	"SELECT (truncate(1.5))",
	"SET a = 'c'",
	"SET VARIABLE v = (WITH a AS (FROM t) SELECT 1)",
	"WITH a AS (SELECT 1) PIVOT t ON a",
	"BEGIN TRANSACTION READ ONLY",
}

// writingSeeds write, in DuckDB's opinion of the text itself or of one of its spellings.
var writingSeeds = []string{
	"DROP TABLE t",
	"SELECT 1; DROP TABLE t",
	"SELECT nextval('s')",
	"WITH a AS (SELECT 1) INSERT INTO t SELECT 1",
	"WITH a AS (DELETE FROM t RETURNING *) SELECT 1",
	"WITH a AS (TRUNCATE t) SELECT 1",
	"WITH a AS MATERIALIZED (COPY t TO 'f') PIVOT t ON a",
	"SET VARIABLE v = (WITH a AS (UPDATE t SET a = 1) SELECT 1)",
	"EXPLAIN ANALYZE DROP TABLE t",
	"EXPLAIN\u00a0(ANALYZE) CREATE TABLE t AS SELECT 1",
	`WITH a AS (SELECT '\') INSERT INTO t SELECT 1 --') SELECT 1`,
	`WITH a AS (SELECT '\'') INSERT INTO t SELECT 1 --') SELECT 1`,
	"WITH a AS (SELECT $$'$$) INSERT INTO t SELECT 1 --'",
	"/* /* */ SELECT 1 */ DROP TABLE t",
	"-- a\rDROP TABLE t --\n",
}

// FuzzOnlyReads wants DuckDB's parser to find no write in a text that passes the check for read-only users.
func FuzzOnlyReads(f *testing.F) {
	for _, seed := range slices.Concat(readingSeeds, writingSeeds) {
		f.Add(seed)
	}
	conn := connectToEmptyDuckDB(f)
	f.Fuzz(func(t *testing.T, text string) {
		statement := parsed.New(text)
		_, _ = sqlcheck.ChangedSetting(statement) // It reads the same texts, and must not panic.
		if sqlcheck.OnlyReads(statement) != nil || !isCheapToParse(text) {
			return
		}
		if write := (parserOracle{t, conn}).findWriteInAnySpelling(text); write != "" {
			t.Fatalf("%q passed as a read, but DuckDB finds %s", text, write)
		}
	})
}

func TestTheFuzzersOracleTellsWritesFromReads(t *testing.T) {
	oracle := parserOracle{t, connectToEmptyDuckDB(t)}
	for _, text := range writingSeeds {
		if oracle.findWriteInAnySpelling(text) == "" {
			t.Errorf("DuckDB finds no write in %q", text)
		}
	}
	for _, text := range readingSeeds {
		testkit.Must(t, sqlcheck.OnlyReads(parsed.New(text)))
		testkit.Equal(t, oracle.findWriteInAnySpelling(text), "")
	}
}

// isCheapToParse bounds a text, since DuckDB's parser backtracks and is not under its memory limit.
func isCheapToParse(text string) bool {
	brackets := strings.Count(text, "(") + strings.Count(text, "[") + strings.Count(text, "{")
	return len(text) <= 500 && brackets <= 12
}

func connectToEmptyDuckDB(tb testing.TB) *duck.Conn {
	db, err := duck.Open("", map[string]string{"enable_external_access": "false", "threads": "1"})
	testkit.Must(tb, err)
	tb.Cleanup(db.Close)
	conn, err := db.Connect()
	testkit.Must(tb, err)
	tb.Cleanup(conn.Close)
	return conn
}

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
	case "SET", "RESET", "USE", "BEGIN", "START", "COMMIT", "ROLLBACK":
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
