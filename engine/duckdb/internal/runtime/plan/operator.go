package plan

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
)

// operator is a node of DuckDB's logical plan, with the fields that matter here.
type operator struct {
	Type       string      `json:"type"`
	Children   []*operator `json:"children"`
	JoinType   string      `json:"join_type"`
	IsUnionAll bool        `json:"setop_all"`
	// A CTE_REF's CTEIndex is the TableIndex of its MATERIALIZED_CTE.
	TableIndex uint64 `json:"table_index"`
	CTEIndex   uint64 `json:"cte_index"`
	// ColumnIndexes has an element for each column that a scan reads.
	ColumnIndexes []struct{} `json:"column_indexes"`
	// Parameters are the arguments of a table function.
	Parameters []struct {
		Value any `json:"value"`
	} `json:"parameters"`
	// Expressions differs in shape from one operator to the next.
	Expressions json.RawMessage `json:"expressions"`
	Limit       rowCount        `json:"limit_val"`
	Offset      rowCount        `json:"offset_val"`
}

// rowCount is the argument of a LIMIT or an OFFSET.
type rowCount struct {
	Type  string `json:"type"`
	Value uint64 `json:"constant_integer"`
}

func (c rowCount) isConstant() bool { return c.Type == "CONSTANT_VALUE" }

// isComputed reports whether the count is a percentage or an expression.
func (c rowCount) isComputed() bool { return c.Type != "UNSET" && !c.isConstant() }

// kind returns the operator's type without the prefix that all have.
func (op *operator) kind() string { return strings.TrimPrefix(op.Type, "LOGICAL_") }

// writes reports whether the operator, or any below it, changes a table or a file.
// It looks everywhere, since a CTE that writes runs with every batch even if nothing reads it.
func (op *operator) writes() bool {
	switch op.kind() {
	case "INSERT", "UPDATE", "DELETE", "MERGE_INTO", "COPY_TO_FILE":
		return true
	}
	return slices.ContainsFunc(op.Children, (*operator).writes)
}

// The joins whose result for one row of the left or of the right input does not depend on that input's other rows.
var (
	rowWiseOnLeft  = []string{"INNER", "LEFT", "SEMI", "ANTI", "MARK", "SINGLE"}
	rowWiseOnRight = []string{"INNER", "RIGHT", "RIGHT_SEMI", "RIGHT_ANTI"}
)

// isRowWise reports whether the operator treats each row of a stream without regard to the stream's other rows.
// This is the allow-list. side is the index of the input on which the stream arrives.
func (op *operator) isRowWise(side int) bool {
	const left, right = 0, 1
	fitsLeft := side == left && slices.Contains(rowWiseOnLeft, op.JoinType)
	fitsRight := side == right && slices.Contains(rowWiseOnRight, op.JoinType)
	switch op.kind() {
	case "FILTER", "UNNEST", "GET", "EXPRESSION_GET", "CROSS_PRODUCT":
		return true
	case "COMPARISON_JOIN", "ANY_JOIN":
		return fitsLeft || fitsRight
	case "ASOF_JOIN", "DELIM_JOIN":
		return fitsLeft
	}
	return false
}

// isInternalRowNumber reports whether the operator is the numbering that DuckDB adds to match a correlated subquery
// to its rows. Unlike a window that the user wrote, that has no place in the query's text.
func (op *operator) isInternalRowNumber() bool {
	if op.kind() != "WINDOW" {
		return false
	}
	var windows []struct {
		Type     string  `json:"type"`
		Alias    string  `json:"alias"`
		Location *uint64 `json:"query_location"`
	}
	if err := json.Unmarshal(op.Expressions, &windows); err != nil || len(windows) != 1 {
		return false
	}
	window := windows[0]
	isInText := window.Location != nil && *window.Location < math.MaxUint32
	return window.Type == "WINDOW_ROW_NUMBER" && window.Alias == "limit_rownum" && !isInText
}

// Aggregate is the Refusal.What of an aggregate.
const Aggregate = "an aggregate or GROUP BY"

var descriptions = map[string]string{
	"AGGREGATE_AND_GROUP_BY": Aggregate,
	"ORDER_BY":               "ORDER BY",
	"TOP_N":                  "ORDER BY",
	"WINDOW":                 "a window function",
	"UNION":                  "a UNION without ALL",
	"RECURSIVE_CTE":          "a recursive CTE",
}

// describe names, in a user's words, an operator that is not row-wise.
func (op *operator) describe() string {
	switch kind := op.kind(); {
	case descriptions[kind] != "":
		return descriptions[kind]
	case op.JoinType == "" || kind == "ASOF_JOIN":
		return strings.ReplaceAll(kind, "_", " ")
	case slices.Contains([]string{"LEFT", "RIGHT", "FULL", "OUTER"}, op.JoinType):
		return "an outer join that keeps the table's unmatched rows"
	}
	return "a subquery or a join that must see the whole stream"
}
