package sparksql

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// call is one call of a function, with its arguments translated.
type call struct {
	// name is in lower case.
	name      string
	args      []expr
	functions table
	clauses
	// These say which of the clauses the function's entry has acted on. A call with any other is refused.
	tookAggregate, tookIgnoreNulls, tookOrder bool
}

// clauses are what an aggregate or a window function can have beside its arguments.
type clauses struct {
	distinct, ignoreNulls bool
	// These have no SQL if they are absent. pivotFilter is for any aggregate in a PIVOT, and other calls ignore it.
	filter, pivotFilter, over expr
	// order is that of WITHIN GROUP.
	order []sortTerm
}

// isWindow reports whether the call has an OVER.
func (c *call) isWindow() bool { return c.over.sql != "" }

// ignoresNulls reports whether the call has IGNORE NULLS, which the caller must then act on.
func (c *call) ignoresNulls() bool {
	c.tookIgnoreNulls = true
	return c.ignoreNulls
}

// withinGroup returns the terms of WITHIN GROUP (ORDER BY ...), which the caller must then act on.
func (c *call) withinGroup() []sortTerm {
	c.tookOrder = true
	return c.order
}

// invoke translates a call of another of Spark's functions. That gets none of this call's clauses.
func (c *call) invoke(name string, args ...expr) expr {
	return (&call{name: name, args: args, functions: c.functions}).translate()
}

func (c *call) translate() expr {
	for _, arg := range c.args {
		if arg.body == nil && checkIsValue(arg) != nil {
			return expr{err: checkIsValue(arg)}
		}
	}
	f, ok := c.functions[c.name]
	if !ok {
		return refuse("the function %s", c.name)
	}
	result := f.translate(c)
	switch {
	case result.err != nil:
	case !c.tookAggregate && (c.distinct || c.filter.sql != "" || c.isWindow()):
		return invalid("%s is no aggregate, and takes no DISTINCT, FILTER or OVER", c.name)
	case !c.tookIgnoreNulls && c.ignoreNulls:
		return refuse("%s with IGNORE NULLS", c.name)
	case !c.tookOrder && c.order != nil:
		return refuse("%s with WITHIN GROUP", c.name)
	}
	return result
}

// aggregatePart matches what matters in finding an @name(... WHERE ...), and quoted text so as to pass over it.
var aggregatePart = regexp.MustCompile(`'[^']*'|"[^"]*"|@\w+\(| WHERE |[()]`)

// sql is the function sql for a template that may have aggregates, which are written @name(...).
func (c *call) sql(t Type, template string, args ...expr) expr {
	completed, hasAggregates := c.completeAggregates(template)
	if !hasAggregates {
		return sql(t, template, args...)
	}
	c.tookAggregate = true
	// An aggregate cannot stand inside a lambda, so its arguments are repeated. Aggregates do not nest.
	uses := make([]int, len(args))
	expand(completed, len(args), func(i int) string {
		uses[i]++
		return ""
	})
	for i, arg := range args {
		if uses[i] > 1 && arg.has(volatile) {
			return refuse("%s of a random value (compute that in a subquery)", c.name)
		}
	}
	result := fill(t, withCast(t, completed), args)
	result.traits |= (c.filter.traits | c.over.traits) & inherited
	if c.isWindow() {
		return result.with(hasWindow)
	}
	return result.with(hasAggregate)
}

// completeAggregates gives each @name(...) of a template the call's DISTINCT, FILTER and OVER.
func (c *call) completeAggregates(template string) (_ string, hasAggregates bool) {
	// depth counts the brackets that are open in an aggregate, with its own.
	depth := 0
	hasFilter := false
	completed := aggregatePart.ReplaceAllStringFunc(template, func(part string) string {
		switch {
		case part[0] == '@':
			depth, hasFilter, hasAggregates = 1, false, true
			if c.distinct {
				return part[1:] + "DISTINCT "
			}
			return part[1:]
		case part == " WHERE " && depth == 1:
			hasFilter = true
			return ") FILTER (WHERE ("
		case part == "(" && depth > 0:
			depth++
		case part == ")" && depth > 1:
			depth--
		case part == ")" && depth == 1:
			depth = 0
			return c.endOfAggregate(hasFilter)
		}
		return part
	})
	return completed, hasAggregates
}

func (c *call) endOfAggregate(hasFilter bool) string {
	conditions := slices.DeleteFunc([]string{c.filter.sql, c.pivotFilter.sql}, func(sql string) bool { return sql == "" })
	filter := strings.Join(conditions, " AND ")
	end := ")"
	switch {
	case hasFilter:
		end += " AND " + cmp.Or(filter, "true") + ")"
	case filter != "":
		end += " FILTER (WHERE " + filter + ")"
	}
	if c.isWindow() {
		end += " OVER " + c.over.sql
	}
	return end
}

// columnName returns the name that Spark gives a column of the call.
func (c *call) columnName() string {
	names := mapped(c.args, nameOf)
	isOperator := !strings.ContainsFunc(c.name, func(r rune) bool { return 'a' <= r && r <= 'z' })
	switch {
	case len(names) == 2 && (isOperator || c.name == "div"):
		return "(" + names[0] + " " + c.name + " " + names[1] + ")"
	case len(names) > 1 && slices.Contains([]string{"and", "or"}, c.name):
		return "(" + strings.Join(names, " "+strings.ToUpper(c.name)+" ") + ")"
	case len(names) == 1 && (isOperator || c.name == "not"):
		return "(" + strings.ToUpper(c.name) + " " + names[0] + ")"
	case c.distinct:
		return c.name + "(DISTINCT " + strings.Join(names, ", ") + ")"
	}
	return c.name + "(" + strings.Join(names, ", ") + ")"
}
