package sparksql

import (
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

// frameBounds spells the ends of a window's frame.
var frameBounds = map[string]string{
	"UNBOUNDED_PRECEDING": "UNBOUNDED PRECEDING", "UNBOUNDED_FOLLOWING": "UNBOUNDED FOLLOWING",
	"CURRENT_ROW_ROWS": "CURRENT ROW", "CURRENT_ROW_RANGE": "CURRENT ROW",
	"EXPR_PRECEDING_ROWS": "PRECEDING", "EXPR_PRECEDING_RANGE": "PRECEDING",
	"EXPR_FOLLOWING_ROWS": "FOLLOWING", "EXPR_FOLLOWING_RANGE": "FOLLOWING",
}

// window returns what follows OVER.
func (s *scope) window(n syntax.Node) expr {
	start, end := n.Text("start"), n.Text("end")
	if frameBounds[start] == "" || frameBounds[end] == "" || n.Text("exclude_clause") != "NO_OTHER" {
		return refuse("a window with GROUPS or EXCLUDE")
	}
	var parts []expr
	if partitions := n.Children("partitions"); partitions != nil {
		parts = append(parts, fill(Void, "PARTITION BY $*", s.values(partitions)))
	}
	terms := s.sortTerms(n.Children("orders"))
	if terms != nil {
		parts = append(parts, orderBy(terms))
	}
	bound := func(kind string, offset syntax.Node) expr {
		if offset == nil {
			return expr{sql: frameBounds[kind]}
		}
		distance := s.value(offset)
		if strings.HasSuffix(kind, "RANGE") && len(terms) == 1 && terms[0].value.typ.isNumeric() {
			distance = cast(distance, terms[0].value.typ)
		}
		return fill(Void, "$1 "+frameBounds[kind], []expr{distance})
	}
	if start != "UNBOUNDED_PRECEDING" || end != "CURRENT_ROW_RANGE" {
		unit := "ROWS"
		if strings.HasSuffix(start, "RANGE") || strings.HasSuffix(end, "RANGE") {
			unit = "RANGE"
		}
		bounds := []expr{bound(start, n.Child("start_expr")), bound(end, n.Child("end_expr"))}
		parts = append(parts, fill(Void, unit+" BETWEEN $1 AND $2", bounds))
	}
	window := fill(Void, "", parts)
	window.sql = "(" + joined(parts, " ", sqlOf) + ")"
	return window
}
