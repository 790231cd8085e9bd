package sparksql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/engine"
)

const (
	// maxRepeatedBytes is how much SQL a template may add by repeating an argument. Beyond that the argument is
	// computed once, through a lambda. That is slower to run, but nested calls would otherwise grow exponentially.
	maxRepeatedBytes = 400
	// maxGrownBytes bounds an expression in which something has been repeated.
	maxGrownBytes = 4 << 20
)

// placeholder matches $1, $* and $2*. It also matches quoted text, so as to pass over it.
var placeholder = regexp.MustCompile(`'[^']*'|"[^"]*"|\$(\d+\*?|\*)`)

// sql fills a template with arguments, and casts the outcome to t. The package's comment describes templates.
func sql(t Type, template string, args ...expr) expr {
	return plain(t, withCast(t, template), args...)
}

func withCast(t Type, template string) string {
	if t.is(Void) {
		return "(" + template + ")"
	}
	return "CAST(" + template + " AS " + t.duck() + ")"
}

// plain is sql for a template that has the type t as it is, and needs no brackets around it.
func plain(t Type, template string, args ...expr) expr {
	uses := make([]int, len(args))
	expand(template, len(args), func(i int) string {
		uses[i]++
		return ""
	})
	// DuckDB takes no subquery inside a lambda, and would compute a random value for each element.
	hasLambda := strings.Contains(template, "lambda ")
	isShared := make([]bool, len(args))
	for i, arg := range args {
		isShared[i] = isCostly(arg, uses[i])
		hasLambda = hasLambda || isShared[i]
	}
	for i, arg := range args {
		isShared[i] = isShared[i] || hasLambda && uses[i] > 0 && needsOwnPlace(arg)
	}
	return shareSome(args, isShared, func(args []expr) expr { return fill(t, template, args) })
}

func isCostly(e expr, uses int) bool {
	isLong := !e.has(isLiteral|isLambda) && (uses-1)*len(e.sql) > maxRepeatedBytes
	return uses > 1 && (isLong || e.has(volatile|hasSubquery) && !e.has(isLambda))
}

func needsOwnPlace(e expr) bool {
	return e.has(volatile|hasAggregate|hasWindow|hasSubquery) && !e.has(isLambda)
}

// share computes values once, for Go code that uses each in several templates. use gets what stands for them.
// It must use no other expression that could hold an aggregate or a subquery.
func share(use func(values ...expr) expr, values ...expr) expr {
	const typicalUses = 4
	isAnyCostly := slices.ContainsFunc(values, func(e expr) bool { return isCostly(e, typicalUses) })
	isShared := mapped(values, func(e expr) bool { return isCostly(e, typicalUses) || isAnyCostly && needsOwnPlace(e) })
	return shareSome(values, isShared, func(values []expr) expr { return use(values...) })
}

func shareSome(values []expr, isShared []bool, use func(values []expr) expr) expr {
	if err := firstError(values); err != nil {
		return expr{err: err}
	}
	var shared []expr
	for i, value := range values {
		if isShared[i] {
			shared = append(shared, value)
		}
	}
	if shared == nil {
		return use(values)
	}
	function := lambda(func(variables ...expr) expr {
		replaced := slices.Clone(values)
		for i, value := range values {
			if isShared[i] {
				replaced[i], variables = variables[0], variables[1:]
				replaced[i].name, replaced[i].isNamed = value.name, value.isNamed
			}
		}
		return use(replaced)
	}, mapped(shared, typeOf)...)
	return fill(function.typ, "invoke($*)", append([]expr{function}, shared...))
}

// variableCount tells apart the variables of the lambdas that are being made.
var variableCount atomic.Uint32

// lambda returns one of DuckDB's lambdas, with a variable of each type. Its own type is that of its body:
//
//	f := lambda(func(x ...expr) expr { return c.args[1].apply(x[0]) }, array.typ.element())
//	return sql(arrayOf(f.typ), "list_transform($1, $2)", array, f)
func lambda(body func(variables ...expr) expr, types ...Type) expr {
	// The variables get their names last, so that those differ from the ones inside and yet depend on nothing else.
	// DuckDB finds a GROUP BY's expression in the select list only if it is spelled the same.
	mark := fmt.Sprintf("\x00%08x", variableCount.Add(1))
	variables := make([]expr, len(types))
	for i, t := range types {
		variables[i] = expr{sql: mark + strconv.Itoa(i), typ: t, traits: hasVariable}
	}
	result := body(variables...)
	result = fill(result.typ, "lambda "+joined(variables, ", ", sqlOf)+": $1", []expr{result})
	prefix := "_v0_"
	for depth := 1; strings.Contains(result.sql, prefix); depth++ {
		prefix = fmt.Sprintf("_v%d_", depth)
	}
	result.sql = strings.ReplaceAll(result.sql, mark, prefix)
	if !strings.Contains(result.sql, "\x00") {
		result.traits &^= hasVariable
	}
	return result.with(isLambda)
}

// fill puts the arguments' SQL into a template, as often as it asks.
func fill(t Type, template string, args []expr) expr {
	result := expr{typ: t}
	given := len(template)
	for _, arg := range args {
		if err := checkIsValue(arg); err != nil && (arg.body == nil || arg.err != nil) {
			return expr{err: err}
		}
		result.traits |= arg.traits & inherited
		given += len(arg.sql)
	}
	result.sql = expand(template, len(args), func(i int) string { return args[i].sql })
	if len(result.sql) > max(maxGrownBytes, given+given/2) {
		return expr{err: errTooLong()}
	}
	return result
}

func errTooLong() error {
	return engine.Errorf(engine.Exhausted, "An expression is too long for tailgate.dialect=spark. "+
		"Compute a part of it in a subquery")
}

// checkIsValue returns an expression's error, or one for a lambda or a generator.
func checkIsValue(e expr) error {
	switch {
	case e.err != nil:
		return e.err
	case e.body != nil:
		return invalidf("A lambda can only be an argument of a function that takes one")
	case e.generated != nil:
		return invalidf("%s gives rows, so it cannot be inside an expression", e.name)
	}
	return nil
}

// expand replaces each placeholder with what spell gives for its arguments, which count from zero.
func expand(template string, count int, spell func(i int) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(match string) string {
		if match[0] != '$' {
			return match
		}
		digits, isRest := strings.CutSuffix(match[1:], "*")
		first, _ := strconv.Atoi(digits)
		if !isRest {
			return spell(first - 1)
		}
		var rest []string
		for i := max(first-1, 0); i < count; i++ {
			rest = append(rest, spell(i))
		}
		return strings.Join(rest, ", ")
	})
}
