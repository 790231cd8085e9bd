package sparksql

import (
	"fmt"
	"strconv"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// expr is a translated expression, or the reason why there is none. What is made of a failed one has its error.
type expr struct {
	// sql is DuckDB's. It needs no brackets around it, and its type in DuckDB is typ.duck().
	sql string
	typ Type
	// name is the one that Spark gives a column of this expression. isNamed says that it is a column's or an alias.
	name    string
	isNamed bool
	// key is the string in value['key'], which names a field of a struct but no column.
	key    string
	traits traits
	// literal is the value of a constant string, number or boolean, as text.
	literal string
	// isCast says that the user wrote a CAST around it.
	isCast bool
	// body is set for a lambda that the user wrote, which has so many parameters and no SQL yet. See apply.
	body       func(arguments []expr) expr
	parameters int
	// generated is set for a call such as explode, which has no SQL either. See generate.
	generated []expr
	err       error
}

// traits say what an expression is or contains.
type traits uint16

const (
	// volatile is for a value that differs each time that it is computed.
	volatile traits = 1 << iota
	hasAggregate
	hasWindow
	hasSubquery
	hasColumn
	// hasVariable is for what uses the variable of a lambda around it.
	hasVariable
	// These three are about the expression itself, and do not pass to those around it.
	isLiteral
	isNullLiteral
	isLambda

	inherited = volatile | hasAggregate | hasWindow | hasSubquery | hasColumn | hasVariable
)

func (e expr) has(t traits) bool { return e.traits&t != 0 }

// with adds a trait, as in sql(Double, "random()").with(volatile).
func (e expr) with(t traits) expr {
	e.traits |= t
	return e
}

func (e expr) named(name string) expr {
	e.name, e.isNamed = name, true
	return e
}

// text returns the value of a string literal.
func (e expr) text() (_ string, ok bool) { return e.literal, e.has(isLiteral) && e.typ.is(String) }

// integer returns the value of a literal that is a whole number.
func (e expr) integer() (_ int64, ok bool) {
	value, err := strconv.ParseInt(e.literal, 10, 64)
	return value, err == nil && e.has(isLiteral) && e.typ.isIntegral()
}

// isTrue reports whether e is the literal TRUE.
func (e expr) isTrue() bool { return e.has(isLiteral) && e.typ.is(Boolean) && e.literal == "true" }

// isNull reports whether e is a literal NULL of any type.
func (e expr) isNull() bool { return e.has(isNullLiteral) }

// apply returns the body of a user's lambda, with these in place of its parameters.
func (e expr) apply(arguments ...expr) expr {
	if len(arguments) != e.parameters {
		return invalid("The lambda has %d parameters, and must have %d", e.parameters, len(arguments))
	}
	return e.body(arguments)
}

func nullOf(t Type) expr {
	if t.is(Void) {
		return expr{sql: "NULL", name: "NULL", traits: isNullLiteral}
	}
	return expr{sql: "CAST(NULL AS " + t.duck() + ")", typ: t, name: "NULL", traits: isNullLiteral}
}

func stringLiteral(value string) expr { return literalOf(String, value) }
func intLiteral(value int) expr       { return literalOf(Int, strconv.Itoa(value)) }
func booleanLiteral(value bool) expr  { return literalOf(Boolean, strconv.FormatBool(value)) }

// literalOf returns the string, number or boolean that is written so.
func literalOf(t Type, value string) expr {
	e := expr{sql: value, typ: t, name: value, literal: value, traits: isLiteral}
	switch {
	case t.is(String):
		e.sql = sqltext.QuoteString(value)
	case t.is(Boolean), t.is(Int) && value[0] != '-':
	default:
		e.sql = "CAST(" + sqltext.QuoteString(value) + " AS " + t.duck() + ")"
	}
	return e
}

// generate returns a call that gives rows, such as explode. Each column is an array that has been named, and all
// have the same length. NULL gives no row.
func generate(columns ...expr) expr { return expr{generated: columns, err: firstError(columns)} }

// outer makes a generator give one row of NULL where it would give none.
func outer(generator expr) expr {
	if generator.err != nil {
		return generator
	}
	return generate(mapped(generator.generated, func(column expr) expr {
		return sql(column.typ, "CASE WHEN len($1) > 0 THEN $1 ELSE [NULL] END", column).named(column.name)
	})...)
}

// refuse is for what Spark runs and this package has no rule for. The format completes "... does not support".
func refuse(format string, args ...any) expr { return expr{err: unsupported(format, args...)} }

func unsupported(format string, args ...any) error {
	return engine.Errorf(engine.Unsupported, "tailgate.dialect=spark does not support %s. It runs only what is known "+
		"to give Spark's answer. For DuckDB's meaning, use SET tailgate.dialect=hive, or a view or a macro that was "+
		"created with that", fmt.Sprintf(format, args...))
}

// invalid is for what Spark refuses too.
func invalid(format string, args ...any) expr { return expr{err: invalidf(format, args...)} }

func invalidf(format string, args ...any) error {
	return engine.Errorf(engine.Invalid, format, args...)
}

func firstError(expressions []expr) error {
	for _, e := range expressions {
		if e.err != nil {
			return e.err
		}
	}
	return nil
}

func sqlOf(e expr) string  { return e.sql }
func nameOf(e expr) string { return e.name }
func typeOf(e expr) Type   { return e.typ }
