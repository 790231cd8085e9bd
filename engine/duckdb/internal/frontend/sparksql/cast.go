package sparksql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

func castFunctions() table {
	functions := table{
		"typeof": takes(Any).with(func(c *call) expr {
			// The argument stays, since an aggregate in it decides how many rows there are.
			name := stringLiteral(c.args[0].typ.String())
			if c.args[0].has(hasAggregate) {
				return sql(String, "CASE WHEN false AND $1 IS NULL THEN NULL ELSE $2 END", c.args[0], name)
			}
			return name
		}),
	}
	for name := range strings.FieldsSeq("boolean tinyint smallint int bigint float double decimal string binary " +
		"date timestamp") {
		functions[name] = takes(Any).with(func(c *call) expr { return cast(c.args[0], sparkTypes[name]) })
	}
	return functions
}

// cast is Spark's CAST, which fails for a value that does not fit.
func cast(e expr, to Type) expr { return conversion{}.apply(e, to) }

// tryCast is Spark's TRY_CAST, which gives NULL for such a value.
func tryCast(e expr, to Type) expr { return conversion{isTry: true}.apply(e, to) }

// conversion is a CAST or a TRY_CAST.
type conversion struct{ isTry bool }

// finish fills a template, and applies DuckDB's own CAST or TRY_CAST to that.
func (c conversion) finish(to Type, template string, args ...expr) expr {
	if c.isTry {
		return plain(to, "TRY_"+withCast(to, template), args...)
	}
	return sql(to, template, args...)
}

func (c conversion) apply(e expr, to Type) expr {
	from := e.typ
	switch {
	case checkIsValue(e) != nil:
		return expr{err: checkIsValue(e)}
	case from.equals(to):
		return e
	case e.isNull() && (from.is(Void) || castsImplicitly(from, to)):
		return nullOf(to)
	case from.is(Void):
		return sql(to, "$1", e)
	case staysLiteral(e, to):
		return literalOf(to, e.literal)
	case from.isNested() && from.is(to):
		return c.nested(e, to)
	case from.isNested() && to.is(String):
		return nestedAsString(e)
	case from.isDatetime() || from.isInterval() || to.isDatetime() || to.isInterval():
		return c.time(e, to)
	case to.is(String):
		return asString(e)
	case from.is(String):
		return c.fromString(e, to)
	case from.isNumeric() && to.isNumeric():
		return c.number(e, to)
	case from.isNumeric() && to.is(Boolean):
		return plain(to, "($1 <> 0)", e)
	case from.is(Boolean) && to.isNumeric():
		return c.finish(to, "CAST($1 AS INTEGER)", e)
	}
	return cannotCast(from, to)
}

func cannotCast(from, to Type) expr { return refuse("a cast from %s to %s", from, to) }

// integralBits has the size of each integral type.
var integralBits = map[kind]int{tinyIntKind: 8, smallIntKind: 16, intKind: 32, bigIntKind: 64}

// staysLiteral reports whether a literal is a whole number that another type writes in the same way.
func staysLiteral(e expr, to Type) bool {
	value, err := strconv.ParseInt(e.literal, 10, integralBits[to.kind])
	isWhole := e.has(isLiteral) && err == nil && strconv.FormatInt(value, 10) == e.literal
	return isWhole && (e.typ.isIntegral() || e.typ.is(String)) && (to.isIntegral() || to.is(String, Double))
}

// exactDigits is how many digits a double always holds.
const exactDigits = 15

func (c conversion) number(e expr, to Type) expr {
	from := e.typ
	switch {
	case from.isFloating() && to.is(BigInt), from.is(Float) && to.is(Int):
		// The largest value of the type is not among these numbers, and Spark takes the next one for it.
		largest := int64(1)<<(integralBits[to.kind]-1) - 1
		return share(func(x ...expr) expr {
			return sql(to, fmt.Sprintf("CASE WHEN $1 = CAST(%[1]d AS %[2]s) THEN %[1]d ELSE $2 END", largest, from.duck()),
				x[0], c.finish(to, "trunc($1)", x[0]))
		}, e)
	case to.isIntegral() && !from.isIntegral():
		return c.finish(to, "trunc($1)", e) // DuckDB would round.
	case from.isFloating() && to.isDecimal():
		// Spark rounds the shortest digits that spell the double, and not its binary value.
		digits := plain(String, "CASE WHEN isfinite($1) THEN CAST(CAST($1 AS DOUBLE) AS VARCHAR) END", e)
		return c.apply(c.finish(roomiest(to), "$1", digits), to)
	case from.isDecimal() && (to.is(Float) || to.is(Double) && from.precision > exactDigits):
		return sql(to, "CAST($1 AS VARCHAR)", e) // DuckDB would round twice.
	case from.is(Double) && to.is(Float):
		return sql(to, "coalesce(TRY_CAST($1 AS FLOAT), $1 * CAST('Infinity' AS DOUBLE))", e)
	}
	return c.finish(to, "$1", e)
}

// roomiest returns the largest decimal of the same scale. DuckDB reads 100e-2 only if the 100 fits as well.
func roomiest(t Type) Type { return decimalOf(maxDigits, t.scale) }

// blanks matches what Spark trims from a string before it reads a number, a boolean or a time in it.
const blanks = `[\x00-\x20]*`

// deletes matches the character DEL, which Spark also trims around a whole number and a boolean.
const deletes = `[\x00-\x20\x7f]*`

// The numbers that Spark reads. DuckDB would also take 1.5 for an integer, and 1_000 and 0x10.
const (
	hexadecimalText = `[+-]?0[xX][\da-fA-F.]+[pP][+-]?\d+[dDfF]?`
	integralText    = `[+-]?\d+`
	decimalText     = `[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?`
)

func (c conversion) fromString(e expr, to Type) expr {
	switch {
	case to.is(Binary):
		return plain(to, "encode($1)", e)
	case to.is(Boolean):
		return c.finish(to, "CASE WHEN "+matches(deletes+"(?i:t|true|y|yes|1)"+deletes)+" THEN 'true' "+
			"WHEN "+matches(deletes+"(?i:f|false|n|no|0)"+deletes)+" THEN 'false' ELSE "+malformed+" END", e)
	case to.isIntegral():
		return c.readNumber(e, to, deletes+"("+integralText+")"+deletes)
	case to.isDecimal():
		return c.apply(c.readNumber(e, roomiest(to), "("+decimalText+")"), to)
	case to.isFloating():
		if c.isTry {
			e = sql(String, "CASE WHEN "+matches(hexadecimalText)+
				" THEN error('A hexadecimal floating point number cannot be read: ' || $1) ELSE $1 END", e)
		}
		return c.readNumber(e, to, "(?:("+decimalText+")[dDfF]?|[+-]?(NaN)|((?i:[+-]?inf(?:inity)?|nan)))")
	}
	return cannotCast(e.typ, to)
}

// malformed is a string that DuckDB casts to nothing else. Its error for that shows the value.
const malformed = `$1 || ' (malformed)'`

func matches(pattern string) string {
	return "regexp_full_match($1, '" + blanks + pattern + blanks + "')"
}

// readNumber casts what the groups of a pattern find in a string.
func (c conversion) readNumber(e expr, to Type, pattern string) expr {
	groups := `\1`
	if to.isFloating() {
		groups = `\1\2\3`
	}
	number := "regexp_replace($1, '^" + blanks + pattern + blanks + "$', '" + groups + "')"
	return c.finish(to, "CASE WHEN "+matches(pattern)+" THEN "+number+" ELSE "+malformed+" END", e)
}

// nested casts each element. DuckDB would round them, and match the fields of structs by name.
func (c conversion) nested(e expr, to Type) expr {
	from := e.typ
	convert := func(from, to Type) expr {
		return lambda(func(x ...expr) expr { return c.apply(x[0], to) }, from)
	}
	switch {
	case len(from.fields) != len(to.fields), c.isTry && to.isMap():
		return cannotCast(from, to)
	case isWidening(from, to):
		return sql(to, "$1", e)
	case to.isArray():
		return sql(to, "list_transform($1, $2)", e, convert(from.element(), to.element()))
	case to.isMap():
		return sql(to, "map(list_transform(map_keys($1), $2), list_transform(map_values($1), $3))",
			e, convert(from.key(), to.key()), convert(from.value(), to.value()))
	}
	return share(func(value ...expr) expr {
		fields := make([]expr, len(to.fields))
		for i, f := range to.fields {
			fields[i] = c.apply(fieldAt(value[0], i), f.typ).named(f.name)
		}
		return sql(to, "CASE WHEN $1 IS NOT NULL THEN $2 END", value[0], newStruct(fields))
	}, e)
}

// isWidening reports whether DuckDB's own cast of a nested value is right, and cannot fail.
func isWidening(from, to Type) bool {
	if from.isNested() && from.is(to) {
		fieldWidens := func(a, b field) bool { return a.name == b.name && isWidening(a.typ, b.typ) }
		return slices.EqualFunc(from.fields, to.fields, fieldWidens)
	}
	return from.is(Void) || from.equals(to) || from.isIntegral() && to.isIntegral() && from.kind < to.kind
}

// fieldAt returns a struct's field by its position.
func fieldAt(e expr, i int) expr {
	f := e.typ.fields[i]
	return plain(f.typ, fmt.Sprintf("struct_extract($1, %s)", sqltext.QuoteString(f.name)), e).named(f.name)
}
