package fileread

import (
	"path"
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Sources are what a statement may get rows from.
type Sources struct {
	Reads []Read
	// Names have the parts of the other names that stand for a table or are called. Views and macros are among them.
	Names []Name
}

// Name is a dotted name of a table or a function.
type Name struct {
	Parts  []string
	IsCall bool
}

// fileName matches the names that DuckDB reads as a CSV or a JSON file. The first group is set for CSV.
var fileName = regexp.MustCompile(`(?i)\.(?:([ct]sv)|json|jsonl|ndjson)(?:\.gz|\.zst)?(?:$|\?)`)

// afterFrom are the words that end a FROM clause, after which a comma no longer leads to a table.
var afterFrom = strings.Fields(`SELECT WHERE GROUP HAVING WINDOW QUALIFY ORDER LIMIT OFFSET FETCH FOR UNION EXCEPT
	INTERSECT RETURNING SET VALUES`)

// insideFrom are the other words that may follow a table, and are not its alias.
var insideFrom = strings.Fields(`JOIN INNER LEFT RIGHT FULL CROSS NATURAL POSITIONAL ASOF SEMI ANTI ON USING
	TABLESAMPLE PIVOT UNPIVOT WITH`)

// level is what is known inside one pair of brackets.
type level struct {
	// inFrom is true inside a FROM clause.
	inFrom bool
	// takesKeywords is true among the arguments of trim(x FROM y) and its kin, whose FROM starts no clause.
	takesKeywords bool
}

// finder walks over a statement once.
type finder struct {
	statement sqltext.Tokens
	rest      sqltext.Reader
	// last and beforeLast are the tokens before the next one, without the blanks.
	last, beforeLast sqltext.Token
	level
	outer []level
	// expectsTable is true where the next token may start a table.
	expectsTable bool
	// commonTables has the names of the CTEs so far, in lower case.
	commonTables map[string]bool
	found        Sources
}

// Find returns the reads and the names of a statement, in the order of the text.
func Find(statement sqltext.Tokens) Sources {
	f := finder{statement: statement, rest: statement.Reader()}
	for !f.rest.Done() {
		f.step()
	}
	return f.found
}

// position returns the index that follows the last token that has been read.
func (f *finder) position() int { return len(f.statement) - len(f.rest.Rest()) }

// step reads one token, or a dotted name, or the whole call of a reader.
func (f *finder) step() {
	start := f.position()
	token := f.rest.Next()
	isTable := f.expectsTable
	f.expectsTable = false
	switch {
	case token.Kind == sqltext.Symbol:
		f.readSymbol(token, isTable)
	case token.Kind == sqltext.Word && f.readKeyword(token, isTable):
	case token.IsName() || token.Kind == sqltext.String && isTable:
		f.readName(token, start, isTable)
	}
	f.beforeLast, f.last = f.last, token
}

func (f *finder) readSymbol(symbol sqltext.Token, isTable bool) {
	switch symbol.Text {
	case "(", "[", "{":
		f.outer = append(f.outer, f.level)
		// A join may be in brackets.
		f.expectsTable = isTable && f.inFrom
		f.level = level{inFrom: f.expectsTable, takesKeywords: f.last.IsAny("trim", "substring", "extract", "overlay")}
	case ")", "]", "}":
		if last := len(f.outer) - 1; last >= 0 {
			f.level, f.outer = f.outer[last], f.outer[:last]
		}
	case ",":
		f.expectsTable = f.inFrom
	case ":":
		// This is the colon of FROM alias: table.
		f.expectsTable = isTable
	}
}

// readKeyword notes a word that starts or ends a list of tables, and reports whether it is one.
func (f *finder) readKeyword(word sqltext.Token, isTable bool) bool {
	switch {
	case word.Is("FROM"):
		isComparison := f.last.Is("DISTINCT") && f.beforeLast.IsAny("IS", "NOT")
		if !f.takesKeywords && !isComparison && !f.startsCopyFrom() {
			f.inFrom, f.expectsTable = true, true
		}
	case word.Is("JOIN"):
		f.expectsTable = true
	case word.Is("USING"):
		// DELETE and MERGE take tables here. A join takes columns, in brackets.
		f.expectsTable = !f.rest.Peek().Is("(")
	case word.Is("TABLE"):
		f.expectsTable = !f.last.IsName() || isTable || f.last.IsAny("AS", "UNION", "ALL", "EXCEPT", "INTERSECT")
	case word.IsAny("DESCRIBE", "SUMMARIZE", "PIVOT", "PIVOT_WIDER", "UNPIVOT", "PIVOT_LONGER", "COPY"):
		f.inFrom, f.expectsTable = f.inFrom && !isTable, !f.rest.Peek().Is("(")
	case word.IsAny(afterFrom...):
		f.inFrom = false
	default:
		return false
	}
	return true
}

// startsCopyFrom reports whether a FROM here is that of COPY, which reads its file by the table's columns.
func (f *finder) startsCopyFrom() bool { return len(f.outer) == 0 && f.statement[0].Is("COPY") }

// readName reads the rest of a dotted name, and notes what it stands for.
func (f *finder) readName(first sqltext.Token, start int, isTable bool) {
	if !isTable && !f.rest.Peek().IsAny(".", "(", "AS") {
		return
	}
	parts := []string{first.Value}
	// A string stands alone. The guard checks it as a path, but not what it would make with further parts.
	for first.IsName() && f.rest.Accept(".") {
		if !f.rest.Peek().IsName() {
			return
		}
		parts = append(parts, f.rest.Next().Value)
	}
	name := strings.Join(parts, ".")
	ahead := f.rest
	switch {
	case ahead.Accept("("):
		f.readCall(parts, start, isTable)
	case !isTable:
		if ahead.Accept("AS", "(") || ahead.Accept("AS", "MATERIALIZED") || ahead.Accept("AS", "NOT") {
			f.noteCommonTable(name)
		}
	case ahead.Accept(":"):
		f.expectsTable = true
	case f.commonTables[strings.ToLower(name)]:
	case fileName.MatchString(name):
		f.found.Reads = append(f.found.Reads, f.placed(readOfName(parts), start))
		fallthrough
	default:
		f.found.Names = append(f.found.Names, Name{Parts: parts})
	}
}

func (f *finder) noteCommonTable(name string) {
	if f.commonTables == nil {
		f.commonTables = map[string]bool{}
	}
	f.commonTables[strings.ToLower(name)] = true
}

// readCall notes the call of a function whose bracket comes next. It reads the arguments only if that is a reader.
func (f *finder) readCall(parts []string, start int, isTable bool) {
	function := strings.ToLower(parts[len(parts)-1])
	if readers[function] == 0 && function != "query_table" {
		f.found.Names = append(f.found.Names, Name{Parts: parts, IsCall: true})
		return
	}
	ahead := f.rest
	inside, _ := ahead.Group()
	// Elsewhere, the name may be that of a new table or macro, with its columns or parameters.
	if arguments := inside.Reader(); !isTable && arguments.Peek().IsName() {
		return
	}
	read, ok := parseCall(function, inside)
	if function == "query_table" {
		read, ok = parseQueryTable(inside.Trim())
	}
	if ok {
		f.rest = ahead
		read.start, read.end = start, f.position()
		f.found.Reads = append(f.found.Reads, read)
	}
}

// parseQueryTable returns the read that query_table makes of its arguments, if they are one file's name.
func parseQueryTable(arguments sqltext.Tokens) (read Read, ok bool) {
	if len(arguments) != 1 || !fileName.MatchString(arguments[0].Value) {
		return Read{}, false
	}
	return readOfName([]string{arguments[0].Value}), true
}

// readOfName returns the call that DuckDB makes of a name that matches fileName.
func readOfName(parts []string) Read {
	name := strings.Join(parts, ".")
	read := Read{Format: JSON, Function: "read_json_auto", Files: sqltext.QuoteString(name), Table: parts}
	if fileName.FindStringSubmatch(name)[1] != "" {
		read.Format, read.Function = CSV, "read_csv_auto"
	}
	return read
}

// placed notes where the name that has just been read stands, and what a call needs around it to stand there.
func (f *finder) placed(read Read, start int) Read {
	read.start, read.end = start, f.position()
	next := f.rest.Peek()
	hasAlias := next.Kind == sqltext.String || next.IsName() && !next.IsAny(afterFrom...) && !next.IsAny(insideFrom...)
	switch {
	case f.last.Is("COPY"):
		read.before, read.after = "(FROM ", ")"
		return read
	case f.last.Is("TABLE"):
		read.before = "FROM "
		for !f.statement[read.start].Is("TABLE") {
			read.start--
		}
	case f.last.IsAny("DESCRIBE", "SUMMARIZE"):
		read.before = "FROM "
	}
	if !hasAlias && !f.last.Is(":") {
		read.after = " AS " + sqltext.QuoteName(defaultAlias(strings.Join(read.Table, ".")))
	}
	return read
}

// defaultAlias returns what DuckDB calls the table of a file: its name up to the first dot, or the whole pattern.
func defaultAlias(file string) string {
	if strings.ContainsAny(file, "*?[") {
		return file
	}
	alias, _, _ := strings.Cut(strings.TrimLeft(path.Base(file), "."), ".")
	return alias
}
