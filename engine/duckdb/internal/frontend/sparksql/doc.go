// Package sparksql translates Spark's SQL into DuckDB's, for tailgate.dialect=spark. The outcome gives Spark's answer
// or an error, and never another answer. So it is an allow-list: what it has no rule for is refused by name.
//
// [Prepare] rewrites the tokens that DuckDB's parser would refuse or misread. [Translate] then walks DuckDB's syntax
// tree of each query in the statement (statement.go, query.go, from.go, expression.go). It asks the [Database] for the
// columns of each table, and works out the type of every expression by Spark's rules. The SQL that it writes has all
// casts spelled out and calls no macro of this package, so a view keeps its meaning in any session.
//
// # Adding a function
//
// Add a line to one of the tables that allFunctions lists:
//
//	"upper ucase": takes(String).gives(String, "upper($1)"),
//	"lpad":        takes(String, Int, optional(String, stringLiteral(" "))).gives(String, "lpad($1, $2, $3)"),
//	"reverse":     either(takes(String).gives(String, "reverse($1)"), takes(AnyArray).keeps("list_reverse($1)")),
//	"bool_and":    takes(Boolean).gives(Boolean, "@bool_and($1)"),
//	"element_at":  takes(AnyMap, Any).with(valueOfKey),
//
// The arguments get Spark's implicit casts to the types in takes, and a call that does not fit is refused
// (signature.go). The result is cast to the type in gives. The template is DuckDB's SQL (template.go):
//
//   - $1 is the first argument, $* all of them, and $2* those from the second on. An argument may be used many times:
//     a long or random one is then computed once. Nothing inside quotes is replaced.
//   - @name(...) is an aggregate or a window function, and gets the call's DISTINCT, FILTER and OVER.
//     @list($1 WHERE $1 IS NOT NULL) adds to the FILTER.
//   - error('text') raises an error. Start the name of a lambda's variable with _, so that it hides no table.
//   - Write system.main.name for a function of DuckDB's that hivesql's macros.sql hides.
//
// Where one template will not do, a Go function gets the [call]. It looks at the types and the literals among the
// arguments, and makes its result with [sql], [cast], [unify], [lambda], [generate] and [refuse]. An [expr] carries
// its error along, so there is none to check.
//
// Then add Spark's answers to a file in testdata, with NULL, empty, negative and boundary arguments:
//
//	upper('a') => A :: string
//	SELECT id, upper(name) FROM emp WHERE id > 1 ORDER BY id => 2 | BO; 3 | NULL :: int | string
//	1 / 0 => error: DIVIDE_BY_ZERO
//	upper(array(1)) => refused: upper
//
// After "error:" any error passes, and the text is a note. After "refused:" the error must contain the text.
// go test -run TestAnswers/strings runs testdata/strings.txt.
// Last, go test -run TestDocs -update adds the function to the list in the manual.
package sparksql
