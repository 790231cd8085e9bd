package sparksql

import "math"

// fractions takes a constant from 0 to 1, or an array of them. To DuckDB, a negative one counts from the other end.
// So that becomes one that DuckDB refuses.
var fractions = class(func(argument expr) (expr, bool) {
	if argument.has(inherited) || argument.body != nil {
		return argument, false
	}
	if argument.typ.isArray() {
		list, ok := arrayOf(Double).accept(argument)
		return sql(list.typ, "CASE WHEN list_min($1) < 0 THEN [2] ELSE $1 END", list), ok
	}
	fraction, ok := Double.accept(argument)
	return sql(Double, "CASE WHEN $1 < 0 THEN 2 ELSE $1 END", fraction), ok
})

func percentileWithinGroup(find quantile, measured class) func(c *call) expr {
	return func(c *call) expr {
		order := c.withinGroup()
		if len(order) != 1 {
			return invalid("%s takes WITHIN GROUP with one key", c.name)
		}
		term := order[0]
		var ok bool
		if term.value, ok = measured.accept(term.value); !ok {
			return invalid("%s takes numbers or intervals, and not %s", c.name, order[0].value.typ)
		}
		return percentile(c, find, term, c.args[0])
	}
}

// percentile computes in doubles, also the months or the microseconds of an interval.
func percentile(c *call, find quantile, term sortTerm, fraction expr) expr {
	t, number := term.value.typ, term.value
	if t.isInterval() {
		number = amountOf(number)
	}
	sign := ""
	if term.descending {
		sign = "0 - "
	}
	finish := func(found ...expr) expr {
		if t.isInterval() {
			return intervalFrom(widestInterval(t), sql(BigInt, "trunc("+sign+"$1)", found[0]))
		}
		return sql(Double, sign+"$1", found[0])
	}
	found := find(c, sql(Double, sign+"$1", number), fraction)
	if !fraction.typ.isArray() {
		return finish(found)
	}
	each := lambda(finish, Double)
	return sql(arrayOf(each.typ), "list_transform($1, $2)", found, each)
}

func approximatePercentile(c *call) expr {
	if accuracy, _ := c.args[2].integer(); accuracy < 1 || accuracy > math.MaxInt32 {
		return invalid("The accuracy of %s must be a positive int", c.name)
	}
	return ranked(c, c.args[0], c.args[1])
}

// quantile finds the value at a fraction of the sorted values, or an array for an array of fractions.
type quantile func(c *call, value, fraction expr) expr

func interpolated(c *call, value, fraction expr) expr {
	return c.sql(fraction.typ, "@quantile_cont($1, $2)", value, fraction)
}

// ranked finds the value whose rank is ceil(fraction * count). In doubles 0.07 * 100 is a little over 7, which DuckDB
// loses and Spark does not. So the value at a slightly larger fraction is asked for too.
func ranked(c *call, value, fraction expr) expr {
	if value.has(volatile) {
		return refuse("%s of a random value (compute that in a subquery)", c.name)
	}
	if !fraction.typ.isArray() {
		return sql(value.typ, "$1[1]", rankedAt(c, value, sql(arrayOf(Double), "[$1]", fraction),
			"[least($2[1] + 1e-13, 1)]"))
	}
	return rankedAt(c, value, fraction, "list_transform($2, lambda _p: least(_p + 1e-13, 1))")
}

// rankedAt gets an array of fractions, and a template for the larger ones. A live aggregate takes no lambda there.
func rankedAt(c *call, value, fractions expr, larger string) expr {
	found := c.sql(arrayOf(value.typ), "@quantile_disc($1, $2 || "+larger+")", value, fractions)
	return sql(found.typ, "CASE WHEN $3 > 0 THEN list_transform($2, lambda _p, _i: "+
		"$1[CASE WHEN ceil(_p * $3) > $3 - floor($3 - _p * $3) THEN _i + len($2) ELSE _i END]) END",
		found, fractions, c.sql(BigInt, "@count($1)", value))
}
