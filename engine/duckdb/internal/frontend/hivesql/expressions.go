package hivesql

import (
	"regexp"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// beforeTables are the tokens after which a name with brackets is no call.
var beforeTables = []string{".", "TABLE", "VIEW", "EXISTS", "INTO", "WITH", "REFERENCES"}

// noName stands for the position of a function's name where there is none.
const noName = -1

// bracket is a pair of brackets, which may be a call. Its positions are in the rewritten statement.
type bracket struct {
	// name is the position of the word before it, or noName.
	name int
	// marks are the positions of the brackets themselves and of the commas directly inside them.
	marks []int
}

// rewriteExpressions rewrites the types ARRAY<>, MAP<> and STRUCT<>,
// and the calls array(), map(), named_struct() and date_add().
func rewriteExpressions(statement sqltext.Tokens) sqltext.Tokens {
	if !statement.Contains("ARRAY", "MAP", "STRUCT", "named_struct", "date_add") {
		return statement
	}
	w := expressionWriter{out: make(sqltext.Tokens, 0, len(statement)), name: noName}
	for rest := statement; len(rest) > 0; {
		if startsType(w.previous, rest[0]) {
			r := rest.Reader()
			if spelled, ok := readNestedType(&r, 0); ok {
				w.writeType(spelled)
				rest = rest[len(rest)-len(r.Rest()):]
				continue
			}
		}
		w.write(rest[0])
		rest = rest[1:]
	}
	return w.out
}

// expressionWriter copies tokens, and rewrites each call when it reaches the call's closing bracket.
type expressionWriter struct {
	out sqltext.Tokens
	// open has the brackets that are not closed yet, with the innermost last.
	open []bracket
	// previous is the last token that was not blank. name is its position if it could name a function, or noName.
	previous sqltext.Token
	name     int
}

func (w *expressionWriter) writeType(spelled string) {
	w.out = append(w.out, sqltext.Verbatim(spelled+" "))
	w.previous = sqltext.Token{}
	w.name = noName
}

func (w *expressionWriter) write(token sqltext.Token) {
	position := len(w.out)
	w.out = append(w.out, token)
	if token.IsBlank() {
		return
	}
	if token.IsAny("(", "[", "{") {
		w.open = append(w.open, bracket{name: w.name, marks: []int{position}})
	}
	if len(w.open) > 0 && token.IsAny(",", ")", "]", "}") {
		innermost := &w.open[len(w.open)-1]
		innermost.marks = append(innermost.marks, position)
		if token.Is(")") && innermost.name != noName {
			rewriteCall(w.out, *innermost)
		}
		if !token.Is(",") {
			w.open = w.open[:len(w.open)-1]
		}
	}
	w.name = noName
	if token.Kind == sqltext.Word && !w.previous.IsAny(beforeTables...) {
		w.name = position
	}
	w.previous = token
}

// rewriteCall rewrites one call in place, if it is one of Hive's.
func rewriteCall(statement sqltext.Tokens, call bracket) {
	argument := func(i int) sqltext.Tokens { return statement[call.marks[i]+1 : call.marks[i+1]].Trim() }
	name := &statement[call.name]
	first := argument(0)
	if name.Is("array") && !isSubquery(first) {
		*name = sqltext.Verbatim("list_value")
		return
	}
	// The other functions take their arguments in pairs.
	count := len(call.marks) - 1
	if count%2 != 0 || len(first) == 0 {
		return
	}
	switch {
	case name.Is("date_add") && count == 2 && integerLiteral.MatchString(literalShape(argument(1))):
		*name = sqltext.Verbatim(HelperPrefix + "add_days")
	// DuckDB's own map() takes two lists.
	case name.Is("map") && (count > 2 || isScalarLiteral(first) || isScalarLiteral(argument(1))):
		writeAsBraces(statement, call.marks)
	case name.Is("named_struct") && first[0].Kind == sqltext.String:
		*name = sqltext.Verbatim("")
		writeAsBraces(statement, call.marks)
	}
}

// isSubquery reports whether an argument is a query, as in DuckDB's own array(SELECT ...).
// One query in brackets is a value instead.
func isSubquery(argument sqltext.Tokens) bool {
	if len(argument) == 0 {
		return false
	}
	if argument[0].Is("(") {
		return argument.Outermost().Contains("UNION", "EXCEPT", "INTERSECT")
	}
	return argument[0].StartsQuery()
}

// These match what literalShape returns.
var (
	integerLiteral = regexp.MustCompile(`^-? ?\d+$`)
	scalarLiteral  = regexp.MustCompile(`(?i)^(-? ?[\d.]+|true|false|(date|timestamp)? ?'')$`)
)

// literalShape returns the text of an expression with its strings emptied, or "" if it is too long to be a literal.
func literalShape(expression sqltext.Tokens) (shape string) {
	const longestLiteral = 5
	if len(expression) > longestLiteral {
		return ""
	}
	for _, token := range expression {
		if token.Kind == sqltext.String {
			shape += "''"
		} else {
			shape += token.Text
		}
	}
	return shape
}

func isScalarLiteral(expression sqltext.Tokens) bool {
	return scalarLiteral.MatchString(literalShape(expression))
}

// writeAsBraces turns (a, b, c, d) into {a: b, c: d}.
func writeAsBraces(statement sqltext.Tokens, marks []int) {
	last := len(marks) - 1
	statement[marks[0]] = sqltext.Verbatim("{")
	statement[marks[last]] = sqltext.Verbatim("}")
	for i := 1; i < last; i += 2 {
		statement[marks[i]] = sqltext.Verbatim(" : ")
	}
}
