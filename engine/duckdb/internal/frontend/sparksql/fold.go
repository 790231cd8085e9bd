package sparksql

import (
	"regexp"
	"slices"
)

// translateCall translates a call that the user wrote. Many entries need a literal, such as a pattern, where Spark
// takes any constant expression. So if the call is refused, DuckDB computes those, and it is tried again.
func (t *translator) translateCall(c *call) expr {
	again := *c
	again.args = slices.Clone(c.args)
	result := c.translate()
	if result.err == nil || firstError(again.args) != nil || !slices.ContainsFunc(again.args, isFoldable) {
		return result
	}
	for i, arg := range again.args {
		if isFoldable(arg) {
			again.args[i] = t.fold(arg)
		}
	}
	return again.translate()
}

// bySession matches SQL whose value depends on when, by whom or in which zone it is run. A view must not keep that.
var bySession = regexp.MustCompile(`(?i)\b(now|today|getvariable)\(|current_|_user\b|TIME ZONE|TIMESTAMPTZ`)

func isFoldable(e expr) bool {
	hasLiterals := e.typ.is(String, Boolean) || e.typ.isIntegral()
	return hasLiterals && checkIsValue(e) == nil && !e.has(inherited|isLiteral|isNullLiteral) &&
		!bySession.MatchString(e.sql)
}

// fold returns the literal for a constant expression, unless its value is too long.
func (t *translator) fold(e expr) expr {
	query := sql(String, "$1", e)
	row, err := t.db.Row(t.ctx, "SELECT v IS NULL, strlen(v) > 65536, left(v, 65536) FROM (SELECT "+query.sql+" AS v)")
	if err != nil {
		return expr{err: err}
	}
	isNull, isLong, value := row[0] == "true", row[1] == "true", row[2]
	folded := e
	if isNull {
		folded = nullOf(e.typ)
	} else if !isLong {
		folded = literalOf(e.typ, value)
	}
	folded.name, folded.isCast = e.name, true
	return folded
}
